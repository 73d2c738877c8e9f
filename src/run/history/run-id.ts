import { randomBytes } from 'node:crypto'

/** A run on workers is known to many machines, so it can't have the next number of one. These sort by time. */
export function newRunOnWorkers(): string {
  return `run-${new Date().toISOString().replace(/\D/g, '').slice(0, 14)}-${randomBytes(4).toString('hex')}`
}

export function isOnWorkers(run: string): boolean {
  return /^run-\d{14}-[0-9a-f]{8}$/.test(run)
}
