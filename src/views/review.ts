import type { Action, Change, LocalCommand, Review } from '../review/review.ts'
import type { RunEvent } from '../run/options.ts'
import { drawDiagnostic, drawFailure, showPath, showPlace } from './diagnostics.ts'
import { drawEntries } from './diff.ts'
import { asText, type Colour, count, type Paint } from './style.ts'

const ACTIONS: Record<Action, { sign: string; colour: Colour; phrase: string }> = {
  create: { sign: '+', colour: 'green', phrase: 'will be created' },
  update: { sign: '~', colour: 'yellow', phrase: 'will be updated in-place' },
  replace: { sign: '-/+', colour: 'red', phrase: 'must be replaced' },
  delete: { sign: '-', colour: 'red', phrase: 'will be destroyed' },
  read: { sign: '<=', colour: 'cyan', phrase: 'will be read during apply' },
  import: { sign: '', colour: 'cyan', phrase: 'will be imported' },
  move: { sign: '', colour: 'cyan', phrase: 'has moved' },
  forget: { sign: '.', colour: 'red', phrase: 'will be forgotten: no longer managed, but not destroyed' },
}

/** Every plan of a batch, and their sum. */
export function drawReviews(
  { reviews, deferred, unplanned }: RunEvent & { type: 'review' },
  paint: Paint,
): string[] {
  const lines = [
    ...reviews.flatMap((review) => ['', ...drawReview(review, paint)]),
    ...deferred.flatMap(({ id, reason }) => [
      '',
      drawHeading(id, paint),
      `${paint('yellow', paint('bold', 'Deferred:'))} ${asText(reason)}.`,
      'It is planned once its upstreams are applied, and needs an approval of its own.',
    ]),
  ]
  const changing = reviews.filter(({ hasChanges, refusal }) => hasChanges && !refusal)
  const refused = reviews.flatMap(({ id, refusal }) => (refusal ? id : []))
  const all = reviews.length + deferred.length + unplanned.length
  if (changing.length > 0 && all > 1) {
    lines.push(
      '',
      `${paint('bold', `In all, for ${count(changing.length, 'deployment')}:`)} ${tally(changing)}`,
    )
    if (deferred.length > 0)
      lines.push(
        paint('yellow', `Deferred, and not counted: ${asText(deferred.map(({ id }) => id).join(', '))}`),
      )
    if (refused.length > 0)
      lines.push(paint('red', `Refused by a hook, and left out: ${asText(refused.join(', '))}`))
    if (unplanned.length > 0)
      lines.push(paint('red', `Not planned, and left out: ${asText(unplanned.join(', '))}`))
  }
  return lines.length > 0 ? [...lines, ''] : []
}

function drawHeading(id: string, paint: Paint): string {
  return paint('bold', paint('cyan', `── ${asText(id)}`))
}

function drawReview(review: Review, paint: Paint): string[] {
  const {
    id,
    engine,
    state,
    changes,
    outputChanges,
    invocations,
    commands,
    drift,
    notes,
    warnings,
    refusal,
  } = review
  const workspace = state.workspace === 'default' ? '' : `, workspace ${state.workspace}`
  const empty = state.empty
    ? ` ${paint('yellow', paint('bold', '(empty: nothing is recorded there yet)'))}`
    : ''
  const heading = [
    `${drawHeading(id, paint)} ${paint('dim', `(${engine})`)}`,
    `State: ${asText(showPath(state.location) + workspace)}${empty}`,
    ...notes.map((note) => `${asText(note)}.`),
  ]
  const sections = [
    drift.length > 0 ? [paint('bold', 'Drift, made outside the engine:')] : [],
    ...drift.map((change) =>
      drawChange(change, paint, change.action === 'delete' ? 'has been deleted' : 'has changed'),
    ),
    drift.length > 0 && changes.length > 0 ? [paint('bold', 'Planned changes:')] : [],
    ...changes.map((change) => drawChange(change, paint)),
    invocations.map((address) => paint('bold', `  # ${asText(address)} will be invoked`)),
    outputChanges.length > 0
      ? ['Changes to outputs:', ...indent(drawEntries(outputChanges, 0, paint), 2)]
      : [],
    commands.length > 0
      ? [
          paint('bold', 'Commands that the apply will run on this machine:'),
          ...commands.flatMap((command) => drawCommand(command, paint)),
        ]
      : [],
    ...warnings.map((warning) => drawDiagnostic(warning, paint)),
  ].filter((section) => section.length > 0)
  const verdict = review.hasChanges ? `${paint('bold', 'Plan:')} ${tally([review])}` : 'No changes.'
  return [
    ...heading,
    ...sections.flatMap((section) => ['', ...section]),
    ...(sections.length > 0 ? [''] : []),
    verdict,
    ...(refusal ? ['', ...drawFailure(refusal, paint)] : []),
  ]
}

function drawCommand(
  { origin, command, interpreter, workingDir, times, place }: LocalCommand,
  paint: Paint,
): string[] {
  const facts = [
    origin,
    times > 1 && `${times} times`,
    interpreter && `with ${interpreter}`,
    workingDir && `in ${workingDir}`,
    place && showPlace(place),
  ]
  // An escape sequence is spelled out here, where in a script's output it would be dropped.
  const lines = command.trimEnd().split(/\r?\n/).map(asText)
  return [paint('dim', `  # ${asText(facts.filter(Boolean).join(', '))}`), ...indent(lines, 4)]
}

function drawChange(change: Change, paint: Paint, phrase = ACTIONS[change.action].phrase): string[] {
  const { address, action, type, name, reason, movedFrom, importId } = change
  const { colour } = ACTIONS[action]
  const sign = change.createsFirst ? '+/-' : ACTIONS[action].sign
  const notes = [
    reason && `because ${reason}`,
    movedFrom && `moved from ${movedFrom}`,
    importId && `imported from ${JSON.stringify(importId)}`,
  ]
  return [
    `  ${paint('bold', `# ${asText(address)}`)} ${colour === 'red' ? paint('red', paint('bold', phrase)) : phrase}`,
    ...notes.flatMap((note) => (note ? `  # (${asText(note)})` : [])),
    `${paint(colour, sign.padStart(3))} ${action === 'read' ? 'data' : 'resource'} "${type}" "${name}" {`,
    ...indent(drawEntries(change.attributes, change.hidden, paint), 6),
    '    }',
  ]
}

/** As the engine counts, a replacement is one to add and one to destroy. */
export function tally(reviews: Review[]): string {
  const changes = reviews.flatMap((review) => review.changes)
  const doing = (...actions: Action[]) => changes.filter(({ action }) => actions.includes(action)).length
  const optional: [number, string][] = [
    [changes.filter(({ importId }) => importId !== undefined).length, 'to import'],
    [changes.filter(({ movedFrom }) => movedFrom !== undefined).length, 'to move'],
    [doing('forget'), 'to forget'],
    [reviews.flatMap((review) => review.invocations).length, 'to invoke'],
  ]
  const outputs = reviews.flatMap((review) => review.outputChanges).length
  const resources = [
    `${doing('create', 'replace')} to add`,
    `${doing('update')} to change`,
    `${doing('delete', 'replace')} to destroy`,
    ...optional.filter(([amount]) => amount > 0).map(([amount, what]) => `${amount} ${what}`),
  ]
  return `${resources.join(', ')}${outputs > 0 ? `; ${count(outputs, 'output')} to change` : ''}.`
}

function indent(lines: string[], width: number): string[] {
  return lines.map((line) => ' '.repeat(width) + line)
}
