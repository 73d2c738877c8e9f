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
  /** That of a run on workers, which can wait for days with no process to renew it. It never runs out. */
  lasting?: boolean
}

type Claim = Omit<Lease, 'version' | 'renewedAt'>

function write(store: Store, claim: Claim, expected: string | null): Promise<string> {
  const lease: Lease = { version: 1, ...claim, renewedAt: Date.now() }
  return guarded(store, store.put(KEY, Buffer.from(JSON.stringify(lease)), expected))
}

export async function takeLease(store: Store, claim: Claim): Promise<Attempt<{ version: string }>> {
  let version = await write(store, claim, null)
  if (version !== 'conflict') return { version }
  const held = await readLease(store)
  const isFree =
    !held ||
    held.run === claim.run ||
    (!held.lasting && (held.checkout === claim.checkout || Date.now() - held.renewedAt > EXPIRY_MS))
  if (isFree) version = await write(store, claim, held?.stored ?? null)
  if (version !== 'conflict') return { version }
  return { heldBy: (isFree ? await readLease(store) : held)?.holder ?? 'another run' }
}

/** The lock of a ledger on S3. It is renewed while its run lives, and can be taken two minutes after that dies. */
export async function tryLease(
  store: Store,
  holder: string,
  checkout: string,
  onLost: () => void,
): Promise<Attempt<{ release(): Promise<void> }>> {
  const claim = { holder, checkout, run: randomUUID() }
  const taken = await takeLease(store, claim)
  if ('heldBy' in taken) return taken

  let { version } = taken
  let renewing = Promise.resolve()
  const renew = async () => {
    // A renewal that fails is tried again at the next beat, well before the lease runs out.
    if (version !== 'conflict') version = await write(store, claim, version).catch(() => version)
    if (version === 'conflict') onLost()
  }
  const timer = setInterval(() => {
    renewing = renewing.then(renew)
  }, RENEW_MS).unref()
  return {
    async release() {
      clearInterval(timer)
      await renewing
      if (await holdsLease(store, claim.run)) await breakLease(store)
    },
  }
}

export async function readLease(store: Store): Promise<(Lease & { stored: string }) | undefined> {
  const stored = await guarded(store, store.get(KEY))
  return stored && { ...JSON.parse(stored.bytes.toString()), stored: stored.version }
}

export async function holdsLease(store: Store, run: string): Promise<boolean> {
  return (await readLease(store))?.run === run
}

export function breakLease(store: Store): Promise<void> {
  return guarded(store, store.delete([KEY]))
}
