/** The script of the HTML review. It runs in the browser, and only shows and hides what the page already has. */

const one = <T extends Element>(selector: string) => document.querySelector(selector) as T
const all = <T extends Element>(selector: string, within: ParentNode = document) => [
  ...within.querySelectorAll<T>(selector),
]

const grid = one<HTMLElement>('#grid')
const search = one<HTMLInputElement>('#search')
const detail = one<HTMLDialogElement>('#detail')
const filters = all<HTMLElement>('.filter')
const chips = all<HTMLElement>('.chip', grid)
const rows = all<HTMLElement>('tbody tr', grid)
const texts = new Map<HTMLElement, string>()

function templateOf(element: HTMLElement | SVGElement): HTMLTemplateElement {
  return document.getElementById(`d${element.dataset.open}`) as HTMLTemplateElement
}

/** Less its upstreams' names, or a search for one module would find all that need it. */
function textOf(chip: HTMLElement): string {
  const text =
    texts.get(chip) ??
    all('h2, p, pre', templateOf(chip).content)
      .map((part) => part.textContent)
      .join(' ')
      .toLowerCase()
  texts.set(chip, text)
  return text
}

function filter(): void {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean)
  const states = filters
    .filter(({ ariaPressed }) => ariaPressed === 'true')
    .map(({ dataset }) => dataset.state)
  for (const chip of chips) {
    const isWanted = states.length === 0 || states.includes(templateOf(chip).dataset.state)
    chip.hidden = !(isWanted && words.every((word) => textOf(chip).includes(word)))
  }
  for (const row of rows) row.hidden = !row.querySelector('.chip:not([hidden])')
  const shown = chips.filter(({ hidden }) => !hidden)
  one('#found').textContent = shown.length === chips.length ? '' : `${shown.length} of ${chips.length}`
  rove(shown[0])
}

/** The grid is one stop for Tab, however many chips it has. */
function rove(to: HTMLElement | undefined): void {
  for (const chip of all<HTMLElement>('[tabindex="0"]', grid)) chip.tabIndex = -1
  if (to) to.tabIndex = 0
}

function neighbourOf(chip: HTMLElement, key: string): HTMLElement | undefined {
  const shown = chips.filter(({ hidden }) => !hidden)
  const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[key]
  if (!step) return { Home: shown[0], End: shown.at(-1) }[key]
  const row = key === 'ArrowUp' || key === 'ArrowDown' ? chip.closest('tr') : null
  const shownRows = rows.filter(({ hidden }) => !hidden)
  const next = row && shownRows[shownRows.indexOf(row) + step]
  if (!next) return shown[shown.indexOf(chip) + step]
  const distance = (other: HTMLElement) =>
    Math.abs(other.getBoundingClientRect().left - chip.getBoundingClientRect().left)
  return all<HTMLElement>('.chip:not([hidden])', next).sort((a, b) => distance(a) - distance(b))[0]
}

function activate(target: Element): void {
  const element = target.closest<HTMLElement>('[data-open], [data-search], .filter, #theme')
  if (target === detail) detail.close()
  if (!element) return
  if (element.dataset.open) {
    one('#detail > div').replaceChildren(templateOf(element).content.cloneNode(true))
    if (!detail.open) detail.showModal()
    one<HTMLElement>('#detail button').focus()
  } else if (element.dataset.search) {
    search.value = `module=${element.dataset.search}`
    filter()
    search.focus()
  } else if (element.id === 'theme') {
    const { dataset } = document.documentElement
    const isDark = dataset.theme
      ? dataset.theme === 'dark'
      : matchMedia('(prefers-color-scheme: dark)').matches
    dataset.theme = isDark ? 'light' : 'dark'
  } else {
    element.ariaPressed = String(element.ariaPressed !== 'true')
    filter()
  }
}

document.addEventListener('click', ({ target }) => activate(target as Element))
document.addEventListener('keydown', (event) => {
  const [{ key }, target] = [event, event.target as HTMLElement]
  const next =
    key === '/' && target !== search && !detail.open
      ? search
      : grid.contains(target) && neighbourOf(target, key)
  const presses = (key === 'Enter' || key === ' ') && target.matches('.box')
  if (next || presses) event.preventDefault()
  if (presses) activate(target)
  if (!next) return
  if (next !== search) rove(next)
  next.focus()
})
search.addEventListener('input', filter)
for (const chip of chips) chip.tabIndex = -1
rove(chips[0])
