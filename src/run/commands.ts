import type { Deployment, Outputs } from '../deployment/deployment.ts'
import { lifecycleOf } from '../deployment/kinds.ts'
import { badInput } from '../errors.ts'
import { describe } from './describe.ts'
import { Host } from './host.ts'
import type { ApplyOptions, OutputsOptions, PlanOptions, RunResult } from './options.ts'
import type { Request } from './request.ts'
import { Run } from './run.ts'
import { loadRun, type SavedRunRequest, saveRun } from './saved-run.ts'

/**
 * Plans, and changes nothing.
 *
 * Like `apply` and `destroy`, it rejects with a `TfleetError` if the request itself is bad. What goes
 * wrong with a deployment is in the result.
 */
export async function plan(request: Request, options: PlanOptions = {}): Promise<RunResult> {
  const host = new Host(options)
  const run = new Run(await deploymentsOf(request, options.destroy ? 'destroy' : 'apply', host), host, false)
  return finish(run, host, async () => {
    await run.plan()
    await run.review()
    if (options.saveTo && run.result().outcome === 'succeeded') await saveRun(options.saveTo, run.pending)
  })
}

/** Plans, asks `approve` once, and applies exactly those plans. A saved run is not planned again. */
export async function apply(
  request: Request | SavedRunRequest,
  options: ApplyOptions = {},
): Promise<RunResult> {
  if (!('savedRun' in request)) return planAndApply(request, 'apply', options)
  const host = new Host(options)
  const plans = await loadRun(request)
  const run = new Run(
    plans.map(({ deployment }) => deployment),
    host,
    true,
  )
  return finish(run, host, async () => {
    run.adopt(plans)
    await run.review()
    await run.applyIfApproved(options.approve)
  })
}

/** As `apply`, with plans that destroy everything. */
export function destroy(request: Request, options: ApplyOptions = {}): Promise<RunResult> {
  return planAndApply(request, 'destroy', options)
}

/** The outputs of one folder or module, from its state. */
export async function outputs(request: Request, options: OutputsOptions = {}): Promise<Outputs> {
  const host = new Host(options)
  const [deployment, ...others] = await deploymentsOf(request, 'apply', host)
  if (!deployment || others.length > 0)
    throw badInput({ file: 'folders' }, 'outputs are read from one folder at a time.')
  const lifecycle = lifecycleOf(deployment, host.contextFor(deployment.id, false))
  const found = await lifecycle.outputs(options.reveal === true).finally(() => lifecycle.close())
  host.rethrow()
  return found
}

async function planAndApply(
  request: Request,
  goal: Deployment['goal'],
  options: ApplyOptions,
): Promise<RunResult> {
  const host = new Host(options)
  const run = new Run(await deploymentsOf(request, goal, host), host, true)
  return finish(run, host, async () => {
    await run.plan()
    await run.review()
    await run.applyIfApproved(options.approve)
  })
}

async function deploymentsOf(request: Request, goal: Deployment['goal'], host: Host): Promise<Deployment[]> {
  const { deployments, warnings } = await describe(request, goal)
  for (const diagnostic of warnings) await host.emit({ type: 'warning', diagnostic })
  return deployments
}

async function finish(run: Run, host: Host, steps: () => Promise<void>): Promise<RunResult> {
  await steps().finally(() => run.close())
  host.rethrow()
  return run.result()
}
