import { type ChildProcess, spawn } from 'node:child_process'
import { fileURLToPath } from 'node:url'

export interface Supervisor {
  process: ChildProcess
  /** Resolves with the signal or the exit code that ended it. */
  ended: Promise<string>
}

let spare: Supervisor | undefined

/** Starts the supervisor before it is needed, so that it loads while the command line is still being read. */
export function warmUpSupervisor(): void {
  spare = startSupervisor()
}

export function takeSupervisor(): Supervisor {
  const supervisor = spare ?? startSupervisor()
  spare = undefined
  return supervisor
}

/** Ends one that never got a job. */
export function dismissSupervisor(): void {
  spare?.process.kill('SIGKILL')
}

function startSupervisor(): Supervisor {
  const script = fileURLToPath(new URL('./supervisor.js', import.meta.url))
  const child = spawn(process.execPath, [script], {
    detached: true,
    stdio: ['ignore', 'ignore', 'pipe', 'pipe'],
  })
  const ended = new Promise<string>((resolve) => {
    child.on('exit', (code, signal) => resolve(signal ?? `exit code ${code}`))
    child.on('error', (error) => resolve(error.message))
  })
  return { process: child, ended }
}
