import { createHash } from 'node:crypto'
import { lstatSync, readdirSync, readFileSync, readlinkSync, realpathSync } from 'node:fs'
import { dirname, join, relative, resolve, sep } from 'node:path'
import { badInput } from '../errors.ts'

const MAX_FILES = 100_000
const MAX_BYTES = 256 * 1024 * 1024

/** Every file that a module can read, as plain data. Paths are relative to the fleet's folder. */
export interface Snapshot {
  digest: string
  /** The module's own folder. */
  main: string
  entries: SnapshotEntry[]
}

export type SnapshotEntry = { path: string } & (
  | { type: 'folder' }
  /** `content` is base64. It is left out when only the digest is wanted. */
  | { type: 'file'; executable: boolean; hash: string; content?: string }
  | { type: 'link'; target: string }
  /** Another deployment's state, which is read where it lies and never from a copy. */
  | { type: 'state' }
)

export interface SnapshotOptions {
  /** What paths are relative to. */
  anchor: string
  withContent: boolean
  /** Folders to leave out, such as the ledger's. */
  ignore?: string[]
}

const WORKING_FILES =
  /^(\.git|\.terraform|\.tfleet|\.terragrunt-cache|\.DS_Store|terraform\.tfstate\.d)$|\.tfstate(\.\d+)?(\.backup|\.lock\.info)?$/
const CONFIGURATION = /\.(tf|tofu)(\.json)?$/

/** A path that climbs out of a folder, up to where it stops being constant. */
const CLIMBING_PATH = /(?<![\w.-])\.\.(?:\/[^\s"'$%*?{}(),;:<>|&\\]*|(?=["']))/g
const CLIMBING_STRING = /"(?:\$\{path\.\w+\}\/|\.\/)?(\.\.\/[^"$%*?{}\\]*)/g

/**
 * Takes a module's folder, whatever its links point to, and whatever its configuration reaches with
 * `../`: local modules, templates, scripts. Synchronous, as that is several times faster for many small files.
 */
export function takeSnapshot(
  folder: string,
  { anchor, withContent, ignore = [] }: SnapshotOptions,
): Snapshot {
  const entries = new Map<string, SnapshotEntry>()
  let bytes = 0

  function add(path: string): void {
    const stats = entries.has(path) || ignore.includes(path) ? undefined : lstatIfReachable(path)
    if (!stats) return
    const entry = { path: relative(anchor, path) }
    bytes += stats.isFile() ? stats.size : 0
    if (bytes > MAX_BYTES || entries.size >= MAX_FILES) {
      throw badInput(
        { file: folder },
        `with ${path}, the module is over the limit of 256 MiB or ${MAX_FILES} files.`,
      )
    }
    if (stats.isSymbolicLink()) {
      const target = readlinkSync(path)
      entries.set(path, { ...entry, type: 'link', target })
      reach(resolve(dirname(path), target))
      if (CONFIGURATION.test(path)) followPathsIn(path)
    } else if (stats.isDirectory()) {
      entries.set(path, { ...entry, type: 'folder' })
      for (const name of readdirSync(path)) {
        if (!WORKING_FILES.test(name)) add(join(path, name))
        else if (name.endsWith('.tfstate') && path !== folder) reach(join(path, name))
      }
    } else if (stats.isFile()) {
      const content = readFileSync(path)
      const hash = createHash('sha256').update(content).digest('hex')
      const executable = (stats.mode & 0o111) !== 0
      entries.set(path, {
        ...entry,
        type: 'file',
        executable,
        hash,
        content: withContent ? content.toString('base64') : undefined,
      })
      if (CONFIGURATION.test(path)) followPathsIn(path)
    }
  }

  /** Adds what a path names, with any link that is on the way to it. */
  function reach(path: string): void {
    const parts = relative(anchor, path).split(sep)
    if (parts.some((part) => /^(\.tfleet|terraform\.tfstate\.d)$|\.tfstate$/.test(part))) {
      entries.set(path, { path: relative(anchor, path), type: 'state' })
      return
    }
    // All that is above the fleet's folder would be a whole home folder, or a whole disk.
    if (anchor.startsWith(join(path, sep)) && path !== anchor) return
    const way = parts.map((_, index) => resolve(anchor, ...parts.slice(0, index + 1)))
    const link = way.slice(0, -1).find((step) => lstatIfReachable(step)?.isSymbolicLink())
    if (link) {
      entries.set(link, { path: relative(anchor, link), type: 'link', target: readlinkSync(link) })
      if (lstatIfReachable(path)) reach(join(realpathSync(link), relative(link, path)))
    } else add(path)
  }

  function followPathsIn(file: string): void {
    const text = readIfReachable(file).replace(/^\s*(#|\/\/|description\s*=).*$/gm, '')
    const paths = [
      ...(text.match(CLIMBING_PATH) ?? []),
      ...[...text.matchAll(CLIMBING_STRING)].map((match) => match[1] ?? ''),
    ]
    // A path in a child module may start from the root, since that is where the engine runs.
    for (const path of new Set(paths))
      for (const from of new Set([dirname(file), folder])) reachPrefix(from, path, text)
  }

  /** Where a path goes on with a variable or a wildcard, all of the folder that it has got to counts. */
  function reachPrefix(from: string, path: string, text: string): void {
    const goesOn = ['$', '%', '*', '?', '{'].some((character) => text.includes(path + character))
    reach(resolve(from, goesOn ? path.slice(0, path.lastIndexOf('/') + 1) : path))
  }

  add(folder)
  const sorted = [...entries.values()].sort((a, b) => (a.path < b.path ? -1 : 1))
  const main = relative(anchor, folder)
  const digest = createHash('sha256')
  for (const entry of sorted) {
    if (entry.type !== 'state') digest.update(JSON.stringify({ ...entry, content: undefined }))
  }
  return { digest: digest.update(main).digest('hex'), main, entries: sorted }
}

function lstatIfReachable(path: string) {
  try {
    return lstatSync(path, { throwIfNoEntry: false })
  } catch {
    // Text that only looked like a path: too long, or leading through a file.
    return undefined
  }
}

function readIfReachable(file: string): string {
  try {
    return readFileSync(file, 'utf8')
  } catch {
    // A link that leads nowhere. The engine will say so.
    return ''
  }
}
