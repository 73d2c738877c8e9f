export type { Outputs, Step } from './deployment/deployment.ts'
export type { Engine } from './engine/engine.ts'
export { type InstallOptions, installEngine } from './engine/install.ts'
export { type Diagnostic, type ErrorCode, type Failure, TfleetError } from './errors.ts'
export type { Action, Change, Diff, Review } from './review/review.ts'
export type { Output } from './review/secrets.ts'
export { apply, destroy, outputs, plan } from './run/commands.ts'
export { type DeploymentStatus, initFleet, status, unlock } from './run/fleet-api.ts'
export type {
  ApplyOptions,
  DeploymentResult,
  OutputsOptions,
  PlanOptions,
  RunEvent,
  RunOptions,
  RunResult,
  Status,
} from './run/options.ts'
export type { FleetRequest, FoldersRequest, Request, Setting, SourceRequest } from './run/request.ts'
export type { SavedRunRequest } from './run/saved-run.ts'
export type { Json } from './values/json.ts'
