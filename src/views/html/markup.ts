import { asText, type Paint } from '../style.ts'

/** HTML that is safe as it is. Every other value is written as text. */
export class Markup {
  readonly source: string

  constructor(source: string) {
    this.source = source
  }
}

export type Content = Markup | string | number | false | undefined | Content[]

export function html(parts: TemplateStringsArray, ...values: Content[]): Markup {
  return new Markup(parts.map((part, index) => part + render(values[index])).join(''))
}

function render(content: Content): string {
  if (content instanceof Markup) return content.source
  if (Array.isArray(content)) return content.map(render).join('')
  return content === false || content === undefined ? '' : escaped(asText(String(content)))
}

function escaped(text: string): string {
  return text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`)
}

/** The terminal's drawing in a page. Its views spell out every control character, so these can mark the colours. */
export function painted(draw: (paint: Paint) => string[]): Markup {
  const [open, close] = ['\x01', '\x02']
  const text = draw((colour, inner) => `${open}${colour} ${inner}${close}`)
    .join('\n')
    .replace(/^\n+/, '')
  const spans = escaped(text)
    .replace(new RegExp(`${open}(\\w+) `, 'g'), '<span class="$1">')
    .replaceAll(close, '</span>')
  return new Markup(`<pre tabindex="0">${spans}</pre>`)
}
