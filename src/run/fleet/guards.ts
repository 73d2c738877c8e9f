import type { Planned } from '../../deployment/deployment.ts'
import { type Diagnostic, TfleetError } from '../../errors.ts'
import { isDestructive, matchesAddress, violations } from '../../review/protect.ts'
import type { Review } from '../../review/review.ts'
import type { Verdict } from '../graph.ts'
import type { FleetRequest } from '../request.ts'
import { type LastSeen, lastSeenFile } from './last-seen.ts'
import { isMoving } from './resolve.ts'
import type { Standing, Survey } from './survey.ts'

export function judge(
  { fleet, standings }: Survey,
  request: FleetRequest,
  reviews: Review[],
  whole: boolean,
): Verdict {
  const { prune, allowDestroy = [] } = request
  const refusals = new Map<string, TfleetError>()
  for (const { id, changes, hasChanges } of reviews) {
    const blocked = violations(changes, fleet.protect, allowDestroy)
    if (blocked.length > 0) {
      const hint = `If that is meant, pass --allow-destroy '${blocked[0]}', or a glob.`
      refusals.set(
        id,
        new TfleetError(
          'PROTECTED',
          `This would delete or replace what is protected: ${blocked.join(', ')}`,
          { hint },
        ),
      )
    } else if (hasChanges && !prune && standings.get(id)?.change === 'destroy') {
      const hint =
        'Approve it in a terminal, or pass --prune. To keep its resources, list it under "removed" or "moved".'
      refusals.set(
        id,
        new TfleetError('PRUNE_NEEDED', `${id} has left the fleet, and would be destroyed.`, { hint }),
      )
    }
  }
  if (!whole) return { refusals, warnings: [] }

  const changes = reviews.flatMap((review) => review.changes)
  const outlines = [...fleet.outlines.values()]
  const addresses = [
    ...new Set([...changes.map(({ address }) => address), ...outlines.flatMap(({ resources }) => resources)]),
  ]
  const allKnown =
    fleet.members.every(({ module }) => module.type === 'local') &&
    !outlines.some(({ partlyUnknown }) => partlyUnknown)
  const idle = (patterns: string[], among: string[]) =>
    patterns.filter((pattern) => !among.some((address) => matchesAddress(pattern, address)))
  // Declared resources have no instance keys, and are outside `module.this`.
  const plain = (pattern: string) => pattern.replace(/\[.*?\]/g, '').replace(/^module\.this\./, '')
  const summaries = [
    ...idle(
      allowDestroy,
      changes.filter(isDestructive).map(({ address }) => address),
    ).map((each) => `--allow-destroy ${each} matches nothing that would be deleted or replaced`),
    ...(allKnown ? idle(fleet.protect.map(plain), addresses) : []).map(
      (each) => `The pattern ${each} under "protect" matches nothing`,
    ),
  ]
  return { refusals, warnings: summaries.map((summary): Diagnostic => ({ severity: 'warning', summary })) }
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
