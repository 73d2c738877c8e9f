import { stat } from 'node:fs/promises'
import type { Deployment } from '../../deployment/deployment.ts'
import { badInput, messageOf, TfleetError } from '../../errors.ts'
import { ifPresent } from '../../files.ts'
import { breakLease, readLease } from '../../ledger/lease.ts'
import { tryFileLock } from '../../lock.ts'
import { parseDuration } from '../../values/duration.ts'
import type { Graph } from '../graph.ts'
import type { Host } from '../host.ts'
import type { FleetRequest } from '../request.ts'
import { lockFileOf, lockFleet } from './fleet-lock.ts'
import { FleetGraph } from './graph.ts'
import { readLastSeen, writeLastSeen } from './last-seen.ts'
import { checkGivenInputs, loadFleet, makeArea } from './load.ts'
import { checkSelection, type Goal } from './order.ts'
import { type Resolved, Resolver } from './resolve.ts'
import { surveyOnly } from './status.ts'
import { Storage } from './storage.ts'
import { survey } from './survey.ts'
import { Upstreams } from './upstreams.ts'

/** The graph of a fleet. Only a run that may apply locks the ledger, or writes it. */
export async function openFleet(
  request: FleetRequest,
  goal: Goal,
  host: Host,
  mayApply: boolean,
): Promise<Graph> {
  const fleet = await loadFleet(request)
  const storage = new Storage(fleet)
  let unlockFleet = async () => {}
  const release = () => unlockFleet().finally(() => storage.close())
  try {
    const store = await storage.store()
    await makeArea(fleet)
    if (mayApply)
      unlockFleet = await lockFleet(
        fleet,
        store,
        host,
        parseDuration(request.lockTimeout ?? '0', { file: '--lock-timeout' }),
      )
    const found = await survey(fleet, storage, request)
    if (found.standings.size === fleet.members.length) checkGivenInputs(fleet)
    checkSelection(found, goal)

    const lastSeen = await readLastSeen(fleet, store.location)
    const [lost, state] = Object.entries(lastSeen).find(([id]) => !found.standings.has(id)) ?? []
    const detail = `Its state is at ${state?.location}. This ledger does not know it, so it will never be destroyed.`
    await host.warn([
      ...found.warnings,
      ...(lost
        ? [{ severity: 'warning' as const, summary: `${lost} was recorded in another ledger`, detail }]
        : []),
    ])

    const tidy = async () => {
      await found.ledger.compact()
      await writeLastSeen(fleet, store.location, found.ledger)
    }
    // All that happened is in the journal by now, so a failure here loses nothing.
    const warn = (error: unknown) => host.warn([{ severity: 'warning', summary: messageOf(error) }])
    const close = () => (mayApply ? tidy().catch(warn) : Promise.resolve()).then(release).catch(warn)
    return new FleetGraph({ survey: found, storage, request, goal, host, lastSeen, close })
  } catch (error) {
    await release()
    throw error
  }
}

export async function deploymentToRead(request: FleetRequest): Promise<Deployment> {
  const found = await surveyOnly(request)
  const chosen = [...found.standings.values()].filter(({ selected, member }) => selected && member)
  const [only, other] = chosen
  if (!only || other) {
    const hint = `Name one: tfleet output NAME ${only?.id ?? 'ID'}`
    throw badInput(
      { file: request.fleet },
      `outputs are read from one deployment, and ${chosen.length} are selected.`,
      hint,
    )
  }
  await makeArea(found.fleet)
  const resolver = new Resolver(found, request, new Upstreams(found, async () => ({})))
  return ((await resolver.resolve(only, 'read')) as Resolved).deployment
}

export async function unlock(file: string): Promise<string | undefined> {
  const fleet = await loadFleet({ fleet: file })
  const local = (await ifPresent(stat(lockFileOf(fleet)))) && (await tryFileLock(lockFileOf(fleet)))
  if (local && 'heldBy' in local) {
    throw new TfleetError('LEDGER_LOCKED', `The run that holds the lock is alive (${local.heldBy}).`, {
      hint: 'Let it end, or stop it. Its lock then frees itself.',
    })
  }
  const storage = new Storage(fleet)
  try {
    const store = await storage.store()
    const lease = await readLease(store)
    if (lease) await breakLease(store)
    return lease?.holder
  } finally {
    storage.close()
    await local?.release()
  }
}
