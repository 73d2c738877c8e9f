import { setTimeout } from 'node:timers/promises'
import type { Deployment, Lifecycle, Planned } from '../deployment/deployment.ts'
import { type ErrorCode, messageOf, TfleetError, toFailure } from '../errors.ts'
import type { Retry } from '../fleet/fleet.ts'
import { departures, type Intent } from '../review/within.ts'
import type { Approval } from './approval.ts'
import type { Graph } from './graph.ts'
import type { Host } from './host.ts'
import type { DeploymentResult, RunEvent } from './options.ts'
import type { PendingPlan } from './saved-run.ts'

/** Failures that may pass. After any other, a person must look first. */
const RETRIED: ErrorCode[] = [
  'INIT_FAILED',
  'PLAN_FAILED',
  'APPLY_FAILED',
  'STATE_LOCKED',
  'STATE_MOVED',
  'STATE_UNREADABLE',
]

const MAX_DEPARTURES_SHOWN = 10

export interface Surroundings {
  graph: Graph
  host: Host
  mayApply: boolean
}

type Plan = Pick<Planned<unknown>, 'review' | 'artifact' | 'ephemeral' | 'intent'> & { stateKey?: string }

/** One deployment's way through a run. */
export class Task {
  result: DeploymentResult
  /** Whether it must be planned again once its upstreams are applied. */
  provisional = false
  plan: Plan | undefined
  readonly #around: Surroundings
  readonly #retry: Retry | undefined
  #deployment: unknown
  /** Holds the work folder from plan to apply, so that no other run changes it between. */
  #lifecycle: Lifecycle<unknown> | undefined

  constructor(id: string, retry: Retry | undefined, around: Surroundings) {
    this.result = { id, status: 'skipped', outputs: {} }
    this.#retry = retry
    this.#around = around
  }

  get succeeded(): boolean {
    return !['failed', 'interrupted', 'skipped'].includes(this.result.status)
  }

  /** Whether the apply has something to do with it. */
  get pending(): boolean {
    return this.succeeded && (this.provisional || this.result.status === 'planned')
  }

  get saved(): PendingPlan | undefined {
    if (!this.pending || !this.plan || !this.#deployment) return undefined
    const { review, artifact, ephemeral } = this.plan
    return { deployment: this.#deployment as Deployment, review, artifact, ephemeral }
  }

  adopt({ deployment, ...plan }: PendingPlan): void {
    this.#deployment = deployment
    this.plan = { ...plan, intent: {} }
    this.result = { ...this.result, status: 'planned', review: plan.review }
  }

  firstPlan(): Promise<boolean> {
    return this.#settling(() => this.#retrying(() => this.#plan()))
  }

  async apply(approval: Approval): Promise<boolean> {
    const { graph } = this.#around
    const { id, status } = this.result
    if (!this.pending) {
      if (status === 'unchanged') await graph.ended?.(id, 'unchanged').catch((error) => this.fail(error))
      return this.succeeded
    }
    // Nothing of a deferred deployment was approved.
    let approved = status === 'deferred' ? undefined : this.plan?.intent
    return this.#settling(() =>
      this.#retrying(async (attempt) => {
        if (attempt > 1 || this.provisional) {
          if (!(await this.#planLate())) return
          approved = await this.#holdTo(approved, approval)
        }
        await this.#apply()
      }),
    )
  }

  /** For a run that was approved before anything was planned. */
  planAndApply(): Promise<boolean> {
    return this.#settling(() =>
      this.#retrying(async () => {
        if (!(await this.#planLate())) return
        await this.#around.host.emit(showing(this.plan as Plan))
        await this.#apply()
      }),
    )
  }

