import { TfleetError, toFailure } from '../errors.ts'
import { Secrets } from '../review/secrets.ts'
import { applySavedPlan } from './apply.ts'
import type { Context, Deployment, Lifecycle, Outputs, Planned } from './deployment.ts'
import { init, isInitialised } from './init.ts'
import { readOutputs } from './outputs.ts'
import { type PlanArtifact, savePlan, validate } from './plan.ts'
import { prepare, restoreLockFile } from './prepare.ts'
import type { Session } from './session.ts'
import { inspectState } from './state.ts'
import { openWorkFolder, type WorkFolder } from './work-folder.ts'

/** A Terraform or OpenTofu deployment, from its work folder to its outputs. */
export class TerraformLifecycle implements Lifecycle<PlanArtifact> {
  readonly #deployment: Deployment
  readonly #context: Context
  readonly #secrets: Secrets
  #folder: WorkFolder | undefined
  #session: Session | undefined

  constructor(deployment: Deployment, context: Context) {
    this.#deployment = deployment
    this.#context = context
    this.#secrets = new Secrets(context.showSensitive)
  }

  plan(): Promise<Planned<PlanArtifact>> {
    return this.#masked(async () => {
      const session = await this.#prepare('change')
      const backend = await init(session)
      const [state] = await both(inspectState(session, backend), validate(session))
      return savePlan(session, state)
    })
  }

  apply(artifact: PlanArtifact): Promise<Outputs> {
    return this.#masked(async () => {
      this.#secrets.learn(artifact.secrets)
      let session = this.#session
      if (!session) {
        session = await this.#prepare('change')
        await restoreLockFile(session, artifact.lockFile)
        await inspectState(session, await init(session))
      }
      return applySavedPlan(session, artifact)
    })
  }

  outputs(reveal: boolean): Promise<Outputs> {
    return this.#masked(async () => {
      const session = await this.#prepare('read')
      if (!(await isInitialised(session))) await inspectState(session, await init(session))
      return readOutputs(session, reveal)
    })
  }

  async close(): Promise<void> {
    await this.#folder?.close()
  }

  async #prepare(purpose: 'change' | 'read'): Promise<Session> {
    this.#folder = await openWorkFolder(this.#deployment, this.#context.stop.drain)
    const parts = { deployment: this.#deployment, context: this.#context, secrets: this.#secrets }
    this.#session = await prepare({ ...parts, folder: this.#folder }, purpose)
    return this.#session
  }

  /** Every error leaves through here, when all that can be known about secrets is known. */
  async #masked<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work()
    } catch (error) {
      const failure = toFailure(error)
      const diagnostics = [...(this.#session?.warnings.take() ?? []), ...failure.diagnostics]
      const masked = this.#secrets.failure({ ...failure, diagnostics })
      throw new TfleetError(masked.code, masked.message, masked)
    }
  }
}

/** Like `Promise.all`, but neither is left running when the other fails. */
async function both<A, B>(a: Promise<A>, b: Promise<B>): Promise<[A, B]> {
  await Promise.allSettled([a, b])
  return [await a, await b]
}
