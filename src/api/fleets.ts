import { Host } from '../run/host.ts'
import type { DeploymentStatus, RunOptions } from '../run/options.ts'
import type { FleetRequest } from '../run/request.ts'
import { commandsFor, isPackage } from './fleet-file.ts'

/** Compares a fleet with its ledger. It starts no engine. */
export async function status(
  request: FleetRequest,
  options: Pick<RunOptions, 'onEvent' | 'signal'> = {},
): Promise<DeploymentStatus[]> {
  const host = new Host(options)
  const commands = await ((await isPackage(request.fleet))
    ? import('../orga/commands.ts')
    : import('../run/fleet/status.ts'))
  const statuses = await commands.status(request, host)
  host.rethrow()
  return statuses
}

/** Breaks the lock on a fleet's ledger. Returns who held it, or nothing if it was free. */
export async function unlock({ fleet }: { fleet: string }): Promise<string | undefined> {
  return (await commandsFor(fleet)).unlock(fleet)
}

/** Writes a starting `fleet.yaml` from the root modules that it finds below that file's folder. Returns their names. */
export async function initFleet({ fleet }: { fleet: string }): Promise<string[]> {
  return (await import('../run/fleet/scaffold.ts')).scaffold(fleet)
}
