import { basename } from 'node:path'
import { Ground } from './ground.ts'
import type { Installed } from './installed.ts'
import { type Shared, Stand } from './stand.ts'

/** Where a deployment's providers run: in its folder, with its environment. */
export interface Setting {
  cwd: string
  env: NodeJS.ProcessEnv
}

/** The hosted providers of one deployment, for as long as it plans or applies. */
export class Service {
  /** The value of `TF_REATTACH_PROVIDERS`. */
  readonly reattach: Promise<string>
  readonly #ground = Ground.enter()
  readonly #stands: Stand[]

  constructor(providers: Installed[], { cwd, env }: Setting, shared: Shared) {
    this.#stands = providers.map(
      ({ executable, address }) =>
        new Stand({ executable, cwd, env: tuned(env, address) }, this.#ground, shared),
    )
    const entries = providers.map(async (provider, index) => [
      provider.address,
      await this.#stands[index]?.open(provider),
    ])
    this.reattach = Promise.allSettled(entries).then(async () =>
      JSON.stringify(Object.fromEntries(await Promise.all(entries))),
    )
  }

  /** Before a command that needs the providers themselves. */
  prepare(types: Set<string> | undefined, processes: 'none' | 'own' | 'kept'): void {
    for (const stand of this.#stands) {
      stand.types = types
      stand.keepsProcesses = processes === 'kept'
      if (processes !== 'none') stand.warmUp()
    }
  }

  async close(): Promise<void> {
    await this.reattach.catch(() => {})
    await Promise.all(this.#stands.map((stand) => stand.close()))
    await this.#ground.leave()
  }
}

/** A provider writes every log line for the engine to drop, and collects garbage all through its start. */
function tuned(env: NodeJS.ProcessEnv, address: string): NodeJS.ProcessEnv {
  const name = basename(address).toUpperCase().replaceAll('-', '_')
  return { GOGC: '400', TF_LOG_SDK: 'off', [`TF_LOG_PROVIDER_${name}`]: 'off', ...env }
}
