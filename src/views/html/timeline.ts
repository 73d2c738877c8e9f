import type { RecordedDeployment } from '../../run/history/record.ts'
import { duration } from '../activity.ts'
import { html, type Markup } from './markup.ts'
import { type Entry, STATES } from './states.ts'

const LANE_HEIGHT = 24
/** The share of the run that a bar needs for its name to be of use. */
const MIN_NAMED = 0.12

/** A lane for each job, and a bar for each plan and apply. There is none before an apply. */
export function drawTimeline(entries: Entry<RecordedDeployment>[]): Markup | undefined {
  const spans = entries
    .flatMap((entry) => entry.deployment.spans.map((span) => ({ ...span, ...entry })))
    .sort((a, b) => a.from - b.from)
  if (!spans.some(({ phase }) => phase === 'apply')) return undefined
  const end = spans.reduce((latest, { to }) => Math.max(latest, to), 1)
  const percent = (ms: number) => `${((100 * ms) / end).toFixed(3)}%`

  const lanes: number[] = []
  const bars = spans.map(({ phase, from, to, number, state, deployment }) => {
    const free = lanes.findIndex((busyUntil) => busyUntil <= from)
    const lane = free < 0 ? lanes.length : free
    lanes[lane] = to
    const look = phase === 'plan' ? 'planning' : state
    const name =
      phase === 'apply' &&
      to - from > end * MIN_NAMED &&
      html`<svg class="name" x="${percent(from)}" y="${lane * LANE_HEIGHT}" width="${percent(to - from)}" height="18"><text x="6" y="13">${STATES[state].sign} ${deployment.id}, ${duration(to - from)}</text></svg>`
    return html`<rect class="bar ${look}" data-open="${number}" x="${percent(from)}" y="${lane * LANE_HEIGHT + (phase === 'plan' ? 6 : 0)}" width="${percent(to - from)}" height="${phase === 'plan' ? 6 : 18}" rx="2"><title>${deployment.id}: ${phase}, ${duration(to - from)}</title></rect>${name}`
  })
  const height = lanes.length * LANE_HEIGHT + 20
  const ticks = [0, 1, 2, 3, 4].map(
    (tick) =>
      html`<text x="${tick * 25}%" y="${height - 2}" text-anchor="${tick === 0 ? 'start' : tick === 4 ? 'end' : 'middle'}">${duration((end * tick) / 4)}</text>`,
  )
  return html`<svg class="timeline" width="100%" height="${height}" role="img" aria-label="Plans and applies over ${duration(end)}. Each deployment's log has its times.">${bars}${ticks}</svg>`
}
