import type { Planned } from '../../deployment/deployment.ts'
import { type Diagnostic, TfleetError } from '../../errors.ts'
import type { Rules } from '../guards.ts'
import type { FleetRequest } from '../request.ts'
import { type LastSeen, lastSeenFile } from './last-seen.ts'
import { isMoving } from './resolve.ts'
import type { Standing, Survey } from './survey.ts'

export function rulesOf({ fleet, standings }: Survey, { prune, allowDestroy }: FleetRequest): Rules {
  return {
    protect: fleet.protect,
    allowDestroy,
    needsPrune: (id) => !prune && standings.get(id)?.change === 'destroy',
    keepHint: 'list it under "removed" or "moved"',
    declared: fleet.declared,
  }
}

/** Refuses a plan that would orphan or duplicate resources because it starts from the wrong state. Returns a lesser worry. */
export function checkState(
  { fleet }: Survey,
  standing: Standing,
  lastSeen: LastSeen,
  { state }: Planned<unknown>,
): Omit<Diagnostic, 'severity'> | undefined {
  const { id, record, member } = standing
  const before = record ? (record.state.empty ? undefined : record.state) : lastSeen[id]
  if (!before) return undefined

  if (member && before.key !== member.state.key && !isMoving(standing)) {
    const summary = `Its state was at ${before.location}, and would now be at ${member.state.location}`
    if (!state.empty) return { summary, detail: 'There is a state in the new place, and that one is used.' }
    const carry = record
      ? `have tfleet carry the state over with moved: [{ from: ${id}, to: ${id} }]`
      : `copy the states to the new place. To start afresh on purpose, delete ${lastSeenFile(fleet)}`
    throw new TfleetError(
      'BACKEND_CHANGED',
      `${summary}, which is empty. Everything would be created again.`,
      { hint: `Put the setting back, or ${carry}` },
    )
  }
  // A first apply that failed may never have written a state.
  if (!record?.state.stamp || !state.empty) return undefined
  if (isMoving(standing) || (!member && !state.stamp)) {
    const hint = member
      ? 'If it has been moved already, take its entry out of "moved".'
      : 'Restore the state, or forget the deployment by listing it under "removed".'
    throw new TfleetError(
      'STATE_MISSING',
      `The ledger says that it has resources, but its state at ${before.location} is gone or empty.`,
      { hint },
    )
  }
  return state.stamp
    ? undefined
    : {
        summary: `Its state at ${before.location} is gone`,
        detail: 'Whatever that state tracked would be created again.',
      }
}
