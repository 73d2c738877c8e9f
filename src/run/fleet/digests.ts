import { createHash, scrypt } from 'node:crypto'
import { promisify } from 'node:util'
import type { Member, Recipe } from '../../fleet/fleet.ts'
import { type Reference, referencesIn, type Template } from '../../fleet/template.ts'
import type { Digests } from '../../ledger/record.ts'
import { takeSnapshot } from '../../source/snapshot.ts'
import { memoize } from '../../values/memoize.ts'
import type { LoadedFleet } from './load.ts'

export function referencesOf({ inputs, providers, backend, environment }: Recipe): Reference[] {
  const templates: Template[] = [
    ...inputs.flatMap((input) => ('value' in input ? input.value : [])),
    ...providers.map(({ settings }) => settings),
    ...Object.values(backend.settings),
    ...Object.values(environment),
  ]
  return templates.flatMap((template) => ('json' in template ? [] : [...referencesIn(template)]))
}

/** Sums up all that a deployment reads, so that a change is noticed without an engine. */
export class Digester {
  readonly #fleet: LoadedFleet
  readonly #slow: (secret: string) => Promise<string>

  /** The files of a local module. Their content is read only for a module that is planned. */
  readonly snapshotOf = memoize((folder) =>
    takeSnapshot(folder, { ...this.#snapshotOptions(), withContent: true }),
  )
  readonly #digestOf = memoize(
    (folder) => takeSnapshot(folder, { ...this.#snapshotOptions(), withContent: false }).digest,
  )

  constructor(fleet: LoadedFleet, salt: string) {
    this.#fleet = fleet
    // A plain hash of a short secret falls in seconds.
    this.#slow = memoize(async (secret) =>
      ((await promisify(scrypt)(secret, salt, 16)) as Buffer).toString('hex'),
    )
  }

  /** An upstream counts by its state's stamp, which changes with any output, sensitive or not. */
  async digestsOf({ recipe, module }: Member, stampOf: (id: string) => string | undefined): Promise<Digests> {
    const variables =
      module.type === 'local' ? this.#fleet.outlines.get(module.folder)?.declarations.variables : undefined
    const inputs = recipe.inputs
      .filter(({ name }) => !variables?.get(name)?.ephemeral)
      .map((input) => ({ ...input, place: undefined }))
    const fromOutside = [
      ...referencesOf({ ...recipe, inputs }).flatMap((reference) =>
        isVariable(reference) ? (process.env[reference.name] ?? '') : [],
      ),
      ...inputs.filter(({ given }) => given).map((input) => JSON.stringify(input)),
    ]
    const { providers, backend, workspace, engine, environment, wrapped, needs } = recipe
    return {
      source: module.type === 'local' ? this.#digestOf(module.folder) : hash(module),
      inputs: hash(inputs.map((input) => (input.given ? input.name : input)).sort(byName)),
      settings: hash([providers, backend, workspace, engine, environment, wrapped]),
      environment: hash(await Promise.all(fromOutside.map(this.#slow))),
      upstreams: hash(needs.map((id) => [id, stampOf(id)])),
    }
  }

  #snapshotOptions() {
    const { folder, ledger } = this.#fleet
    return { anchor: folder, ignore: ledger.type === 'folder' ? [ledger.path] : [] }
  }
}

export function isVariable(reference: Reference): reference is Reference & { type: 'env' | 'secret' } {
  return reference.type === 'env' || reference.type === 'secret'
}

function byName(a: string | { name: string }, b: string | { name: string }): number {
  return (typeof a === 'string' ? a : a.name) < (typeof b === 'string' ? b : b.name) ? -1 : 1
}

function hash(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 32)
}
