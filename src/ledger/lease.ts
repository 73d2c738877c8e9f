import { randomUUID } from 'node:crypto'
import type { Attempt } from '../lock.ts'
import { guarded } from './ledger.ts'
import type { Store } from './store.ts'

const KEY = 'lock.json'
const RENEW_MS = 15_000
const EXPIRY_MS = 120_000

interface Lease {
  version: 1
  holder: string
  /** The lock that the holder has on its own machine. Whoever holds that one knows that this lease is dead. */
  checkout: string
  run: string
  renewedAt: number
}

/** The lock of a ledger on S3. It is renewed while its run lives, and can be taken two minutes after that dies. */
export async function tryLease(
  store: Store,
  holder: string,
  checkout: string,
  onLost: () => void,
): Promise<Attempt<{ release(): Promise<void> }>> {
  const run = randomUUID()
  const write = (expected: string | null) => {
    const lease: Lease = { version: 1, holder, checkout, run, renewedAt: Date.now() }
    return guarded(store, store.put(KEY, Buffer.from(JSON.stringify(lease)), expected))
  }

  let version = await write(null)
  if (version === 'conflict') {
    const held = await readLease(store)
    const dead = !held || held.checkout === checkout || Date.now() - held.renewedAt > EXPIRY_MS
    if (dead) version = await write(held?.stored ?? null)
    if (version === 'conflict')
      return { heldBy: ((dead ? await readLease(store) : held) ?? { holder: 'another run' }).holder }
  }

  let renewing = Promise.resolve()
  const renew = async () => {
    // A renewal that fails is tried again at the next beat, well before the lease runs out.
    if (version !== 'conflict') version = await write(version).catch(() => version)
    if (version === 'conflict') onLost()
  }
  const timer = setInterval(() => {
    renewing = renewing.then(renew)
  }, RENEW_MS).unref()
  return {
    async release() {
      clearInterval(timer)
      await renewing
      if ((await readLease(store))?.run === run) await breakLease(store)
    },
  }
}

export async function readLease(store: Store): Promise<(Lease & { stored: string }) | undefined> {
  const stored = await guarded(store, store.get(KEY))
  return stored && { ...JSON.parse(stored.bytes.toString()), stored: stored.version }
}

export function breakLease(store: Store): Promise<void> {
  return guarded(store, store.delete([KEY]))
}
