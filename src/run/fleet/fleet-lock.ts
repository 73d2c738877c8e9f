import { fstatSync } from 'node:fs'
import { hostname } from 'node:os'
import { join } from 'node:path'
import { TfleetError } from '../../errors.ts'
import type { Fleet } from '../../fleet/fleet.ts'
import { tryLease } from '../../ledger/lease.ts'
import type { Store } from '../../ledger/store.ts'
import { describeSelf, tryFileLock, waitForLock } from '../../lock.ts'
import type { Host } from '../host.ts'
import { areaOf } from './load.ts'

const STOPPING = '; it is stopping'

/** A run whose command was killed is only finishing its applies, so the next one gives it a while. */
const WAIT_FOR_STOPPING_MS = 30_000

export function lockFileOf(fleet: Fleet): string {
  return fleet.ledger.type === 'folder' ? join(fleet.ledger.path, 'lock') : join(areaOf(fleet), '.lock')
}

/** Takes the right to change a fleet: a lock on this machine and, for a ledger on S3, a lease there. Returns how to give it up. */
export async function lockFleet(
  fleet: Fleet,
  store: Store,
  host: Host,
  timeoutMs: number,
): Promise<() => Promise<void>> {
  const { drain } = host.stop
  let told = false
  const patience = {
    signal: drain,
    timeoutMs(heldBy: string) {
      const wait = Math.max(timeoutMs, heldBy.endsWith(STOPPING) ? WAIT_FOR_STOPPING_MS : 0)
      if (wait > 0 && !told)
        host.warn([
          { severity: 'warning', summary: `Waiting for the run that holds the fleet's lock (${heldBy})` },
        ])
      told = true
      return wait
    },
    refuse: (heldBy: string) =>
      new TfleetError(
        'LEDGER_LOCKED',
        `Another run holds the lock on the ledger at ${store.location} (${heldBy}).`,
        {
          hint: 'Try again when it is done, or wait with --lock-timeout 10m. The lock of a dead run frees itself, or see `tfleet unlock`.',
        },
      ),
  }

  const local = await waitForLock(() => tryFileLock(lockFileOf(fleet)), patience)
  const sayStopping = () => local.note(STOPPING).catch(() => {})
  drain.addEventListener('abort', sayStopping)
  const releaseLocal = () => {
    drain.removeEventListener('abort', sayStopping)
    return local.release()
  }
  if (fleet.ledger.type === 'folder') return releaseLocal

  const { ino, birthtimeMs } = fstatSync(local.fd)
  const checkout = [hostname(), lockFileOf(fleet), ino, birthtimeMs].join(' ')
  const onLost = () =>
    host.fail(
      new TfleetError('LEDGER_LOCKED', "This run lost the ledger's lock, so it started nothing more."),
    )
  try {
    const lease = await waitForLock(() => tryLease(store, describeSelf(), checkout, onLost), patience)
    return () => lease.release().finally(releaseLocal)
  } catch (error) {
    await releaseLocal()
    throw error
  }
}
