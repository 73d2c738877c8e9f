/**
 * The workflow. It runs in Temporal's sandbox and is replayed from its history, so a change to what it
 * does, here or in the scheduler, needs `patched()`. test/workers/workflow.test.js fails without that.
 */
import {
  ActivityCancellationType,
  type ActivityOptions,
  CancellationScope,
  condition,
  continueAsNew,
  defineQuery,
  defineSignal,
  isCancellation,
  proxyActivities,
  rootCause,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow'
import { drive } from '../run/drive.ts'
import {
  type Activities,
  ANSWER_SIGNAL,
  type Answer,
  type ApplyStep,
  type Digest,
  Mark,
  type OpenedRef,
  type Opening,
  PROGRESS_QUERY,
  type Progress,
  type Question,
  type Shape,
  type Start,
  type StepEnd,
  stepName,
} from './protocol.ts'

const WATCHED: ActivityOptions = {
  startToCloseTimeout: '30 days',
  heartbeatTimeout: '30 seconds',
  cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
  allowEagerDispatch: false,
}
const RETRIED: ActivityOptions = { ...WATCHED, retry: { maximumAttempts: 5, maximumInterval: '2 seconds' } }
const ONCE: ActivityOptions = { ...WATCHED, retry: { maximumAttempts: 1 } }

/** How often an apply is offered again after workers that took it and never began it. */
const MAX_FORFEITS = 4

const control = proxyActivities<Activities>(RETRIED)

export async function tfleetRun(start: Start): Promise<Progress> {
  const run = new RunOnWorkers(start)
  const { progress } = run
  setHandler(defineQuery<Progress>(PROGRESS_QUERY), () => progress)
  setHandler(defineSignal<[Answer]>(ANSWER_SIGNAL), (answer) => run.hear(answer))

  await run.carryOn().catch((error) => run.giveUp(error))
  if (run.isPaused) await continueAsNew<typeof tfleetRun>({ ...start, progress })
  await CancellationScope.nonCancellable(() => run.finish())
  return progress
}

class RunOnWorkers {
  readonly progress: Progress
  readonly #start: Start
  /** Starts nothing new: the run is cancelled, or its history is long and it goes on in a new execution. */
  readonly #stop = new AbortController()
  #shape: Shape | undefined

  constructor(start: Start) {
    this.#start = start
    this.progress = start.progress ?? { phase: 'opening', marks: [], steps: [], questions: [], decisions: [] }
    CancellationScope.current().cancelRequested.catch(() => {
      this.progress.cancelled = true
      this.#stop.abort()
    })
  }

  get isPaused(): boolean {
    return this.progress.phase !== 'finishing' && !this.progress.cancelled
  }

  /** An answer to any other review than one that waits is ignored, and so is a second one. */
  hear({ review, approved, by }: Answer): void {
    const question = this.progress.questions.find((each) => each.review === review)
    if (!question || question.approved !== undefined) return
    question.approved = approved === true
    this.progress.decisions.push({
      review,
      approved: question.approved,
      by,
      at: new Date().toISOString(),
      how: 'asked',
    })
  }

  async carryOn(): Promise<void> {
    const { progress } = this
    const phases = {
      opening: () => this.#open(),
      planning: () => this.#plan(),
      reviewing: () => this.#review(),
      approving: () => this.#approve(),
      applying: () => this.#apply(),
    }
    while (progress.phase !== 'finishing' && progress.phase !== 'ended' && !this.#stop.signal.aborted)
      progress.phase = await phases[progress.phase]()
  }

  giveUp(error: unknown): void {
    if (!isCancellation(error)) this.progress.fault = rootCause(error)
    this.progress.phase = 'finishing'
    this.progress.gaveUp = !isCancellation(error)
  }

  async finish(): Promise<void> {
    const { progress } = this
    const { run, request, mayApply } = this.#start
    const isLeftOut = (mark: Mark) => mark === Mark.unplanned || (mark === Mark.pending && mayApply)
    if (progress.cancelled)
      progress.marks = progress.marks.map((mark) => (isLeftOut(mark) ? Mark.skipped : mark))
    Object.assign(progress, { phase: 'finishing', questions: [] })
    await control.finish({ run, request }).then(
      ({ failure }) => Object.assign(progress, { untidy: failure }),
      (error) => this.giveUp(error),
    )
    progress.phase = 'ended'
  }

  async #open(): Promise<Progress['phase']> {
    const { run, request } = this.#start
    const opening = await control.open({ run, request })
    if ('failure' in opening) return this.#refuse(opening.failure)
    const { queueOf } = await this.#readShape(opening)
    Object.assign(this.progress, {
      opening,
      marks: queueOf.map(() => Mark.unplanned),
      steps: queueOf.map(() => 0),
    })
    return 'planning'
  }

  async #plan(): Promise<Progress['phase']> {
    const { marks } = this.progress
    const { planNeeds } = await this.#readShape()
    const isWhole = await this.#drive(planNeeds, Mark.unplanned, async (node) => {
      if (marks[node] === Mark.unplanned)
        this.#note(node, (await this.#step(node, RETRIED, (on) => on.plan(this.#ref, node))).mark)
      return marks[node] === Mark.pending || marks[node] === Mark.done
    })
    return isWhole ? 'reviewing' : 'planning'
  }

  async #review(): Promise<Progress['phase']> {
    const { progress } = this
    const reviewed = await control.review(this.#ref, progress.marks)
    if ('failure' in reviewed) return this.#refuse(reviewed.failure)
    const { review, failed, next } = reviewed
    progress.review = review
    for (const node of failed) progress.marks[node] = Mark.failed
    if (next === 'end') return 'finishing'
    const by = this.#start.approvedBy
    if (next === 'ask' && by === undefined) progress.questions.push({ review })
    else if (next === 'ask')
      progress.decisions.push({
        approved: true,
        by: by as string,
        at: new Date().toISOString(),
        how: 'automatic',
      })
    return 'approving'
  }

  async #approve(): Promise<Progress['phase']> {
    const { progress } = this
    const [question] = progress.questions
    if (question && !(await this.#isAnswered(question))) return 'approving'
    progress.declined = question?.approved === false
    if (progress.declined) return 'finishing'
    const { failure } = await control.begin(this.#ref, progress.review as Digest)
    progress.began = !failure
    return failure ? this.#refuse(failure) : 'applying'
  }

  async #apply(): Promise<Progress['phase']> {
    const { marks, steps, questions, review = '' } = this.progress
    const { applyNeeds } = await this.#readShape()
    const isWhole = await this.#drive(applyNeeds, Mark.pending, async (node) => {
      let forfeits = 0
      while (marks[node] === Mark.pending && !this.#stop.signal.aborted) {
        const asked = questions.find((each) => each.node === node)
        if (asked && !(await this.#isAnswered(asked))) break
        if (asked?.approved === false) {
          marks[node] = Mark.declined
          break
        }
        const step = { node, step: steps[node] as number, review, plan: asked?.review }
        const end = await this.#step(node, ONCE, (on) => on.apply(this.#ref, step))
        const isOfferedAgain =
          end.mark === Mark.lost && (await this.#neverBegan(step)) && ++forfeits <= MAX_FORFEITS
        this.#note(node, isOfferedAgain ? Mark.pending : end.mark)
        if (isOfferedAgain && asked) questions.push(asked)
        if (end.question) questions.push({ review: end.question, node })
      }
      return node >= marks.length || marks[node] === Mark.done
    })
    return isWhole ? 'finishing' : 'applying'
  }

  /** Says whether it got to the end. If not, the next execution goes over the graph again, past all that have their marks. */
  async #drive(needs: number[][], waiting: Mark, work: (node: number) => Promise<boolean>): Promise<boolean> {
    const { marks } = this.progress
    const { signal } = this.#stop
    const nodes = needs.map((upstreams, node) => ({ id: String(node), needs: upstreams.map(String) }))
    const skipped = await drive(nodes, {
      jobs: this.#start.jobs,
      stop: signal,
      work: (id) => work(Number(id)),
    })
    if (signal.aborted) return false
    for (const node of skipped.map(Number)) if (marks[node] === waiting) marks[node] = Mark.skipped
    return true
  }

  #step(
    node: number,
    options: ActivityOptions,
    call: (on: Activities) => Promise<StepEnd>,
  ): Promise<StepEnd> {
    const { progress } = this
    const { queues, queueOf } = this.#shape as Shape
    const step = progress.steps[node] as number
    const on = proxyActivities<Activities>({
      ...options,
      taskQueue: queues[queueOf[node] as number],
      activityId: stepName(node, step),
    })
    return call(on).catch((error): StepEnd => {
      // An activity that has started answers a cancellation with its result, so this one never started.
      if (isCancellation(error)) return { mark: Mark.skipped }
      progress.fault = rootCause(error)
      return { mark: Mark.lost }
    })
  }

  #note(node: number, mark: Mark): void {
    const { marks, steps } = this.progress
    marks[node] = mark
    if (mark !== Mark.skipped) steps[node] = (steps[node] as number) + 1
    if (workflowInfo().historyLength > this.#start.longHistory) this.#stop.abort()
  }

  #neverBegan({ node, step }: ApplyStep): Promise<boolean> {
    return control.forfeit(this.#ref, stepName(node, step)).catch(() => false)
  }

  /** Waits for as long as it takes, unless the run stops. */
  async #isAnswered(question: Question): Promise<boolean> {
    const { signal } = this.#stop
    await CancellationScope.nonCancellable(() =>
      condition(() => question.approved !== undefined || signal.aborted),
    )
    if (signal.aborted) return false
    this.progress.questions.splice(this.progress.questions.indexOf(question), 1)
    return true
  }

  /** In pages, since it can be larger than a payload may be. */
  async #readShape({ shape, pages } = this.progress.opening as Opening): Promise<Shape> {
    const { run, request } = this.#start
    let text = ''
    for (let page = 0; !this.#shape && page < pages; page++)
      text += await control.page({ run, request }, shape, page)
    this.#shape ??= JSON.parse(text) as Shape
    return this.#shape
  }

  #refuse(failure: Digest): Progress['phase'] {
    this.progress.failure = failure
    return 'finishing'
  }

  get #ref(): OpenedRef {
    const { run, request } = this.#start
    return { run, request, opened: (this.progress.opening as Opening).opened }
  }
}