  fail(error: unknown): Promise<void> {
    const failure = toFailure(error)
    return this.#settle({
      status: failure.code === 'INTERRUPTED' ? 'interrupted' : 'failed',
      error: failure,
      outputs: {},
    })
  }

  skip(): Promise<void> {
    return this.#settle({ status: 'skipped', outputs: {} })
  }

  async release(): Promise<void> {
    const lifecycle = this.#lifecycle
    this.#lifecycle = undefined
    await lifecycle
      ?.close()
      .catch((error) => this.#warn(`The work folder could not be cleaned up: ${messageOf(error)}`))
  }

  async #plan(): Promise<void> {
    const { graph } = this.#around
    const { id } = this.result
    const prepared = await graph.prepare(id)
    this.plan = undefined
    this.provisional = prepared.provisional === true
    if ('status' in prepared) {
      this.result = { id, status: prepared.status, outputs: prepared.outputs }
      return
    }
    const revised = this.#lifecycle && 'deployment' in prepared ? prepared.deployment : undefined
    if ('deployment' in prepared) this.#deployment = prepared.deployment
    const planned = 'deferred' in prepared ? prepared : await this.#open().plan(revised)
    await graph.planned?.(id, planned)
    if ('review' in planned && planned.review.refusal) {
      const { refusal } = planned.review
      this.result = { ...this.result, review: planned.review }
      throw new TfleetError(refusal.code, refusal.message, refusal)
    }

    this.provisional ||= 'deferred' in planned
    if ('deferred' in planned) this.result = { id, status: 'deferred', reason: planned.deferred, outputs: {} }
    else {
      const { review, outputs } = planned
      this.plan = planned
      this.result = { id, status: review.hasChanges ? 'planned' : 'unchanged', review, outputs }
    }
  }

  /** Plans after the approval, when the guards can refuse only this deployment. Says whether there is anything to apply. */
  async #planLate(): Promise<boolean> {
    const { graph } = this.#around
    await this.#plan()
    const { id, status, reason, review } = this.result
    if (status === 'deferred') throw new TfleetError('PLAN_FAILED', `It can't be planned: ${reason}`)
    if (status === 'unchanged') await graph.ended?.(id, 'unchanged')
    if (status !== 'planned' || !review) return false
    const [refusal] = graph.judge?.([review], false).refusals.values() ?? []
    if (refusal) throw refusal
    return true
  }

  /** A plan made after the approval is applied only if it stays within that. Returns what is approved by now. */
  async #holdTo(approved: Intent | undefined, approval: Approval): Promise<Intent> {
    const { review, intent } = this.plan as Plan
    const found = approved && departures(approved, intent)
    if (approved && found?.length === 0) return approved

    // An instance key may be a secret, so only addresses that the masked review has are named.
    const shown = new Set([
      ...review.changes.map(({ address }) => address),
      ...review.outputChanges.map(({ key }) => `output.${key}`),
    ])
    const lines = found
      ?.slice(0, MAX_DEPARTURES_SHOWN)
      .map(({ address, why }) => `${shown.has(address) ? address : 'a resource'} ${why}`)
    review.notes.push(
      ...(lines?.map((line) => `Beyond what was approved: ${line}`) ?? [
        'This was deferred, so it needs an approval of its own',
      ]),
    )
    const answer = await approval.ask([review], showing({ review }))
    if (answer === 'approved') return intent
    throw answer === 'stopped'
      ? new TfleetError('INTERRUPTED', 'Stopped before it was applied.')
      : new TfleetError('DECLINED', 'The new plan was not approved.')
  }

  async #apply(): Promise<void> {
    const { graph } = this.#around
    const { id } = this.result
    const artifact = this.plan?.artifact
    if (artifact === undefined) throw new Error('A preview is never applied.')
    this.plan = undefined
    await graph.applying?.(id)
    const applied = await this.#open()
      .apply(artifact)
      .catch(async (error) => {
        // If this can't be written the record still says "applying", and the apply's own error matters more.
        await graph.ended?.(id, error).catch(() => {})
        throw error
      })
    await graph.ended?.(id, applied)
    this.result = { ...this.result, status: 'applied', outputs: applied.outputs }
  }

  #open(): Lifecycle<unknown> {
    const { graph, host, mayApply } = this.#around
    this.#lifecycle ??= graph.lifecycleOf(this.#deployment, host.contextFor(this.result.id, mayApply))
    return this.#lifecycle
  }

  async #retrying(work: (attempt: number) => Promise<void>): Promise<void> {
    const { attempts = 1, delayMs = 0 } = this.#retry ?? {}
    const signal = this.#around.host.stop.drain
    for (let attempt = 1; ; attempt++) {
      try {
        return await work(attempt)
      } catch (error) {
        const { code, message, diagnostics } = toFailure(error)
        if (attempt >= attempts || !RETRIED.includes(code) || signal.aborted) throw error
        const causes = diagnostics
          .filter(({ severity }) => severity === 'error')
          .map(({ summary }) => summary)
        await this.#warn(
          `Attempt ${attempt} of ${attempts} failed. Planning again in ${delayMs / 1000} s`,
          [message, ...causes].join('\n'),
        )
        await setTimeout(delayMs, undefined, { signal }).catch(() => Promise.reject(error))
      }
    }
  }

  async #settling(work: () => Promise<void>): Promise<boolean> {
    await work().then(
      () => this.#settle({}),
      (error) => this.fail(error),
    )
    return this.succeeded
  }

  async #settle(update: Partial<DeploymentResult>): Promise<void> {
    this.result = { ...this.result, ...update }
    if (!this.pending || !this.#around.mayApply) await this.release()
    const { id, status, reason, error } = this.result
    await this.#around.host.emit({
      type: 'status',
      id,
      status,
      reason: status === 'deferred' ? reason : undefined,
      error,
    })
  }

  #warn(summary: string, detail?: string): Promise<void> {
    return this.#around.host.emit({
      type: 'warning',
      id: this.result.id,
      diagnostic: { severity: 'warning', summary, detail },
    })
  }
}

function showing({ review }: Pick<Plan, 'review'>): RunEvent {
  return { type: 'review', reviews: [review], deferred: [], unplanned: [] }
}
