import type { Engine } from '../engine/engine.ts'
import type { Stop } from '../engine/stop.ts'
import type { Diagnostic, Place } from '../errors.ts'
import type { Attribute } from '../hcl/body.ts'
import type { Review } from '../review/review.ts'
import type { Output } from '../review/secrets.ts'
import type { ModuleSource } from '../source/address.ts'
import type { SourceFile } from '../source/module.ts'

/** One configuration with one set of inputs and one state. Plain data, with absolute paths. */
export interface Deployment {
  kind: 'terraform'
  id: string
  /** The ids of the deployments that must succeed first. */
  needs: string[]
  goal: 'apply' | 'destroy'
  engine: Engine
  /** False if nobody named the engine, in which case it must be the one that wrote the state. */
  engineNamed: boolean
  configuration: InPlace | Wrapped
  inputs: Input[]
  backendSettings: Attribute[]
  lockTimeout?: string
  planArguments: string[]
}

/** An existing root module, run where it is. */
export interface InPlace {
  type: 'inPlace'
  folder: string
}

/** Any module, called as `module.this` from a generated root. */
export interface Wrapped {
  type: 'wrapped'
  source: ModuleSource
  backendType?: string
  extras: SourceFile[]
  /** Without it, the work folder is temporary. */
  workFolder?: string
}

/** `text` is as typed after `--var NAME=`: the variable's type decides whether it is an expression. */
export type Input = { name: string; place: Place; sensitive?: boolean } & (
  | { expression: string }
  | { text: string }
)

export type Step = 'fetch' | 'init' | 'validate' | 'plan' | 'apply'

export type DeploymentEvent =
  | { type: 'step'; step: Step }
  /** `detail` is what only `--verbose` shows. */
  | { type: 'log'; level: 'info' | 'detail'; text: string }
  | { type: 'warning'; diagnostic: Diagnostic }

/** What the run lends to a deployment. */
export interface Context {
  /** Whether an apply may follow the plan. */
  mayApply: boolean
  showSensitive: boolean
  stop: Stop
  /** Takes masked events only. Never rejects. */
  notify(event: DeploymentEvent): Promise<void>
}

export type Outputs = Record<string, Output>

export type Planned<Artifact> = {
  review: Review
  /** Equal for two deployments only if they share a state. */
  stateKey: string
} & (
  | { status: 'unchanged'; outputs: Outputs }
  | {
      status: 'planned'
      /** Plain data, and all that passes from plan to apply. It holds secrets. */
      artifact: Artifact
      /** The inputs that must never be stored, and are given again to apply. */
      ephemeral: string[]
    }
)

/**
 * What a kind of deployment implements. `apply` must work on a new lifecycle in another process,
 * so whatever `plan` leaves in the object is a shortcut, never a need. Errors are already masked.
 */
export interface Lifecycle<Artifact> {
  plan(): Promise<Planned<Artifact>>
  apply(artifact: Artifact): Promise<Outputs>
  /** Reads the outputs of the last apply, unmasked if `reveal` is set. */
  outputs(reveal: boolean): Promise<Outputs>
  /** Frees the locks and removes what was temporary. */
  close(): Promise<void>
}
