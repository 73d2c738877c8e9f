import type { Step } from '../deployment/deployment.ts'
import type { RunEvent, Status } from '../run/options.ts'
import { drawDiagnostic, drawFailure } from './diagnostics.ts'
import { drawReviews } from './review.ts'
import { drawStatus } from './status.ts'
import { asLines, asText, type Paint } from './style.ts'

const STEPS: Record<Step, string> = {
  fetch: 'Fetching the module',
  init: 'Initialising',
  validate: 'Validating',
  plan: 'Planning',
  apply: 'Applying',
  move: 'Moving the state',
}

/** A fleet may have thousands that are unchecked, so those are only counted. */
const STATUSES: Record<Status, string[]> = {
  unchecked: [],
  deferred: ['Deferred'],
  planned: ['Planned'],
  applied: ['Applied'],
  unchanged: ['No changes, not applying'],
  skipped: ['Skipped'],
  failed: ['Failed'],
  interrupted: ['Interrupted'],
}

/** Plain lines that each name their deployment, so that those of many can interleave. */
export function drawEvent(event: RunEvent, paint: Paint): string[] {
  if (event.type === 'review') return drawReviews(event, paint)
  if (event.type === 'pending') return drawStatus(event.deployments, false, paint)
  const prefix = event.id === undefined ? '' : `${paint('cyan', `[${asText(event.id)}]`)} `
  return linesOf(event, paint).map((line) => prefix + line)
}

function linesOf(event: Exclude<RunEvent, { type: 'review' | 'pending' }>, paint: Paint): string[] {
  switch (event.type) {
    case 'step':
      return [STEPS[event.step]]
    case 'log':
      return asLines(event.text.trimEnd()).map((line) =>
        event.level === 'detail' ? paint('dim', line) : line,
      )
    case 'warning':
      return drawDiagnostic(event.diagnostic, paint)
    case 'status':
      return event.error ? drawFailure(event.error, paint) : STATUSES[event.status]
  }
}

export function isProblem(event: RunEvent): boolean {
  return event.type === 'warning' || (event.type === 'status' && event.error !== undefined)
}
