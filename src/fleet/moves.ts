/** A rename. Both sides are the starts of ids, in which a `*` stands for one whole part that stays the same. */
export interface Move {
  from: string
  to: string
}

/** The ids that a deployment goes by after each move that applies to it, in the order of the moves. */
export function renamesOf(id: string, moves: Move[]): string[] {
  const names: string[] = []
  for (const move of moves) {
    const renamed = rename(names.at(-1) ?? id, move)
    if (renamed !== undefined) names.push(renamed)
  }
  return names
}

function rename(id: string, { from, to }: Move): string | undefined {
  const [parts, pattern] = [id.split('/'), from.split('/')]
  if (pattern.length > parts.length || pattern.some((part, index) => part !== '*' && part !== parts[index]))
    return undefined
  const start = to.split('/').map((part, index) => (part === '*' ? parts[index] : part))
  return [...start, ...parts.slice(pattern.length)].join('/')
}
