import type { StopLevel } from './protocol.ts'
import { stderr, stdout } from './screen.ts'

/** npm and some shells pass a Ctrl-C on, so that one press arrives twice. */
const SAME_PRESS_MS = 50

const PRESSES: { level: StopLevel; message: string }[] = [
  {
    level: 'interrupt',
    message: 'Stopping: nothing new will start, and each engine is saving its state. Please wait.',
  },
  {
    level: 'interrupt',
    message:
      'Still waiting for the engines to save their state. A third Ctrl-C aborts them: resources that are ' +
      'being created may be lost from the state, and the state may stay locked.',
  },
  { level: 'force', message: 'Aborting.' },
]

/** Turns signals, a closed terminal and a broken pipe into requests to stop. */
export function watchForStop(stop: (level: StopLevel) => void): void {
  let presses = 0
  let lastPress = -Infinity
  const onPress = () => {
    if (performance.now() - lastPress < SAME_PRESS_MS) return
    lastPress = performance.now()
    const press = PRESSES[presses++]
    if (!press) return
    stop(press.level)
    stderr.print(['', stderr.paint('yellow', press.message)])
  }
  process.on('SIGINT', onPress).on('SIGTERM', onPress)
  process.on('SIGHUP', () => stop('drain'))
  for (const { broken } of [stdout, stderr]) broken.addEventListener('abort', () => stop('drain'))
}
