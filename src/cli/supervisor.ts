/**
 * The process that runs the library for one command, and so owns the engines and their locks. It
 * has a session of its own. If the command dies it starts nothing new, sees each running apply to
 * its end, and writes what happened to a log.
 */
import { appendFile } from 'node:fs/promises'
import { Socket } from 'node:net'
import { join } from 'node:path'
import { toFailure } from '../errors.ts'
import { PRIVATE_FILE } from '../files.ts'
import { makeHomePath } from '../home.ts'
import { apply, destroy, orgaDeployer, outputs, plan, resume, terrakube } from '../index.ts'
import type { RunEvent } from '../run/options.ts'
import { stringifyJson } from '../values/json.ts'
import { drawEvent } from '../views/progress.ts'
import { plain } from '../views/style.ts'
import { Channel, type Job, type ToClient, type ToSupervisor } from './protocol.ts'
import { tuneRuntime } from './runtime.ts'

tuneRuntime()

const CALLS = { plan, apply, destroy, outputs, orgaDeployer, terrakube, resume }

const channel = new Channel<ToSupervisor, ToClient>(new Socket({ fd: 3 }))
const stops = { drain: new AbortController(), interrupt: new AbortController(), force: new AbortController() }
let answer = (_approved: boolean) => {}
let watched = true
let logFile: string | undefined

async function runJob(job: Job): Promise<void> {
  const ask = () => {
    channel.send({ type: 'ask' })
    return new Promise<boolean>((resolve) => {
      answer = resolve
    })
  }
  const options = {
    ...job.options,
    providerHost: job.options.providerHost !== false,
    approve: job.approval && { ask, automatic: () => true }[job.approval],
    onEvent: (event: RunEvent) => report(event, job),
    drainSignal: stops.drain.signal,
    signal: stops.interrupt.signal,
    forceSignal: stops.force.signal,
  }
  try {
    const result = await CALLS[job.call](job.request as never, options)
    await channel.send({ type: 'returned', json: stringifyJson(result) })
  } catch (error) {
    await channel.send({ type: 'threw', failure: toFailure(error) })
  }
  if (watched) await channel.end()
  process.exit()
}

async function report(event: RunEvent, job: Job): Promise<void> {
  if (event.type === 'log' && event.level === 'detail' && !job.verbose) return
  if (watched) return channel.send({ type: 'event', event })
  if (event.type !== 'status' && event.type !== 'warning') return

  // With --show-sensitive an error is not masked, and only masked text is ever given a name.
  const safe = event.type === 'status' ? { ...event, error: undefined } : undefined
  const logged = job.options.showSensitive ? safe : event
  logFile ??= join(await makeHomePath('logs'), `${new Date().toISOString()}-${process.pid}.log`)
  for (const line of logged ? drawEvent(logged, plain) : [])
    await appendFile(logFile, `${line}\n`, PRIVATE_FILE)
}

// A signal that comes here and not from the command went to every process, so the engines have their own.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => stops.drain.abort())
process.stderr.on('error', () => {})

for await (const messages of channel.receive()) {
  for (const message of messages) {
    if (message.type === 'start') runJob(message.job)
    if (message.type === 'answer') answer(message.approved)
    if (message.type === 'stop') stops[message.level].abort()
  }
}
watched = false
stops.drain.abort()
