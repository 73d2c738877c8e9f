import { createHash } from 'node:crypto'
import { mkdir, readdir, readFile, rm } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import writeAtomically from 'write-file-atomic'
import { ifPresent, PRIVATE_FILE, PRIVATE_FOLDER } from '../files.ts'
import type { Store } from './store.ts'

/** Its conditions are not atomic. They need not be: a writer holds the operating system's lock on the folder. */
export function folderStore(folder: string): Store {
  const versionOf = (bytes: Buffer) => createHash('sha1').update(bytes).digest('hex')
  const get: Store['get'] = async (key) => {
    const bytes = await ifPresent(readFile(join(folder, key)))
    return bytes && { bytes, version: versionOf(bytes) }
  }
  return {
    location: folder,
    get,
    async put(key, bytes, expected) {
      if (expected !== undefined && ((await get(key))?.version ?? null) !== expected) return 'conflict'
      await mkdir(dirname(join(folder, key)), PRIVATE_FOLDER)
      await writeAtomically(join(folder, key), bytes, PRIVATE_FILE)
      return versionOf(bytes)
    },
    list: async (inner) =>
      ((await ifPresent(readdir(join(folder, inner)))) ?? []).map((name) => `${inner}/${name}`),
    async delete(keys) {
      for (const key of keys) await rm(join(folder, key), { force: true })
    },
  }
}
