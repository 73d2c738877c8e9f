import type { Values } from '../deployment/deployment.ts'
import type { Snapshot } from '../source/snapshot.ts'
import { mapValues } from '../values/json.ts'
import type { Standing } from './changes.ts'
import { linksOf, type TargetState } from './model.ts'
import type { PackageRecord } from './stored/record.ts'
import { changeTime } from './stored/state-file.ts'
import type { Stored } from './stored/storage.ts'

/** Before an apply starts. `state.json` stays as it is until one succeeds. */
export function recordStart({ state, ledger }: Stored, standing: Standing, outputs: Values): Promise<void> {
  const { id } = standing
  const changedAt = state.entries.get(id)?.CurrentState.LastChangedTime ?? null
  const record = recordOf(standing, outputs)
  const secretOutputs = [
    ...new Set([...record.secretOutputs, ...(ledger.records.get(id)?.secretOutputs ?? [])]),
  ]
  return ledger.write({ [id]: { ...record, status: 'unfinished', changedAt, secretOutputs } })
}

export async function recordApplied(
  { state, ledger }: Stored,
  standing: Standing,
  { variables, outputs, snapshot }: { variables: Values; outputs: Values; snapshot?: Snapshot },
): Promise<void> {
  const { id, key } = standing
  const { VariablesFromOutputs, Dependencies, ModuleHash } = standing.target as TargetState
  const [Variables, Outputs] = [
    mapValues(variables, ({ value }) => value),
    mapValues(outputs, ({ value }) => value),
  ]
  const CurrentState = {
    Variables,
    VariablesFromOutputs,
    Dependencies,
    ModuleHash,
    Outputs,
    LastChangedTime: changeTime(),
  }
  await state.write([[id, { Deployment: key, CurrentState }]])

  if (snapshot) await ledger.saveSnapshot(snapshot)
  const record = { ...recordOf(standing, outputs), snapshot: snapshot?.digest ?? '' }
  await ledger.write({ [id]: { ...record, status: 'applied', changedAt: CurrentState.LastChangedTime } })
}

export async function forget({ state, ledger }: Stored, ids: string[]): Promise<void> {
  await state.write(ids.filter((id) => state.entries.has(id)).map((id) => [id, null]))
  const recorded = ids.filter((id) => ledger.records.has(id))
  if (recorded.length > 0) await ledger.write(Object.fromEntries(recorded.map((id) => [id, null])))
}

function recordOf(
  { key, module, current, target }: Standing,
  outputs: Values,
): Omit<PackageRecord, 'status' | 'changedAt'> {
  const needs = linksOf((target ?? current) as TargetState).map(({ Module, AccountId, Region }) => ({
    Module,
    AccountId,
    Region,
  }))
  const secretOutputs = Object.keys(outputs).filter((name) => outputs[name]?.sensitive)
  return { key, kind: module.kind, snapshot: '', needs, secretOutputs }
}
