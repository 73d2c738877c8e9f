import { randomUUID } from 'node:crypto'
import { breakLease, holdsLease } from '../../ledger/lease.ts'
import { Storage } from '../../run/fleet/storage.ts'
import type { RunRef } from '../protocol.ts'
import { RunStore } from '../run-store.ts'
import type { Shift } from './shift.ts'
import { fleetOn } from './thaw.ts'

export async function forfeit(shift: Shift, { run }: RunRef, step: string): Promise<boolean> {
  const { shown } = await documentsOf(shift, run)
  await shown.add('claim', step, { nonce: randomUUID() })
  const claim = await shown.find('claim', step)
  return claim !== undefined && claim.worker === undefined
}

/** Frees the ledger, and deletes all that holds a secret. It comes however the run has ended. */
export async function finish(shift: Shift, { run, request }: RunRef, mayRetry: boolean): Promise<void> {
  const documents = await documentsOf(shift, run)
  const asked = await documents.private.find('request', request)
  const clear = () => documents.shown.add('ended', 'run', true).then(() => documents.private.clear())
  if (!asked?.mayApply) return clear()
  const storage = new Storage(fleetOn(shift.workdir, shift.workdir, asked))
  try {
    const store = await storage.store()
    if (await holdsLease(store, run))
      await storage
        .readLedger()
        .then((ledger) => ledger.compact())
        .finally(() => breakLease(store))
  } catch (error) {
    if (!mayRetry) await clear()
    throw error
  } finally {
    storage.close()
  }
  await clear()
}

/** These two would take a store that is not the run's for one with nothing left to do. */
async function documentsOf({ store }: Shift, run: string): Promise<RunStore> {
  const documents = new RunStore(store, run)
  if (!(await documents.shown.find('about', 'run'))) throw documents.shown.missing()
  return documents
}
