import type { Applied, Deferred, Deployment, Outputs, Planned } from '../deployment/deployment.ts'
import type { Diagnostic, TfleetError } from '../errors.ts'
import type { Retry } from '../fleet/fleet.ts'
import type { Dependent } from '../fleet/order.ts'
import type { Review } from '../review/review.ts'

/** What to plan for a node, or why there is no need to. */
export type Preparation =
  { deployment: Deployment } | Deferred | { status: 'unchecked' | 'unchanged'; outputs: Outputs }

export interface Verdict {
  warnings: Diagnostic[]
  /** Each with the id of the deployment that it is about. */
  refusals: Map<string, TfleetError>
}

/**
 * What a run works on. Folders, a module and a fleet each describe one, and one `Run` runs them all.
 * The optional parts are for a graph that remembers and has rules.
 */
export interface Graph {
  planOrder: (Dependent & { retry?: Retry })[]
  /** The same deployments, and perhaps other nodes that only hold some of them back. */
  applyOrder: Dependent[]
  /** Called when the node's upstreams are planned, and again before each later plan. */
  prepare(id: string): Promise<Preparation>
  /** May refuse the plan, or add to its review. */
  planned?(id: string, planned: Planned<unknown> | Deferred): Promise<void>
  /** `whole` is false for a single plan that was made after the approval. */
  judge?(reviews: Review[], whole: boolean): Verdict
  /** The run is approved, or has nothing to approve. */
  begin?(): Promise<void>
  applying?(id: string): Promise<void>
  ended?(id: string, ending: Applied | 'unchanged' | TfleetError): Promise<void>
  close?(): Promise<void>
}

/** Deployments that have nothing to do with each other. */
export function independent(deployments: Deployment[]): Graph {
  const byId = new Map(deployments.map((deployment) => [deployment.id, deployment]))
  const order = deployments.map(({ id }) => ({ id, needs: [] }))
  return {
    planOrder: order,
    applyOrder: order,
    prepare: async (id) => ({ deployment: byId.get(id) as Deployment }),
  }
}
