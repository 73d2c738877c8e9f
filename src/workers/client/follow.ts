import { setTimeout } from 'node:timers/promises'
import { badInput, TfleetError, toFailure } from '../../errors.ts'
import { Approval } from '../../run/approval.ts'
import { describeActor } from '../../run/history/origin.ts'
import type { Host } from '../../run/host.ts'
import type { ApplyOptions, RunResult } from '../../run/options.ts'
import type { ResumeRequest } from '../../run/request.ts'
import { showing } from '../../run/task.ts'
import type { Progress, Question } from '../protocol.ts'
import type { RunStore } from '../run-store.ts'
import { Feed } from './feed.ts'
import { Stalls, stallsIn } from './stalls.ts'
import type { Glance, WorkflowHandle } from './workflow-handle.ts'

const POLL_MS = 250

/** How much of a review's digest is its id. */
const ID_LENGTH = 12

export interface Following extends Pick<ResumeRequest, 'run' | 'approved' | 'review'> {
  handle: WorkflowHandle
  documents: RunStore
  host: Host
  options: ApplyOptions
}

/** Watches a run until it ends, waits for somebody else, or is left. It holds nothing that the run needs. */
export class Follower {
  readonly #following: Following
  readonly #feed: Feed
  readonly #approval: Approval
  readonly #stalls = new Stalls()
  /** By review. Each is sent again until the run has it. */
  readonly #answers = new Map<string, boolean>()
  readonly #shown = new Set<string>()
  #progress: Progress | undefined
  #wasStuck = false

  constructor(following: Following) {
    const { documents, host, options } = following
    this.#following = following
    this.#feed = new Feed(documents.shown, host)
    this.#approval = new Approval(host, { approve: options.approve })
  }

  async follow(): Promise<RunResult> {
    const { host, options } = this.#following
    const { drain, interrupt, force } = host.stop
    const isLeft = () =>
      force.aborted || options.drainSignal?.aborted || (drain.aborted && !interrupt.aborted)
    while (!isLeft()) {
      const start = Date.now()
      const result = await this.#look().catch((error) => this.#sitOut(error))
      if (result) return result
      // A large run takes a worker longer to describe, and is asked less often.
      await setTimeout(Math.max(POLL_MS, Math.min(2000, Date.now() - start)))
    }
    return this.#result({ outcome: interrupt.aborted ? 'interrupted' : 'running' })
  }

  async #look(): Promise<RunResult | undefined> {
    const { handle, host } = this.#following
    if (host.stop.interrupt.aborted && !this.#progress?.cancelled) await handle.cancel()
    const glance = await handle.glance()
    const { progress, running, queued } = glance
    if (progress) await this.#feed.catchUp(progress, running)
    await this.#warnOfStalls(glance)
    if (!progress) return undefined
    if (!this.#progress) this.#checkNamedReview(progress)
    this.#progress = progress
    if (progress.phase === 'ended') return this.#ended(progress)

    const open = progress.questions.filter(({ approved }) => approved === undefined)
    for (const question of host.stop.drain.aborted ? [] : open) await this.#answer(question)
    const isStuck = open.length === progress.questions.length && running.length + queued.length === 0
    const unanswered = open.filter(({ review }) => !this.#answers.has(review))
    // The activities were listed before the questions, so it takes two looks to know that nothing else goes on.
    const wasStuck = this.#wasStuck
    this.#wasStuck =
      isStuck && open.length > 0 && unanswered.length === open.length && !host.stop.drain.aborted
    return wasStuck && this.#wasStuck ? this.#waiting(unanswered) : undefined
  }

  async #answer(question: Question): Promise<void> {
    const { handle } = this.#following
    const { review } = question
    if (!this.#shown.has(review)) {
      this.#shown.add(review)
      const approved = await this.#decide(question)
      if (approved !== undefined) this.#answers.set(review, approved)
    }
    const approved = this.#answers.get(review)
    if (approved !== undefined) await handle.answer({ review, approved, by: describeActor() })
  }

  /** Unless it names one, an answer that was given beforehand is about the run's own review. Nobody has seen a later plan yet. */
  async #decide(question: Question): Promise<boolean | undefined> {
    const { host, approved, review } = this.#following
    const reviews = this.#feed.reviewsOf(question)
    const [later] = question.node === undefined ? [] : reviews
    const show = later && showing({ review: later })
    const isMeant = review === undefined ? !later || approved === false : question.review.startsWith(review)
    if (approved !== undefined && isMeant) {
      if (show) await host.emit(show)
      return approved
    }
    const answer = await this.#approval.ask(reviews, show)
    return answer === 'approved' || answer === 'declined' ? answer === 'approved' : undefined
  }

  #checkNamedReview({ questions }: Progress): void {
    const { review, run } = this.#following
    if (
      review === undefined ||
      (review.length >= ID_LENGTH && questions.some((each) => each.review.startsWith(review)))
    )
      return
    const waiting = questions.map((each) => each.review.slice(0, ID_LENGTH)).join(', ') || 'none'
    throw badInput({ file: '--review' }, `${run} does not wait for that review. It waits for: ${waiting}.`)
  }

  #waiting(questions: Question[]): RunResult {
    const { run, handle } = this.#following
    const waitingFor = questions.map(({ review }) => review.slice(0, ID_LENGTH))
    const commands = waitingFor.map(
      (id) => `  tfleet resume ${run} --temporal ${handle.address} --review ${id} --approve`,
    )
    const hint = ['It holds the ledger until someone answers, with --approve or --reject:', ...commands].join(
      '\n',
    )
    return this.#result({
      outcome: 'waiting',
      waitingFor,
      error: toFailure(new TfleetError('APPROVAL_NEEDED', 'The run waits for approval.', { hint })),
    })
  }

  async #ended(progress: Progress): Promise<RunResult> {
    const { host, documents } = this.#following
    if (progress.untidy && progress.opening) {
      const { message } = await documents.shown.load('failure', progress.untidy)
      await host.warn([
        {
          severity: 'warning',
          summary: message,
          detail: 'If the ledger is still locked, free it with `tfleet unlock`.',
        },
      ])
    }
    const error = await this.#feed.errorOf(progress)
    const hasFailed =
      error || this.#feed.results.some(({ status }) => ['failed', 'skipped', 'interrupted'].includes(status))
    return this.#result({
      outcome: progress.cancelled ? 'interrupted' : hasFailed ? 'failed' : 'succeeded',
      error,
    })
  }

  #result(ending: Omit<RunResult, 'deployments'>): RunResult {
    const { host } = this.#following
    if (this.#progress) host.chronicle?.knowsDecisions(this.#progress.decisions)
    return { ...ending, deployments: this.#feed.results }
  }

  #warnOfStalls(glance: Glance): Promise<void> {
    const queueOf = (step: string) => this.#feed.nodes[Number.parseInt(step, 10)]?.queue
    return this.#following.host.warn(this.#stalls.note(stallsIn(glance, queueOf), Date.now()))
  }

  /** The run outlasts a server or a store that is away for a while, and so does this. */
  async #sitOut(error: unknown): Promise<undefined> {
    const { code, message } = toFailure(error)
    if (code !== 'TEMPORAL_UNAVAILABLE' && code !== 'STORE_FAILED') throw error
    const summary = `${code === 'STORE_FAILED' ? 'The store' : 'Temporal'} does not answer. Still trying`
    await this.#following.host.warn(this.#stalls.note([{ summary, detail: message }], Date.now()))
    return undefined
  }
}
