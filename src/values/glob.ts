/** Whether a text matches a pattern in which `*` is any run of characters and, unless `starsOnly`, `?` is one. */
export function matchesGlob(pattern: string, text: string, starsOnly = false): boolean {
  let [p, t, star, resume] = [0, 0, -1, 0]
  while (t < text.length) {
    if (pattern[p] === '*') [star, resume] = [p++, t]
    else if ((pattern[p] === '?' && !starsOnly) || pattern[p] === text[t]) [p, t] = [p + 1, t + 1]
    else if (star >= 0) [p, t] = [star + 1, ++resume]
    else return false
  }
  while (pattern[p] === '*') p++
  return p === pattern.length
}
