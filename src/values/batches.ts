const AT_ONCE = 32

/** Like `Promise.all` over a map, with few enough at once for a store or for the limit on open files. */
export async function mapInBatches<A, B>(
  items: A[],
  work: (item: A, index: number) => Promise<B>,
): Promise<B[]> {
  const results: B[] = []
  for (let start = 0; start < items.length; start += AT_ONCE)
    results.push(
      ...(await Promise.all(items.slice(start, start + AT_ONCE).map((item, n) => work(item, start + n)))),
    )
  return results
}
