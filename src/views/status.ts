import type { DeploymentStatus } from '../run/options.ts'
import { asText, type Colour, type Paint } from './style.ts'

const CHANGES: Record<DeploymentStatus['change'], [words: string, colour: Colour]> = {
  create: ['to create', 'green'],
  update: ['to update', 'yellow'],
  mayChange: ['may change', 'cyan'],
  destroy: ['to destroy', 'red'],
  forget: ['to forget', 'red'],
  unchanged: ['unchanged', 'dim'],
}

/** A line for each deployment that has something coming, or with `all` for every one, and the totals. */
export function drawStatus(statuses: DeploymentStatus[], all: boolean, paint: Paint): string[] {
  const shown = statuses.filter(({ change }) => all || change !== 'unchanged')
  const width = shown.reduce((widest, { id }) => Math.max(widest, id.length), 0)
  const lines = shown.map(({ id, change, reasons }) => {
    const [words, colour] = CHANGES[change]
    return `${paint(colour, words.padEnd(10))}  ${asText(`${id.padEnd(width)}  ${reasons.join('; ')}`)}`.trimEnd()
  })
  const totals = Object.entries(CHANGES).flatMap(([change, [words]]) => {
    const amount = statuses.filter((status) => status.change === change).length
    return amount > 0 ? `${amount} ${words}` : []
  })
  return [
    ...lines,
    ...(lines.length > 0 ? [''] : []),
    paint('bold', `${totals.join(', ') || 'No deployments'}.`),
  ]
}
