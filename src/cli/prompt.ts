import { createInterface } from 'node:readline'
import { stderr } from './screen.ts'

/** Only a typed `yes` approves. The terminal stays in its usual mode, so Ctrl-C is still a signal. */
export async function askForYes(question: string, cancel: AbortSignal): Promise<boolean> {
  const { paint } = stderr
  if (process.stdin.readableEnded || cancel.aborted) return false
  await stderr.write(
    `${paint('bold', question)}\n  Only 'yes' will be accepted.\n\n  ${paint('bold', 'Enter a value:')} `,
  )
  const lines = createInterface({ input: process.stdin, terminal: false, signal: cancel })
  const typed = await new Promise<string>((resolve) => {
    lines
      .once('line', resolve)
      .once('close', () => resolve(''))
      .once('error', () => resolve(''))
  })
  lines.close()
  await stderr.write('\n')
  return typed.trim() === 'yes'
}
