/** Remembers the result for each key. A promise is remembered too, so concurrent calls share one. */
export function memoize<T>(compute: (key: string) => T): (key: string) => T {
  const results = new Map<string, T>()
  return (key) => {
    if (!results.has(key)) results.set(key, compute(key))
    return results.get(key) as T
  }
}
