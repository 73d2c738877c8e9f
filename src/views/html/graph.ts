import type { RecordedDeployment } from '../../run/history/record.ts'
import { clip } from '../overview.ts'
import { html, type Markup } from './markup.ts'
import { type Entry, groupBy, STATES } from './states.ts'

const BOX = { width: 180, height: 52 }
const STEP = { x: 250, y: 68 }

/** Which module needs which, from left to right. A deployment's own upstreams are on its page. */
export function drawGraph(entries: Entry<RecordedDeployment>[]): Markup | undefined {
  const moduleOf = new Map(entries.map(({ deployment: { id, labels } }) => [id, labels?.module ?? id]))
  const modules = groupBy(entries, ({ deployment }) => moduleOf.get(deployment.id) as string)
  const needs = new Map(
    [...modules].map(([module, own]) => {
      const upstreams = own.flatMap(({ deployment }) =>
        deployment.needs.flatMap((id) => moduleOf.get(id) ?? []),
      )
      return [module, [...new Set(upstreams)].filter((each) => each !== module)]
    }),
  )
  if (![...needs.values()].some(({ length }) => length > 0)) return undefined

  // Upstreams come first in a run. Two modules can still need each other in different places, and then one edge points back.
  const places = new Map<string, { x: number; y: number; column: number }>()
  const heights: number[] = []
  for (const [module, upstreams] of needs) {
    const column = upstreams.reduce(
      (deepest, each) => Math.max(deepest, (places.get(each)?.column ?? -1) + 1),
      0,
    )
    places.set(module, { column, x: column * STEP.x + 4, y: (heights[column] ?? 0) * STEP.y + 4 })
    heights[column] = (heights[column] ?? 0) + 1
  }
  const at = (module: string) => places.get(module) as { x: number; y: number }

  const edges = [...needs].flatMap(([module, upstreams]) =>
    upstreams.map((upstream) => {
      const [x1, y1, x2, y2] = [
        at(upstream).x + BOX.width,
        at(upstream).y + BOX.height / 2,
        at(module).x - 2,
        at(module).y + BOX.height / 2,
      ]
      return html`<path class="edge" d="M${x1} ${y1}C${x1 + 40} ${y1} ${x2 - 40} ${y2} ${x2} ${y2}" marker-end="url(#arrow)"/>`
    }),
  )
  const boxes = [...modules].map(([module, own]) => {
    const states = groupBy(own, ({ state }) => state)
    const counts = Object.entries(STATES).flatMap(([state, { sign }]) =>
      states.has(state) ? html`<tspan class="${state}">${sign}${states.get(state)?.length} </tspan>` : [],
    )
    const upstreams = needs.get(module) ?? []
    return html`<g class="box" role="button" tabindex="0" data-search="${module}" aria-label="${module}${upstreams.length > 0 && `, which needs ${upstreams.join(', ')}`}" transform="translate(${at(module).x} ${at(module).y})">
      <rect width="${BOX.width}" height="${BOX.height}" rx="8"/><text x="12" y="22">${clip(module, 21)}</text><text x="12" y="41" class="counts">${counts}</text></g>`
  })
  return html`<svg width="${(heights.length - 1) * STEP.x + BOX.width + 8}" height="${(Math.max(...heights) - 1) * STEP.y + BOX.height + 8}">
    <marker id="arrow" viewBox="0 0 8 8" refX="7" refY="4" markerWidth="6" markerHeight="6" orient="auto"><path d="M0 0L8 4L0 8z"/></marker>${edges}${boxes}</svg>`
}
