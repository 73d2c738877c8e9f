import { mkdir, realpath } from 'node:fs/promises'
import { homedir } from 'node:os'
import { join, resolve } from 'node:path'

type Area =
  | 'engines'
  | 'providers'
  | 'host'
  | 'applied'
  | 'work'
  | 'rescued'
  | 'executor'
  | 'states'
  | 'runs'
  | 'worker'

/** tfleet's own folder, or a part of it, which need not exist yet. */
export function homePath(area: Area | '' = ''): string {
  return resolve(process.env.TFLEET_HOME || join(homedir(), '.tfleet'), area)
}

/** The same, created if needed and private to the user. */
export async function makeHomePath(area: Area): Promise<string> {
  await mkdir(homePath(area), { recursive: true, mode: 0o700 })
  return realpath(homePath(area))
}
