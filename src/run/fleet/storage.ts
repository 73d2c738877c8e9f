import { statSync } from 'node:fs'
import { basename, resolve } from 'node:path'
import { badInput, messageOf } from '../../errors.ts'
import type { RecipeBackend, StateAddress } from '../../fleet/fleet.ts'
import { fill, type Template } from '../../fleet/template.ts'
import { folderStore } from '../../ledger/folder-store.ts'
import { Ledger } from '../../ledger/ledger.ts'
import type { LedgerRecord } from '../../ledger/record.ts'
import type { Store } from '../../ledger/store.ts'
import { type JsonObject, mapValues, parseJson, stringifyJson } from '../../values/json.ts'
import { memoize } from '../../values/memoize.ts'
import type { LoadedFleet } from './load.ts'

export const ABSENT = 'absent'

export interface Listed {
  state: StateAddress
  backend: RecipeBackend
}

/** All that tfleet reaches without an engine: the ledger, and lists of states. */
export class Storage {
  readonly #fleet: LoadedFleet
  readonly #opened: { close(): void }[] = []
  readonly #bucket = memoize(async (settings) => {
    const bucket = await (await import('../../ledger/s3.ts')).Bucket.open(parseJson(settings))
    this.#opened.push(bucket)
    return bucket
  })

  constructor(fleet: LoadedFleet) {
    this.#fleet = fleet
  }

  async store(): Promise<Store> {
    const { ledger } = this.#fleet
    if (ledger.type === 'folder') return folderStore(ledger.path)
    return (await this.#bucket(stringifyJson(this.#fill(ledger.settings)))).storeAt(ledger.prefix)
  }

  async readLedger(): Promise<Ledger<LedgerRecord>> {
    return Ledger.read(await this.store(), { name: this.#fleet.name, file: basename(this.#fleet.file) })
  }

  /** The version of each state that can be listed, by its key. If listing fails, the error stands in its place. */
  async versionsOf(states: Listed[]): Promise<Map<string, string | Error>> {
    const versions = new Map<string, string | Error>()
    const buckets = new Map<string, Map<string, string>>()
    for (const { state, backend } of states) {
      const { listing } = state
      try {
        if (listing?.type === 'file') {
          const stats = statSync(resolve(this.#fleet.folder, listing.path), { throwIfNoEntry: false })
          versions.set(state.key, stats?.size ? `${stats.size}:${stats.mtimeMs}` : ABSENT)
        } else if (listing) {
          const { key: _, ...connection } = { ...listing.declared, ...this.#fill(backend.settings) }
          const settings = stringifyJson(connection)
          buckets.set(settings, (buckets.get(settings) ?? new Map()).set(state.key, listing.key))
        }
      } catch (error) {
        versions.set(state.key, new Error(messageOf(error)))
      }
    }
    for (const [settings, keys] of buckets) {
      const found = await this.#bucket(settings)
        .then((bucket) => bucket.versionsOf([...keys.values()]))
        .catch((error) => new Error(error.code ?? error.name))
      for (const [key, object] of keys)
        versions.set(key, found instanceof Error ? found : (found.get(object) ?? ABSENT))
    }
    return versions
  }

  close(): void {
    for (const bucket of this.#opened) bucket.close()
  }

  #fill(settings: Record<string, Template>): JsonObject {
    return mapValues(settings, (template) => {
      return fill(template, (reference) => {
        const name = 'name' in reference ? reference.name : ''
        const value = this.#fleet.variables[name]
        if (value === undefined)
          throw badInput(
            this.#fleet.variablePlaces.get(`${reference.type}.${name}`) ?? this.#fleet,
            `${name} is not set.`,
          )
        return { value }
      }).value
    })
  }
}
