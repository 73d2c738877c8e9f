import type { DeploymentStatus } from '../fleet-api.ts'
import { Host } from '../host.ts'
import type { RunOptions } from '../options.ts'
import type { FleetRequest } from '../request.ts'
import { loadFleet } from './load.ts'
import { Storage } from './storage.ts'
import { type Survey, survey } from './survey.ts'

export async function surveyOnly(request: FleetRequest): Promise<Survey> {
  const fleet = await loadFleet(request)
  const storage = new Storage(fleet)
  return survey(fleet, storage, request).finally(() => storage.close())
}

export async function status(request: FleetRequest, options: RunOptions): Promise<DeploymentStatus[]> {
  const host = new Host(options)
  const { standings, warnings } = await surveyOnly(request)
  await host.warn(warnings)
  host.rethrow()
  return [...standings.values()]
    .filter(({ selected }) => selected)
    .map(({ id, change, reasons }) => ({ id, change, reasons }))
}
