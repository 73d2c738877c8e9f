import type { ChangeJson } from '../engine/plan-json.ts'
import { type Diagnostic, type ErrorCode, type Failure, TfleetError, toFailure } from '../errors.ts'
import { type Json, stringifyJson } from '../values/json.ts'
import { MASKED, Mask } from '../values/mask.ts'
import { type Findings, markedInChange } from './find-secrets.ts'

/** A sensitive object has parts such as "prod" or 1, which must not blot out part of every name and address range. */
const MIN_LENGTH_IN_DATA = 6

export interface Output {
  /** Masked if it is sensitive. */
  value: Json
  sensitive: boolean
}

/**
 * All that one deployment must not show.
 *
 * The engine's marks are not enough: diagnostics and scripts quote secrets, and providers copy them
 * into unmarked attributes. So secrets are also hidden by value. Prose loses little by that, and is
 * masked for every value that was ever marked. Diffs and outputs must stay usable, and many marked
 * values are no secret (an ARN stored in an SSM parameter), so they are masked only for declared
 * secrets and for those that have leaked into an unmarked attribute.
 */
export class Secrets {
  readonly reveal: boolean
  readonly #prose = new Mask()
  readonly #data = new Mask([], MIN_LENGTH_IN_DATA)

  readonly #known = { marked: new Set<string>(), exposed: new Set<string>() }

  constructor(reveal: boolean) {
    this.reveal = reveal
  }

  /** Values that are secret because the user said so. */
  declare(secrets: Iterable<string>): void {
    const list = [...secrets]
    for (const secret of list) this.#known.exposed.add(secret)
    this.#prose.add(list)
    this.#data.add(list)
  }

  /** Secrets that a configuration has no access to, such as a backend's password. */
  conceal(secrets: Iterable<string>): void {
    const list = [...secrets]
    for (const secret of list) this.#known.marked.add(secret)
    this.#prose.add(list)
  }

  /** For another process to `learn`. */
  get known(): Findings {
    return { marked: [...this.#known.marked], exposed: [...this.#known.exposed] }
  }

  learn({ marked, exposed }: Findings): void {
    this.conceal(marked)
    this.declare(exposed)
  }

  text(text: string): string {
    return this.reveal ? text : this.#prose.text(text)
  }

  /** Masks the values of one resource, in which its own marked values are secrets too. */
  maskFor(change?: ChangeJson): (text: string) => string {
    if (this.reveal) return (text) => text
    const own = new Mask(change && markedInChange(change), MIN_LENGTH_IN_DATA)
    return (text) => {
      const masked = this.#data.text(text)
      if (own.find(text).length === 0) return masked
      // Masked one after the other, two secrets that overlap would leave part of one showing.
      return masked === text ? own.text(text) : MASKED
    }
  }

  /** Only an instance key can hold a value. The names around it come from the source. */
  address(address: string): string {
    return address.replace(/(?<=\[)"(?:[^"\\]|\\.)*"(?=\])/g, this.maskFor())
  }

  /** An output that repeats a secret is sensitive, whatever it was declared to be. */
  isSensitive(value: Json, declared: boolean): boolean {
    return declared || stringifyJson(this.#data.value(value)) !== stringifyJson(value)
  }

  output(value: Json, declared: boolean): Output {
    const sensitive = this.isSensitive(value, declared)
    if (this.reveal) return { value, sensitive }
    return { value: declared ? MASKED : this.#data.value(value), sensitive }
  }

  diagnostic(diagnostic: Diagnostic): Diagnostic {
    const { summary, detail, address, source } = diagnostic
    return {
      ...diagnostic,
      summary: this.text(summary),
      detail: detail && this.text(detail),
      address: address && this.address(address),
      source: source && this.text(source),
    }
  }

  /** An error that has no code of its own gets `code`. */
  error(thrown: unknown, code: ErrorCode = 'UNEXPECTED'): TfleetError {
    const failure = this.failure(toFailure(thrown))
    return new TfleetError(failure.code === 'UNEXPECTED' ? code : failure.code, failure.message, failure)
  }

  failure({ code, message, hint, diagnostics }: Failure): Failure {
    return {
      code,
      message: this.text(message),
      hint,
      diagnostics: diagnostics.map((each) => this.diagnostic(each)),
    }
  }
}
