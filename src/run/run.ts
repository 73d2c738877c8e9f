import type { Deployment, Lifecycle } from '../deployment/deployment.ts'
import { lifecycleOf } from '../deployment/kinds.ts'
import { type Failure, messageOf, TfleetError, toFailure } from '../errors.ts'
import type { Review } from '../review/review.ts'
import { drive } from './drive.ts'
import type { Host } from './host.ts'
import type { ApplyOptions, DeploymentResult, RunResult } from './options.ts'

/** A plan with changes, as plain data. */
export interface PendingPlan {
  deployment: Deployment
  review: Review
  artifact: unknown
  ephemeral: string[]
}

/** One invocation: the plans of a graph of deployments, one approval, and the applies. */
export class Run {
  readonly #deployments: Deployment[]
  readonly #host: Host
  readonly #mayApply: boolean
  readonly #results = new Map<string, DeploymentResult>()
  readonly #pending = new Map<string, PendingPlan>()
  /** Those that hold their work folder. A plan keeps it until its apply, so that no other run changes it between. */
  readonly #open = new Map<string, Lifecycle<unknown>>()
  #error: Failure | undefined

  constructor(deployments: Deployment[], host: Host, mayApply: boolean) {
    this.#deployments = deployments
    this.#host = host
    this.#mayApply = mayApply
    for (const { id } of deployments) this.#results.set(id, { id, status: 'skipped', outputs: {} })
  }

  get pending(): PendingPlan[] {
    return this.#deployments.flatMap(({ id }) => this.#pending.get(id) ?? [])
  }

  async plan(): Promise<void> {
    const states = new Map<string, string[]>()
    await this.#each(this.#deployments, async (deployment, lifecycle) => {
      const { id } = deployment
      const { stateKey, ...planned } = await lifecycle.plan()
      states.set(stateKey, [...(states.get(stateKey) ?? []), id])
      if (planned.status === 'planned') this.#pending.set(id, { deployment, ...planned })
      const outputs = planned.status === 'unchanged' ? planned.outputs : {}
      return { status: planned.status, review: planned.review, outputs }
    })
    for (const ids of states.values()) if (ids.length > 1) await this.#refuseSharedState(ids)
  }

  /** Takes up plans that an earlier run made. */
  adopt(plans: PendingPlan[]): void {
    for (const plan of plans) {
      const { id } = plan.deployment
      this.#pending.set(id, plan)
      this.#results.set(id, { id, status: 'planned', review: plan.review, outputs: {} })
    }
  }

  async review(): Promise<void> {
    if (this.#host.stop.drain.aborted) return
    const results = [...this.#results.values()]
    const unplanned = results.filter(({ review }) => !review).map(({ id }) => id)
    await this.#host.emit({
      type: 'review',
      reviews: results.flatMap(({ review }) => review ?? []),
      unplanned,
    })
  }

  async applyIfApproved(approve: ApplyOptions['approve']): Promise<void> {
    const { pending } = this
    if (pending.length === 0) return
    const approved = await this.#ask(approve, pending)
    if (!approved && !this.#host.stop.drain.aborted) return
    await this.#each(
      pending.map(({ deployment }) => deployment),
      async ({ id }, lifecycle) => {
        const artifact = this.#pending.get(id)?.artifact
        this.#pending.delete(id)
        return { status: 'applied', outputs: await lifecycle.apply(artifact) }
      },
    )
  }

  async close(): Promise<void> {
    for (const id of this.#open.keys()) await this.#release(id)
  }

  result(): RunResult {
    const deployments = [...this.#results.values()]
    const has = (...statuses: string[]) => deployments.some(({ status }) => statuses.includes(status))
    const { drain, interrupt } = this.#host.stop
    const interrupted = interrupt.aborted || (drain.aborted && has('interrupted', 'skipped'))
    const failed = this.#error !== undefined || has('failed', 'skipped')
    return {
      outcome: interrupted ? 'interrupted' : failed ? 'failed' : 'succeeded',
      deployments,
      error: this.#error,
    }
  }

  async #ask(approve: ApplyOptions['approve'], pending: PendingPlan[]): Promise<boolean> {
    const { drain } = this.#host.stop
    if (drain.aborted) return false
    if (!approve) {
      const hint = 'Run it in a terminal, or pass --auto-approve. A program passes an `approve` callback.'
      this.#error = toFailure(
        new TfleetError(
          'APPROVAL_NEEDED',
          'There are changes, and nobody to approve them. Nothing was applied.',
          { hint },
        ),
      )
      return false
    }
    const stopped = new Promise((resolve) => drain.addEventListener('abort', resolve))
    const answer = await Promise.race([approve(pending.map(({ review }) => review)), stopped])
    if (answer !== true && !drain.aborted) {
      this.#error = toFailure(new TfleetError('DECLINED', 'Not approved. Nothing was applied.'))
    }
    return answer === true
  }

  async #each(
    deployments: Deployment[],
    phase: (deployment: Deployment, lifecycle: Lifecycle<unknown>) => Promise<Partial<DeploymentResult>>,
  ): Promise<void> {
    const work = async (deployment: Deployment) => {
      const { id } = deployment
      const lifecycle =
        this.#open.get(id) ?? lifecycleOf(deployment, this.#host.contextFor(id, this.#mayApply))
      this.#open.set(id, lifecycle)
      const update = await phase(deployment, lifecycle).catch(failed)
      await this.#settle(id, update)
      return update.error === undefined
    }
    const skipped = await drive(deployments, { jobs: this.#host.jobs, stop: this.#host.stop.drain, work })
    for (const { id } of skipped) await this.#settle(id, { status: 'skipped' })
  }

  async #settle(id: string, update: Partial<DeploymentResult>): Promise<void> {
    const result = { ...(this.#results.get(id) as DeploymentResult), ...update }
    this.#results.set(id, result)
    if (result.status !== 'planned') this.#pending.delete(id)
    if (result.status !== 'planned' || !this.#mayApply) await this.#release(id)
    await this.#host.emit({ type: 'status', id, status: result.status, error: result.error })
  }

  async #release(id: string): Promise<void> {
    const lifecycle = this.#open.get(id)
    this.#open.delete(id)
    await lifecycle?.close().catch((error) => {
      const summary = `The work folder could not be cleaned up: ${messageOf(error)}`
      return this.#host.emit({ type: 'warning', id, diagnostic: { severity: 'warning', summary } })
    })
  }

  async #refuseSharedState(ids: string[]): Promise<void> {
    const hint = "Each would destroy the other's resources. Give each a state of its own."
    for (const id of ids) {
      const { location } = this.#results.get(id)?.review?.state ?? {}
      const other = ids.find((each) => each !== id)
      const error = new TfleetError('STATE_SHARED', `This has the same state as ${other}: ${location}`, {
        hint,
      })
      await this.#settle(id, { ...failed(error), review: undefined, outputs: {} })
    }
  }
}

function failed(error: unknown): Partial<DeploymentResult> {
  const failure = toFailure(error)
  return { status: failure.code === 'INTERRUPTED' ? 'interrupted' : 'failed', error: failure }
}
