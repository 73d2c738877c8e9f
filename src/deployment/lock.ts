import { type FileHandle, mkdir, open, readFile, stat } from 'node:fs/promises'
import { hostname } from 'node:os'
import { dirname } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { tryLock, unlock } from 'fs-native-extensions'
import { TfleetError } from '../errors.ts'
import { ifPresent, PRIVATE_FILE } from '../files.ts'

const RETRY_MS = 200

/**
 * The operating system frees this lock when the last process that has `fd` ends. Engines inherit
 * it, so it outlives a killed tfleet for exactly as long as an engine is still at work.
 */
export interface Lock {
  fd: number
  release(): Promise<void>
}

export async function acquireLock(path: string, timeoutMs: number, signal: AbortSignal): Promise<Lock> {
  const deadline = Date.now() + timeoutMs
  while (!signal.aborted) {
    await mkdir(dirname(path), { recursive: true })
    const file = await ifPresent(open(path, 'a', PRIVATE_FILE.mode))
    if (!file) continue
    const locked = tryLock(file.fd)
    // The last holder may have removed the file between our opening it and our locking it.
    if (locked && (await file.stat()).ino === (await ifPresent(stat(path)))?.ino) return hold(file)
    await file.close()
    if (locked) continue
    if (Date.now() >= deadline) throw await busy(path)
    await setTimeout(RETRY_MS)
  }
  throw new TfleetError('INTERRUPTED', 'Stopped while waiting for another run.')
}

async function hold(file: FileHandle): Promise<Lock> {
  await file.truncate()
  await file.write(`process ${process.pid} on ${hostname()}, since ${new Date().toISOString()}`)
  return {
    fd: file.fd,
    async release() {
      unlock(file.fd)
      await file.close()
    },
  }
}

async function busy(path: string): Promise<TfleetError> {
  const holder = (await ifPresent(readFile(path, 'utf8'))) || 'just starting'
  return new TfleetError(
    'FOLDER_BUSY',
    `Another tfleet run is still running here and holds the lock (${holder}).`,
    {
      hint:
        'An apply goes on to its end even if its command was killed. Try again when it is done, or wait with ' +
        `--lock-timeout 10m. The lock is ${path}, and frees itself.`,
    },
  )
}
