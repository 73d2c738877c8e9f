import { randomUUID } from 'node:crypto'
import { mkdir, readdir, readFile, rename, rm, rmdir, stat, writeFile } from 'node:fs/promises'
import { dirname, join, relative } from 'node:path'
import { readHistory, writeHistory } from '../deployment/history.ts'
import { rescueState } from '../deployment/recovery.ts'
import type { EngineName } from '../engine/engine.ts'
import { badInput, messageOf } from '../errors.ts'
import { ifPresent, PRIVATE_FOLDER } from '../files.ts'
import { makeHomePath } from '../home.ts'
import { type Lock, tryFileLock, waitForLock } from '../lock.ts'
import type { Host } from '../run/host.ts'
import { clone, type Revision, trackedIn } from '../source/git.ts'
import { filesEndingIn } from './files.ts'
import type { Setup } from './job.ts'

/** A workspace whose turn has come: its job folder, and the place of its state. */
export class Workspace {
  readonly folder: string
  readonly statePath: string
  /** Engines inherit it, so that the next job waits for one that has outlived its own. */
  readonly lock: Lock
  readonly #host: Host

  private constructor(folder: string, statePath: string, lock: Lock, host: Host) {
    this.folder = folder
    this.statePath = statePath
    this.lock = lock
    this.#host = host
  }

  static async take(
    { organization, workspace }: Pick<Setup, 'organization' | 'workspace'>,
    host: Host,
  ): Promise<Workspace> {
    const own = join(await makeHomePath('states'), organization, workspace)
    let told = false
    const lock = await waitForLock(() => tryFileLock(join(own, 'lock')), {
      signal: host.stop.drain,
      timeoutMs(heldBy) {
        if (!told)
          host.warn([
            { severity: 'warning', summary: `Waiting for the job that has this workspace (${heldBy})` },
          ])
        told = true
        return Infinity
      },
      refuse: Error,
    })
    const folder = join(await makeHomePath('executor'), organization, workspace)
    return new Workspace(folder, join(own, 'terraform.tfstate'), lock, host)
  }

  async checkOut({ remote, folder }: Setup, revision: Revision): Promise<Required<Revision>> {
    await this.#clear()
    await mkdir(this.folder, PRIVATE_FOLDER)
    const origin = join(this.folder, '.originRepository')
    const found = await clone(remote, revision, origin, this.#host.stop.drain)
    for (const name of await readdir(origin)) await rename(join(origin, name), join(this.folder, name))
    await rmdir(origin)
    await writeFile(join(this.folder, 'commitHash.info'), found.commit)
    if (!(await ifPresent(stat(join(this.folder, folder))))?.isDirectory())
      throw badInput({ file: '--folder' }, `the repository has no folder ${folder} at ${found.commit}.`)
    return found
  }

  /** The engine of its last apply, which a fresh clone does not remember. */
  async lastEngine(): Promise<EngineName | undefined> {
    return (await readHistory(dirname(this.statePath)))?.engine
  }

  noteEngine(engine: EngineName): Promise<void> {
    return writeHistory(dirname(this.statePath), { engine })
  }

  /** A job that waits for approval takes its files aside, so that it holds up no other. */
  putAside(path: string): Promise<void> {
    return rename(this.folder, path)
  }

  async takeBack(path: string): Promise<void> {
    await this.#clear()
    await mkdir(dirname(this.folder), PRIVATE_FOLDER)
    await rename(path, this.folder)
  }

  async close(): Promise<void> {
    try {
      await this.#clear()
      // It stays if another of its workspaces is at work.
      await rmdir(dirname(this.folder)).catch(() => {})
    } finally {
      await this.lock.release()
    }
  }

  /** Deletes what this job or a dead one has left, but never a state. */
  async #clear(): Promise<void> {
    if (!(await ifPresent(stat(this.folder)))) return
    const warn = (summary: string, detail: string) =>
      this.#host.warn([{ severity: 'warning', summary, detail }])
    const tracked = await trackedIn(this.folder)
    for (const file of (await filesEndingIn('.tfstate', this.folder)).filter((each) => !tracked.has(each))) {
      const text = await ifPresent(readFile(file, 'utf8'))
      if (text)
        await warn(
          `The job folder is deleted, so ${relative(this.folder, file)} has been moved`,
          `It is now at ${(await rescueState(text)).file}`,
        )
    }
    const doomed = `${this.folder}.${randomUUID()}`
    await rename(this.folder, doomed)
    await rm(doomed, { recursive: true, force: true }).catch((error) =>
      warn(`${doomed} could not be deleted`, messageOf(error)),
    )
  }
}
