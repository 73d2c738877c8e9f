/**
 * All that passes through Temporal: numbers, and digests of documents in the store. A run can wait
 * through an upgrade, so these names and values stay as they are.
 */
import type { Decision } from '../run/history/record.ts'

export const WORKFLOW = 'tfleetRun'
export const PROGRESS_QUERY = 'progress'
export const ANSWER_SIGNAL = 'answer'

/** Every worker takes the workflow, and the activities that are about a whole run. */
export const CONTROL_QUEUE = 'tfleet-control'
export const DEFAULT_QUEUE = 'tfleet'

/** Temporal allows a workflow 2,000 pending activities. */
export const MAX_JOBS = 1000
export const DEFAULT_JOBS = 500

/** Temporal warns at 10,240 events, and ends a workflow at 51,200. Each activity that still runs adds up to six. */
export const LONG_HISTORY = 7000

export type Digest = string

/** Where a deployment stands. The store has the rest. */
export const Mark = {
  unplanned: 0,
  /** It has something to apply. */
  pending: 1,
  done: 2,
  failed: 3,
  skipped: 4,
  /** Its activity gave no result. */
  lost: 5,
  /** Its later plan was not approved. */
  declined: 6,
} as const
export type Mark = (typeof Mark)[keyof typeof Mark]

export interface RunRef {
  run: string
  request: Digest
}

export interface OpenedRef extends RunRef {
  opened: Digest
}

export interface Start extends RunRef {
  mayApply: boolean
  jobs: number
  /** After this many events, the run goes on in a new execution. */
  longHistory: number
  /** Who passed `--auto-approve`. */
  approvedBy?: string
  /** From the execution before, whose history had grown long. */
  progress?: Progress
}

export interface Opening {
  opened: Digest
  listing: Digest
  shape: Digest
  pages: number
}

/** The graph, by the numbers of its deployments. Numbers past those are the gates between waves. */
export interface Shape {
  queues: string[]
  queueOf: number[]
  planNeeds: number[][]
  applyNeeds: number[][]
}

export interface Reviewed {
  review: Digest
  /** Those that a guard has refused. */
  failed: number[]
  next: 'ask' | 'apply' | 'end'
}

/** With a `node`, it is about a later plan of that one deployment. */
export interface Question {
  review: Digest
  node?: number
  approved?: boolean
}

export interface Answer {
  review: Digest
  approved: boolean
  by: string
}

/** An activity about the whole run has stopped it. */
export interface Refusal {
  failure: Digest
}

export interface Progress {
  phase: 'opening' | 'planning' | 'reviewing' | 'approving' | 'applying' | 'finishing' | 'ended'
  opening?: Opening
  marks: Mark[]
  /** How many steps of each deployment have ended. Step 0 is its plan, and each later one an apply. */
  steps: number[]
  review?: Digest
  began?: boolean
  /** Those that are open, or whose answer has not been acted on yet. */
  questions: Question[]
  decisions: Decision[]
  declined?: boolean
  cancelled?: boolean
  failure?: Digest
  /** An activity about the whole run gave no result. */
  gaveUp?: boolean
  /** Why the run's lock or its private documents may have been left behind. */
  untidy?: Digest
  /** What Temporal said about the last activity that gave no result. */
  fault?: string
}

export interface ApplyStep {
  node: number
  step: number
  review: Digest
  /** A later plan that has been approved, in place of the one in the review. */
  plan?: Digest
}

export interface StepEnd {
  mark: Mark
  /** A later plan that needs an approval of its own. */
  question?: Digest
}

export interface Activities {
  open(ref: RunRef): Promise<Opening | Refusal>
  page(ref: RunRef, shape: Digest, page: number): Promise<string>
  plan(ref: OpenedRef, node: number): Promise<StepEnd>
  review(ref: OpenedRef, marks: Mark[]): Promise<Reviewed | Refusal>
  begin(ref: OpenedRef, review: Digest): Promise<Partial<Refusal>>
  apply(ref: OpenedRef, step: ApplyStep): Promise<StepEnd>
  /** For an apply that gave no result. Says whether it had not begun, and sees to it that it never will. */
  forfeit(ref: RunRef, step: string): Promise<boolean>
  finish(ref: RunRef): Promise<Partial<Refusal>>
}

/** The id of a step's activity, and its name in the store. */
export function stepName(node: number, step: number): string {
  return `${node}.${step}`
}
