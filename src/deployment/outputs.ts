import { findDocument } from '../engine/messages.ts'
import type { Outcome } from '../engine/runner.ts'
import { isEmptyState, type OutputJson } from '../engine/state-json.ts'
import { Secrets } from '../review/secrets.ts'
import { mapValues } from '../values/json.ts'
import type { Outputs } from './deployment.ts'
import { check } from './outcome.ts'
import { runEngine, type Session } from './session.ts'
import { pullState } from './state.ts'

export async function readOutputs(session: Session, reveal: boolean): Promise<Outputs> {
  if (isEmptyState(await pullState(session))) return {}
  const declared = [...session.declarations.outputs].filter(([, { ephemeral }]) => !ephemeral)
  const expected = Object.fromEntries(declared.map(([name, { sensitive }]) => [name, sensitive]))
  const secrets = reveal ? new Secrets(true) : session.secrets
  return outputsIn({ ...session, secrets }, await runEngine(session, { name: 'output' }), expected)
}

/** The engine leaves out null outputs; `expected` names them all, and says which are sensitive. */
export function outputsIn(session: Session, outcome: Outcome, expected: Record<string, boolean>): Outputs {
  check(session, 'outputs', outcome)
  const nulls = mapValues(expected, (sensitive): OutputJson => ({ value: null, sensitive }))
  const stored = findDocument<Record<string, OutputJson>>(outcome.stdout)
  return mapValues({ ...nulls, ...stored }, ({ value, sensitive = false }, name) =>
    session.secrets.output(value, sensitive || expected[name] === true),
  )
}
