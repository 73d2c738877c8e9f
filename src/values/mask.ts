import { isObject, type Json, textsOf } from './json.ts'

export const MASKED = '(sensitive value)'

/** A shorter secret is found only as a whole word, or "a" would blot out every line. */
const MIN_EMBEDDED_LENGTH = 4

interface Match {
  start: number
  end: number
  secrets: string[]
}

/** Finds and hides known secrets in text, in one pass however many there are. */
export class Mask {
  /** Each spelling, and the secrets that it gives away. */
  readonly #spellings = new Map<string, string[]>()
  /** The lengths of the spellings that begin with given characters. */
  readonly #lengths = new Map<number, Set<number>>()
  readonly #shortLengths = new Set<number>()

  readonly #embeddedFrom: number

  /** A secret that is shorter than `embeddedFrom` is found only where it is the whole text. */
  constructor(secrets: Iterable<string> = [], embeddedFrom = 0) {
    this.#embeddedFrom = embeddedFrom
    this.add(secrets)
  }

  add(secrets: Iterable<string>): void {
    for (const secret of secrets) {
      if (secret.trim() === '' || this.#spellings.get(secret)?.[0] === secret) continue
      for (const spelling of spellingsOf(secret)) this.#index(spelling, secret)
    }
  }

  /** The secrets that a text gives away. */
  find(text: string): string[] {
    return this.#matches(text).flatMap((match) => match.secrets)
  }

  text(text: string): string {
    let masked = ''
    let done = 0
    for (const { start, end } of this.#matches(text)) {
      // Secrets that overlap become one marker, so that no tail of either shows.
      if (start >= done) masked += text.slice(done, start) + MASKED
      done = Math.max(done, end)
    }
    return masked + text.slice(done)
  }

  value(value: Json): Json {
    if (Array.isArray(value)) return value.map((item) => this.value(item))
    if (isObject(value)) {
      return Object.fromEntries(
        Object.entries(value).map(([key, item]) => [this.text(key), this.value(item)]),
      )
    }
    const [text] = textsOf(value)
    if (text === undefined) return value
    const masked = this.text(text)
    return masked === text ? value : masked
  }

  #index(spelling: string, secret: string): void {
    const secrets = this.#spellings.get(spelling) ?? []
    if (spelling === secret) secrets.unshift(secret)
    else secrets.push(secret)
    this.#spellings.set(spelling, secrets)

    if (spelling.length < MIN_EMBEDDED_LENGTH) this.#shortLengths.add(spelling.length)
    else {
      const key = prefixKey(spelling, 0)
      this.#lengths.set(key, (this.#lengths.get(key) ?? new Set<number>()).add(spelling.length))
    }
  }

  #matches(text: string): Match[] {
    const matches: Match[] = []
    if (this.#spellings.size === 0) return matches
    const check = (start: number, end: number) => {
      const secrets = end <= text.length && this.#spellings.get(text.slice(start, end))
      if (secrets && end - start >= Math.min(this.#embeddedFrom, text.length))
        matches.push({ start, end, secrets })
    }
    for (let start = 0; start < text.length; start++) {
      const lengths = this.#lengths.get(prefixKey(text, start))
      if (lengths) for (const length of lengths) check(start, start + length)
      if (this.#shortLengths.size === 0 || isWordCharacter(text[start - 1])) continue
      for (const length of this.#shortLengths) {
        if (!isWordCharacter(text[start + length])) check(start, start + length)
      }
    }
    return matches
  }
}

/** The forms in which engines, providers and scripts repeat a value. */
function spellingsOf(secret: string): Set<string> {
  const bytes = Buffer.from(secret)
  const quoted = JSON.stringify(secret).slice(1, -1)
  const derived = [
    quoted,
    quoted.replace(/[<>&]/g, (character) => `\\u00${character.charCodeAt(0).toString(16)}`),
    quoted.replace(/([$%])\{/g, '$1$1{'),
    secret.toUpperCase(),
    secret.toLowerCase(),
    encodeURIComponent(bytes.toString()),
    bytes.toString('base64').replace(/=+$/, ''),
    ...secret.split('\n').map((line) => line.trim()),
  ]
  return new Set([secret, ...derived.filter((spelling) => spelling.length >= MIN_EMBEDDED_LENGTH)])
}

function prefixKey(text: string, at: number): number {
  return (
    ((text.charCodeAt(at) & 127) << 21) |
    ((text.charCodeAt(at + 1) & 127) << 14) |
    ((text.charCodeAt(at + 2) & 127) << 7) |
    (text.charCodeAt(at + 3) & 127)
  )
}

function isWordCharacter(character: string | undefined): boolean {
  return character !== undefined && /[A-Za-z0-9]/.test(character)
}
