import { createHash, randomUUID } from 'node:crypto'
import { mkdir, readdir, realpath, rename, rm, stat } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import { ifPresent, PRIVATE_FOLDER } from '../files.ts'
import { makeHomePath } from '../home.ts'
import { declarationsIn } from '../source/module.ts'
import { withoutCredentials } from '../values/credentials.ts'
import { parseDuration } from '../values/duration.ts'
import { namesPlace } from './backend.ts'
import type { Deployment, Wrapped } from './deployment.ts'
import { acquireLock } from './lock.ts'

/** Where the engine runs. It belongs to one run at a time, from plan to the end of apply. */
export interface WorkFolder {
  path: string
  /** The engine's own folder, usually `.terraform`. */
  dataDir: string
  /** Private, for inputs and plans. Empty at the start and removed at the end. */
  scratch: string
  temporary: boolean
  lockFd: number
  close(): Promise<void>
}

export function dataDirOf(folder: string): string {
  return resolve(folder, process.env.TF_DATA_DIR || '.terraform')
}

export async function openWorkFolder(deployment: Deployment, signal: AbortSignal): Promise<WorkFolder> {
  const { configuration, lockTimeout = '0' } = deployment
  const temporary = configuration.type === 'wrapped' && !configuration.workFolder
  const path =
    configuration.type === 'inPlace' ? configuration.folder : await makeFolder(configuration, deployment)
  const dataDir = configuration.type === 'inPlace' ? dataDirOf(path) : join(path, '.terraform')
  const scratch = join(dataDir, 'tfleet-run')

  const timeout = parseDuration(lockTimeout, { file: '--lock-timeout' })
  const lock = await acquireLock(join(dataDir, 'tfleet.lock'), timeout, signal)
  const remove = (folder: string) => rm(folder, { recursive: true, force: true })
  const close = async () => {
    try {
      await remove(scratch)
      if (temporary && !(await holdsState(path))) {
        // The lock file is inside. Moved away first, the folder is never half gone when the next run gets in.
        const doomed = `${path}.${randomUUID()}`
        await rename(path, doomed)
        await remove(doomed)
      }
    } finally {
      await lock.release()
    }
  }
  try {
    await remove(scratch)
    await mkdir(scratch, PRIVATE_FOLDER)
  } catch (error) {
    await lock.release()
    throw error
  }
  return { path, dataDir, scratch, temporary, lockFd: lock.fd, close }
}

async function makeFolder(configuration: Wrapped, deployment: Deployment): Promise<string> {
  const path =
    configuration.workFolder ??
    join(await makeHomePath('work'), await temporaryName(configuration, deployment))
  await mkdir(path, PRIVATE_FOLDER)
  return realpath(path)
}

/**
 * One state always gets the same path: `abspath` and `path.cwd` end up in resources, two runs on
 * it meet at one lock, and the next run finds a state that the last one could not save.
 */
async function temporaryName(
  { backendType, extras }: Wrapped,
  { backendSettings }: Deployment,
): Promise<string> {
  const written = (await declarationsIn(extras)).backend
  const type = backendType ?? written?.type
  if (!type) return randomUUID()
  const settings = [...(written?.settings ?? []), ...backendSettings]
    .filter(({ name }) => namesPlace(name))
    .map(({ name, expression }) => `${name}=${withoutCredentials(expression)}`)
  return createHash('sha256')
    .update([type, ...settings.sort()].join('\n'))
    .digest('hex')
    .slice(0, 24)
}

async function holdsState(folder: string): Promise<boolean> {
  for (const name of await readdir(folder)) {
    if (name.includes('.tfstate') && (await ifPresent(stat(join(folder, name))))?.size) return true
  }
  return false
}
