import type { RunOptions } from './options.ts'
import type { FleetRequest } from './request.ts'

export interface DeploymentStatus {
  id: string
  /** `mayChange` is because an upstream does. `forget` is for one that is listed under `removed`. */
  change: 'create' | 'update' | 'mayChange' | 'destroy' | 'forget' | 'unchanged'
  reasons: string[]
}

type Options = Pick<RunOptions, 'onEvent' | 'signal'>

/** Compares a fleet with its ledger. It starts no engine, and writes nothing. */
export async function status(request: FleetRequest, options: Options = {}): Promise<DeploymentStatus[]> {
  return (await import('./fleet/status.ts')).status(request, options)
}

/** Breaks the lock on a fleet's ledger. Returns who held it, or nothing if it was free. */
export async function unlock(request: { fleet: string }): Promise<string | undefined> {
  return (await import('./fleet/commands.ts')).unlock(request.fleet)
}

/** Writes a starting `fleet.yaml` from the root modules that it finds below that file's folder. Returns their names. */
export async function initFleet(request: { fleet: string }): Promise<string[]> {
  return (await import('./fleet/scaffold.ts')).scaffold(request.fleet)
}
