import type { Deployment, Outputs } from '../deployment/deployment.ts'
import { TerraformLifecycle } from '../deployment/lifecycle.ts'
import { checkPlanArguments } from '../engine/arguments.ts'
import { badInput } from '../errors.ts'
import { describe } from '../run/describe.ts'
import { type Graph, independent } from '../run/graph.ts'
import { Host } from '../run/host.ts'
import type { ApplyOptions, OutputsOptions, PlanOptions, RunResult } from '../run/options.ts'
import type { FleetRequest, Request } from '../run/request.ts'
import { Run } from '../run/run.ts'
import { loadRun, type SavedRunRequest, saveRun } from '../run/saved-run.ts'
import type { Surroundings } from '../run/task.ts'
import { parseDuration } from '../values/duration.ts'
import { commandsFor } from './fleet-file.ts'

/**
 * Plans, and changes nothing.
 *
 * Like `apply` and `destroy`, it rejects with a `TfleetError` if the request itself is bad. What goes
 * wrong with a deployment is in the result.
 */
export async function plan(request: Request, options: PlanOptions = {}): Promise<RunResult> {
  if (options.saveTo && 'fleet' in request)
    throw badInput({ file: 'saveTo' }, "a fleet's plans can't be saved.")
  const around = await open(request, options.destroy ? 'destroy' : 'apply', new Host(options), false)
  return Run.through(around, async (run) => {
    await run.plan()
    await run.review()
    if (options.saveTo && run.result().outcome === 'succeeded') await saveRun(options.saveTo, run.saved)
  })
}

/** Plans, asks `approve`, and applies exactly those plans. A saved run is not planned again. */
export async function apply(
  request: Request | SavedRunRequest,
  options: ApplyOptions = {},
): Promise<RunResult> {
  if (!('savedRun' in request)) return planAndApply(request, 'apply', options)
  const plans = await loadRun(request)
  const graph = independent(plans.map(({ deployment }) => deployment))
  return Run.through({ graph, host: new Host(options), mayApply: true }, async (run) => {
    run.adopt(plans)
    await run.review()
    await run.applyIfApproved(options.approve)
  })
}

/** As `apply`, with plans that destroy everything. */
export function destroy(request: Request, options: ApplyOptions = {}): Promise<RunResult> {
  return planAndApply(request, 'destroy', options)
}

/** The outputs of one deployment, from its state. */
export async function outputs(
  request: Request | { workdir: string; engine?: string },
  options: OutputsOptions = {},
): Promise<Outputs> {
  const host = new Host(options)
  const reveal = options.reveal === true
  let found: Outputs
  if ('fleet' in request) found = await (await commandsFor(request.fleet)).outputs(request, host, reveal)
  else {
    const deployment = await onlyDeployment(request)
    const lifecycle = new TerraformLifecycle(deployment, host.contextFor(deployment.id, false))
    found = await lifecycle.outputs(reveal).finally(() => lifecycle.close())
  }
  host.rethrow()
  return found
}

async function onlyDeployment(
  request: Exclude<Parameters<typeof outputs>[0], FleetRequest>,
): Promise<Deployment> {
  // A work folder that was kept is a root module like any other, and needs no source or inputs to be read.
  const workdir = 'workdir' in request ? request.workdir : undefined
  const described = workdir
    ? { folders: [workdir], engine: request.engine }
    : (request as Exclude<Request, FleetRequest>)
  const [deployment, ...others] = (await describe(described, 'apply')).deployments
  if (!deployment || others.length > 0)
    throw badInput({ file: 'folders' }, 'outputs are read from one folder at a time.')
  const { configuration, generatedBackend } = deployment
  if (configuration.type === 'wrapped' && !generatedBackend && configuration.extras.length === 0) {
    throw badInput(
      { file: '--source' },
      'there is no state to read.',
      'Give the --workdir or the --backend that it was applied with.',
    )
  }
  return workdir ? { ...deployment, usesShell: false } : deployment
}

async function planAndApply(
  request: Request,
  goal: Deployment['goal'],
  options: ApplyOptions,
): Promise<RunResult> {
  return Run.through(await open(request, goal, new Host(options), true), async (run) => {
    await run.plan()
    await run.review()
    await run.applyIfApproved(options.approve)
  })
}

async function open(
  request: Request,
  goal: Deployment['goal'],
  host: Host,
  mayApply: boolean,
): Promise<Surroundings> {
  checkPlanArguments(request.planArguments ?? [])
  parseDuration(request.lockTimeout ?? '0', { file: '--lock-timeout' })
  if ('fleet' in request && 'hooks' in request && request.hooks)
    throw badInput({ file: 'hooks' }, "a fleet's hooks are in its file.")
  let graph: Graph
  if ('fleet' in request) graph = await (await commandsFor(request.fleet)).open(request, goal, host, mayApply)
  else {
    const { deployments, warnings } = await describe(request, goal)
    await host.warn(warnings)
    graph = independent(deployments)
  }
  return { graph, host, mayApply }
}
