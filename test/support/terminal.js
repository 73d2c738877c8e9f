import { execFileSync } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { onTestFinished, vi } from 'vitest'
import { TFLEET } from './sandbox.js'

/** The test's own timeout ends the wait. */
const PATIENCE = { timeout: 900_000, interval: 100 }

/** Runs tfleet in a real terminal, on a tmux server of its own. */
export function inTerminal(box, args, env = {}) {
  const server = ['-f', '/dev/null', '-L', `tfleet-${randomUUID()}`]
  const options = { cwd: box.dir, env: { ...box.env, ...env }, encoding: 'utf8', stdio: 'pipe' }
  const tmux = (...words) => execFileSync('tmux', [...server, ...words], options)
  const script = `trap : INT; "$0" "$1" ${args}; echo "exit code $?"; read _`
  tmux('new-session', '-d', '-x', '120', '-y', '200', 'sh', '-c', script, process.execPath, TFLEET)
  let open = true
  const close = () => {
    if (open) tmux('kill-server')
    open = false
  }
  onTestFinished(close)
  return {
    close,
    type: (...keys) => tmux('send-keys', ...keys),
    waitFor: (text, ...flags) =>
      vi.waitUntil(
        () => [tmux('capture-pane', '-p', ...flags)].find((screen) => screen.includes(text)),
        PATIENCE,
      ),
  }
}
