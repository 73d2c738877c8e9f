import type { Host } from '../host.ts'
import type { DeploymentStatus } from '../options.ts'
import type { FleetRequest } from '../request.ts'
import { loadFleet } from './load.ts'
import { Storage } from './storage.ts'
import { type Survey, survey } from './survey.ts'

export async function surveyOnly(request: FleetRequest): Promise<Survey> {
  const fleet = await loadFleet(request)
  const storage = new Storage(fleet)
  return survey(fleet, storage, request).finally(() => storage.close())
}

export async function status(request: FleetRequest, host: Host): Promise<DeploymentStatus[]> {
  const { standings, warnings } = await surveyOnly(request)
  await host.warn(warnings)
  return [...standings.values()]
    .filter(({ selected }) => selected)
    .map(({ id, change, reasons }) => ({ id, change, reasons }))
}
