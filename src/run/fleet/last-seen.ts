import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import writeAtomically from 'write-file-atomic'
import { ifPresent } from '../../files.ts'
import type { Fleet } from '../../fleet/fleet.ts'
import type { Ledger } from '../../ledger/ledger.ts'
import type { LedgerRecord } from '../../ledger/record.ts'
import { areaOf } from './load.ts'

/**
 * Where this checkout last saw each state. A fleet that is pointed at another bucket gets a new, empty
 * ledger with it, so only this can tell that its deployments exist already.
 */
export type LastSeen = Record<string, { ledger: string; key: string; location: string }>

export function lastSeenFile(fleet: Fleet): string {
  return join(areaOf(fleet), '.last-seen.json')
}

/** Only what was recorded in another ledger than the present one. */
export async function readLastSeen(fleet: Fleet, ledger: string): Promise<LastSeen> {
  const text = await ifPresent(readFile(lastSeenFile(fleet), 'utf8'))
  const states: LastSeen = text ? JSON.parse(text).states : {}
  return Object.fromEntries(Object.entries(states).filter(([, state]) => state.ledger !== ledger))
}

export async function writeLastSeen(
  fleet: Fleet,
  ledger: string,
  { records }: Ledger<LedgerRecord>,
): Promise<void> {
  const states = await readLastSeen(fleet, ledger)
  for (const [id, { state }] of records) {
    if (state.empty) delete states[id]
    else states[id] = { ledger, key: state.key, location: state.location }
  }
  await writeAtomically(lastSeenFile(fleet), JSON.stringify({ version: 1, states }))
}
