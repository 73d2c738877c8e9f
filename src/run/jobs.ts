import { availableParallelism, totalmem } from 'node:os'

/** An engine with a large provider takes about this much. */
const BYTES_PER_JOB = 1024 ** 3

/** Engines mostly wait for an API, so even a small machine runs a few at once. */
export function defaultJobs(): number {
  const memory = Math.min(totalmem(), process.constrainedMemory() || Infinity)
  return Math.max(1, Math.min(Math.max(4, availableParallelism()), Math.floor(memory / BYTES_PER_JOB)))
}
