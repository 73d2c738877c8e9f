import type { EngineName } from '../engine/engine.ts'
import type { Recipe, StateAddress } from '../fleet/fleet.ts'

/** What was last applied for one deployment. It holds no sensitive output, no secret and no ephemeral value. */
export interface LedgerRecord {
  /** `applying` is written before an apply starts, so a crash leaves that. `pending` is after one that did not do everything. */
  status: 'applied' | 'applying' | 'pending'
  at: string
  engine: EngineName
  digests: Digests
  recipe: Recipe
  /** The digest of the snapshot to destroy it with. */
  snapshot: string
  /** Each value as JSON text, or null if it is sensitive. */
  outputs: Record<string, string | null>
  state: RecordedState
}

/** Kept apart, so that `status` can say why a deployment is to be updated. */
export interface Digests {
  source: string
  inputs: string
  settings: string
  environment: string
  upstreams: string
}

export interface RecordedState extends StateAddress {
  /** Its lineage and serial. Empty while no state has been written. */
  stamp: string
  empty: boolean
  /** What listing it gives: a file's size and time, or an ETag. */
  version?: string
}
