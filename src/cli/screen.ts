import { type Paint, paintFor } from '../views/style.ts'

/** One of the command's output streams. It may be slow, or break at any moment. */
export class Screen {
  readonly paint: Paint
  readonly #stream: NodeJS.WriteStream
  readonly #broken = new AbortController()

  constructor(stream: NodeJS.WriteStream) {
    this.#stream = stream
    this.paint = paintFor(stream, process.env)
    stream.on('error', () => this.#broken.abort())
  }

  get broken(): AbortSignal {
    return this.#broken.signal
  }

  /** Resolves once the text is written, so that a slow reader slows its source and fills no buffer. */
  write(text: string): Promise<void> {
    if (text === '' || this.broken.aborted) return Promise.resolve()
    return new Promise((resolve) => this.#stream.write(text, () => resolve()))
  }

  print(lines: string[]): Promise<void> {
    return this.write(lines.length > 0 ? `${lines.join('\n')}\n` : '')
  }
}

export const stdout = new Screen(process.stdout)
export const stderr = new Screen(process.stderr)
