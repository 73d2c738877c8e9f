import { isDestructive } from '../../review/protect.ts'
import type { DeploymentResult } from '../../run/options.ts'
import { html, type Markup } from './markup.ts'

/** Each has a sign of its own, so that none is told by colour alone. */
export const STATES = {
  failed: { sign: '✕', words: 'Failed' },
  destroys: { sign: '−', words: 'Deletes or replaces' },
  deferred: { sign: '?', words: 'Deferred' },
  changes: { sign: '~', words: 'Changes' },
  creates: { sign: '+', words: 'Only creates' },
  applied: { sign: '✓', words: 'Applied' },
  skipped: { sign: '»', words: 'Skipped' },
  unchanged: { sign: '=', words: 'Unchanged' },
}

export type State = keyof typeof STATES

/** A deployment on the page, which knows it by its number. */
export interface Entry<Deployment> {
  number: number
  state: State
  deployment: Deployment
}

export function stateOf({ status, review }: DeploymentResult): State {
  if (status === 'interrupted') return 'failed'
  if (status === 'unchecked') return 'unchanged'
  if (status !== 'planned') return status
  const changes = review?.changes ?? []
  if (changes.some(isDestructive)) return 'destroys'
  return changes.length > 0 && changes.every(({ action }) => action === 'create' || action === 'read')
    ? 'creates'
    : 'changes'
}

/** A button that opens a deployment. */
export function chip({ number, state, deployment: { id } }: Entry<DeploymentResult>, label = id): Markup {
  const { sign, words } = STATES[state]
  return html`<button class="chip ${state}" data-open="${number}" title="${id}: ${words}" aria-label="${id}: ${words}"><b>${sign}</b>${label}</button>`
}

export function groupBy<T>(items: T[], keyOf: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>()
  for (const item of items) if (!groups.get(keyOf(item))?.push(item)) groups.set(keyOf(item), [item])
  return groups
}
