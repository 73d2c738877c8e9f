import { lstat, mkdir, readFile, rm, rmdir, symlink, writeFile } from 'node:fs/promises'
import { dirname, join, relative, resolve } from 'node:path'
import { ifPresent } from '../files.ts'
import type { Snapshot, SnapshotEntry } from './snapshot.ts'

/** A snapshot, and the folder that it is copied to. */
export interface Copy {
  snapshot: Snapshot
  root: string
  /** The fleet's folder, where the states that the snapshot points to really are. */
  origin: string
}

/** Where the fleet's own folder is in the copy. It is deeper only if the module reaches above that. */
function anchorOf({ snapshot, root }: Copy): string {
  const climbs = snapshot.entries.reduce(
    (most, { path }) => Math.max(most, path.match(/^(\.\.(\/|$))*/)?.[0].match(/\.\./g)?.length ?? 0),
    0,
  )
  return join(root, ...Array<string>(climbs).fill('_'))
}

export function copiedFolder(copy: Copy): string {
  return join(anchorOf(copy), copy.snapshot.main)
}

/** The list of what was copied. */
export function recordOf({ root }: Copy): string {
  return `${root}.copied`
}

/**
 * Makes the copy match the snapshot. What an earlier copy brought and the source has since lost is
 * removed. What the engine or an apply wrote here is left: it may be a managed file, or a state.
 */
export async function updateCopy(copy: Copy): Promise<void> {
  const { snapshot, root, origin } = copy
  const anchor = anchorOf(copy)
  const record = recordOf(copy)
  const wanted = new Map(withoutLinked(snapshot.entries).map((entry) => [join(anchor, entry.path), entry]))
  const before = ((await ifPresent(readFile(record, 'utf8'))) ?? '').split('\0').filter(Boolean)

  for (const path of before
    .map((name) => join(root, name))
    .sort()
    .reverse()) {
    const isFolder = (await ifPresent(lstat(path)))?.isDirectory()
    if (isFolder === false) await rm(path)
    // A folder stays if something else is in it.
    else if (isFolder && wanted.get(path)?.type !== 'folder') await rmdir(path).catch(() => {})
  }
  // Written first, so that a crash leaves no copied file unlisted.
  await writeFile(record, [...wanted.keys()].map((path) => relative(root, path)).join('\0'))
  for (const [path, entry] of wanted) await place(path, entry, origin)
}

/** What is below a link is there already, and to write or remove it would change the original. */
function withoutLinked(entries: SnapshotEntry[]): SnapshotEntry[] {
  const links = new Set(
    entries.filter(({ type }) => type === 'link' || type === 'state').map(({ path }) => path),
  )
  const isBelowLink = (path: string): boolean =>
    path.includes('/') && (links.has(dirname(path)) || isBelowLink(dirname(path)))
  return entries.filter(({ path }) => !isBelowLink(path))
}

async function place(path: string, entry: SnapshotEntry, origin: string): Promise<void> {
  await mkdir(entry.type === 'folder' ? path : dirname(path), { recursive: true })
  if (entry.type === 'folder') return
  await rm(path, { force: true })
  if (entry.type !== 'file')
    return symlink(entry.type === 'link' ? entry.target : resolve(origin, entry.path), path)
  return writeFile(path, entry.content ?? '', { encoding: 'base64', mode: entry.executable ? 0o777 : 0o666 })
}

/** The user's own file that a path in the copy stands for. */
export function originalOf(copy: Copy, path: string): string | undefined {
  return path.startsWith(`${copy.root}/`) ? resolve(copy.origin, relative(anchorOf(copy), path)) : undefined
}
