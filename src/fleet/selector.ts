import { matchesGlob } from '../values/glob.ts'

/** What a selector can see of a deployment. Its labels are its target's, and `module`, `target` and `region`. */
export interface Selectable {
  id: string
  labels: Record<string, string>
}

/** Terms that must all hold. */
export type Selector = { label?: string; pattern: string }[]

export function parseSelector(text: string): Selector {
  return text.split(',').map((term) => {
    const equals = term.indexOf('=')
    return equals < 0
      ? { pattern: term.trim() }
      : { label: term.slice(0, equals).trim(), pattern: term.slice(equals + 1).trim() }
  })
}

/** A bare pattern matches an id, the start of one (`topic`, `topic/dev`), or a target's name. */
export function selects(selector: Selector, { id, labels }: Selectable): boolean {
  return selector.every(({ label, pattern }) => {
    const value = labels[label ?? 'target']
    if (typeof value === 'string' && matchesGlob(pattern, value)) return true
    return label === undefined && (matchesGlob(pattern, id) || matchesGlob(`${pattern}/*`, id))
  })
}

export interface Selection {
  only?: Selector[]
  except?: Selector[]
}

export function isSelected({ only, except }: Selection, subject: Selectable): boolean {
  const any = (selectors: Selector[]) => selectors.some((selector) => selects(selector, subject))
  return (!only?.length || any(only)) && !(except && any(except))
}
