import { scryptSync, hash as sha } from 'node:crypto'
import type { Member, Recipe } from '../../fleet/fleet.ts'
import { type Hook, templatesOf } from '../../fleet/hooks.ts'
import { type Reference, referencesIn } from '../../fleet/template.ts'
import type { Digests } from '../../ledger/record.ts'
import { type Snapshot, takeSnapshot } from '../../source/snapshot.ts'
import { memoize } from '../../values/memoize.ts'
import { factsAbout, type LoadedFleet } from './load.ts'

export function referencesOf({ inputs, providers, backend, environment, hooks }: Recipe): Reference[] {
  const found: Reference[] = []
  for (const input of inputs) if ('value' in input) referencesIn(input.value, found)
  for (const { settings } of providers) referencesIn(settings, found)
  for (const map of [backend.settings, environment]) referencesIn({ map }, found)
  if (hooks) referencesIn({ list: hooks.flatMap(templatesOf) }, found)
  return found
}

/** Sums up all that a deployment reads, so that a change is noticed without an engine. */
export class Digester {
  readonly #fleet: LoadedFleet
  readonly #slow: (secret: string) => string

  /** The files of a local module. Their content is read only for a module that is planned. */
  readonly snapshotOf = memoize((folder) => this.#take(folder, true))
  readonly #digestOf = memoize((folder) => this.#take(folder, false).digest)
  readonly #ephemeralIn = memoize((folder) => factsAbout(this.#fleet, folder).ephemeral)

  constructor(fleet: LoadedFleet, salt: string) {
    this.#fleet = fleet
    // A plain hash of a short secret falls in seconds.
    this.#slow = memoize((secret) => scryptSync(secret, salt, 16).toString('hex'))
  }

  /** An upstream counts by its state's stamp, which changes with any output, sensitive or not. */
  digestsOf({ recipe, module }: Member, stampOf: (id: string) => string | undefined): Digests {
    const ephemeral = module.type === 'local' ? this.#ephemeralIn(module.folder) : []
    const inputs = recipe.inputs
      .filter(({ name }) => !ephemeral.includes(name))
      .map((input) => ({ ...input, place: undefined }))
    const fromOutside = [
      ...referencesOf({ ...recipe, inputs })
        .filter(isVariable)
        .map(({ name }) => this.#fleet.variables[name] ?? ''),
      ...inputs.filter(({ given }) => given).map((input) => JSON.stringify(input)),
    ]
    const { providers, backend, workspace, engine, environment, wrapped, needs } = recipe
    return {
      source: module.type === 'local' ? this.#digestOf(module.folder) : hash(module),
      inputs: hash(inputs.map((input) => (input.given ? input.name : input)).sort(byName)),
      settings: hash([
        providers,
        backend,
        workspace,
        engine,
        environment,
        wrapped,
        withoutPlaces(recipe.hooks),
      ]),
      environment: hash(fromOutside.map(this.#slow)),
      upstreams: hash(needs.map((id) => [id, stampOf(id)])),
    }
  }

  #take(module: string, withContent: boolean): Snapshot {
    const { folder: anchor, ledger, saved } = this.#fleet
    return (
      saved?.get(module)?.snapshot ??
      takeSnapshot(module, { anchor, withContent, ignore: ledger.type === 'folder' ? [ledger.path] : [] })
    )
  }
}

/** A line that moves is no change. */
export function withoutPlaces(hooks: Hook[] | undefined): Hook[] | undefined {
  return hooks?.map(({ place: _, ...hook }) => hook)
}

export function isVariable(reference: Reference): reference is Reference & { type: 'env' | 'secret' } {
  return reference.type === 'env' || reference.type === 'secret'
}

function byName(a: string | { name: string }, b: string | { name: string }): number {
  return (typeof a === 'string' ? a : a.name) < (typeof b === 'string' ? b : b.name) ? -1 : 1
}

function hash(value: unknown): string {
  return Array.isArray(value) && value.length === 0 ? '' : sha('sha256', JSON.stringify(value), 'base64url')
}
