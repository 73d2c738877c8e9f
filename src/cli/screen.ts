import { type Paint, paintFor } from '../views/style.ts'

/** One of the command's output streams. It may be slow, or break at any moment. */
export class Screen {
  /** Both streams may be one terminal, so a write to either clears it first. */
  static #footer: { stream: NodeJS.WriteStream; lines: number } | undefined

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

  /** Only of a terminal whose lines can be drawn again. */
  get size(): { columns: number; rows: number } | undefined {
    const { isTTY, columns, rows } = this.#stream
    const { TERM, CI } = process.env
    return isTTY && columns > 0 && TERM !== 'dumb' && (!CI || CI === 'false') ? { columns, rows } : undefined
  }

  /** Shows lines at the bottom, until the next write or the next footer. */
  footer(lines: string[]): void {
    const text = lines.map((line) => `${line}\n`).join('')
    const shown = Screen.#footer
    // With wrapping off, a wide character can't make one line two.
    if (shown || text)
      (shown?.stream ?? this.#stream).write(
        `${shown ? `\r\x1b[${shown.lines}A\x1b[J` : ''}${text && `\x1b[?7l${text}\x1b[?7h`}`,
      )
    Screen.#footer = text ? { stream: this.#stream, lines: lines.length } : undefined
  }

  /** Resolves once the text is written, so that a slow reader slows its source and fills no buffer. */
  write(text: string): Promise<void> {
    if (text === '' || this.broken.aborted) return Promise.resolve()
    this.footer([])
    return new Promise((resolve) => this.#stream.write(text, () => resolve()))
  }

  print(lines: string[]): Promise<void> {
    return this.write(lines.length > 0 ? `${lines.join('\n')}\n` : '')
  }
}

export const stdout = new Screen(process.stdout)
export const stderr = new Screen(process.stderr)
