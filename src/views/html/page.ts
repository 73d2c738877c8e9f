import { hash } from 'node:crypto'
import { readFileSync } from 'node:fs'
import type { Group } from '../../review/group.ts'
import type { RecordedDeployment, RunRecord } from '../../run/history/record.ts'
import { drawFailure } from '../diagnostics.ts'
import { drawDeployment, factsOf, titleOf, totalsOf } from '../history.ts'
import {
  type Concern,
  countConcerns,
  describeLikeness,
  idsOf,
  overviewOf,
  someOf,
  someOfEachKind,
} from '../overview.ts'
import { drawGroup, tally } from '../review.ts'
import { drawGraph } from './graph.ts'
import { drawGrid } from './grid.ts'
import { type Content, html, Markup, painted } from './markup.ts'
import { chip, type Entry, groupBy, STATES, stateOf } from './states.ts'
import { drawTimeline } from './timeline.ts'

const UNFOLDED_CONCERNS = 8
const MAX_CHIPS = 3
const MAX_UPSTREAMS = 20
/** Beyond these, plans are opened from the grid. */
const MAX_GROUPS = 100

type Chips = (ids: string[], most: number) => Content

/** One page that loads nothing, and may run no script but its own. */
export function drawPage(record: RunRecord): string {
  const { deployments, outcome, error, run } = record
  const entries = deployments.map((deployment, number) => ({
    number,
    deployment,
    state: stateOf(deployment),
  }))
  const byId = new Map(entries.map((entry) => [entry.deployment.id, entry]))
  const chips: Chips = (ids, most) => [
    ids
      .slice(0, most)
      .map((id) =>
        byId.has(id)
          ? chip(byId.get(id) as Entry<RecordedDeployment>)
          : html`<span class="more">${id}</span>`,
      ),
    ids.length > most && html`<span class="more">and ${ids.length - most} more</span>`,
  ]
  const { concerns, groups } = overviewOf(deployments)
  const changing = deployments.flatMap(({ review }) => (review?.hasChanges ? review : []))
  const [graph, timeline] = [drawGraph(entries), drawTimeline(entries)]
  const [style = '', script = ''] = ['assets/page.css', 'dist/page/page.js'].map((path) =>
    readFileSync(new URL(`../../../${path}`, import.meta.url), 'utf8'),
  )
  const allowed = (text: string) => `'sha256-${hash('sha256', text, 'base64')}'`
  const verdict = outcome === 'running' ? 'planned' : outcome

  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src ${allowed(style)}; script-src ${allowed(script)}">
<title>tfleet ${titleOf(record)}</title><style>${new Markup(style)}</style></head><body>
<header><div class="brand"><b>tfleet</b>${run && html`<span>Run ${run}</span>`}<button id="theme">Light / dark</button></div>
<h1>${titleOf(record)} <span class="verdict ${verdict}">${verdict}</span></h1>
<p class="lead">${totalsOf(record)}. ${changing.length > 0 && tally(changing)}</p>
<dl>${factsOf(record).map(([name, value]) => html`<div><dt>${name}</dt><dd>${value}</dd></div>`)}</dl></header>
<main>${error && html`<div class="card">${painted((paint) => drawFailure(error, paint))}</div>`}
${concerns.length > 0 && section('Look at these first', countConcerns(concerns), drawConcerns(concerns, chips))}
${section('Deployments', '', [drawFilters(entries), drawGrid(entries)])}
${groups.length > 0 && section('Plans', describeLikeness(groups).slice(0, 3).join(' · '), drawGroups(groups))}
${graph && section('Dependencies', 'Each module comes after those that point to it', html`<div class="card figure">${graph}</div>`)}
${timeline && section('Timeline', 'Thin bars are plans, and thick ones applies', html`<div class="card figure">${timeline}</div>`)}
</main>
<dialog id="detail" aria-label="A deployment"><form method="dialog"><button>Close <kbd>Esc</kbd></button></form><div></div></dialog>
${entries.map((entry) => drawDetail(entry, chips))}
<script type="module">${new Markup(script)}</script></body></html>
`.source
}

function section(title: string, note: string, content: Content): Markup {
  return html`<section><h2>${title} <small>${note}</small></h2>${content}</section>`
}

function drawConcerns(concerns: Concern[], chips: Chips): Markup {
  const list = (some: Concern[]) =>
    html`<ul class="concerns">${some.map(({ kind, text, ids }) => html`<li><span class="kind ${kind}">${kind}</span><code>${text}</code><span class="where">${chips(ids, ids.length > MAX_CHIPS ? 1 : MAX_CHIPS)}</span></li>`)}</ul>`
  const [first, rest] = someOfEachKind(concerns, UNFOLDED_CONCERNS)
  return html`<div class="card">${list(first)}${rest.length > 0 && html`<details><summary>Also ${countConcerns(rest)}</summary>${list(rest)}</details>`}</div>`
}

function drawFilters(entries: Entry<RecordedDeployment>[]): Markup {
  const states = groupBy(entries, ({ state }) => state)
  const filters = Object.entries(STATES).flatMap(([state, { sign, words }]) =>
    states.has(state)
      ? html`<button class="filter ${state}" data-state="${state}" aria-pressed="false"><b>${sign}</b>${words} <span>${states.get(state)?.length}</span></button>`
      : [],
  )
  return html`<div class="tools"><input id="search" type="search" aria-label="Search" placeholder="Search ids, resources, values and logs  ( / )">${filters}<output id="found" aria-live="polite"></output></div>`
}

function drawGroups(groups: Group[]): Content {
  const folds = groups.slice(0, MAX_GROUPS).map((group, index) => {
    const { members, shared } = group
    const title = members.length > 1 ? `The same in ${members.length} deployments` : someOf(idsOf(members), 1)
    return html`<details class="card" ${index === 0 && shared.hasChanges && 'open'}><summary><b>${title}</b> <span>${shared.hasChanges ? tally([shared]) : 'No changes.'}</span></summary>${painted((paint) => drawGroup(group, paint).slice(1))}</details>`
  })
  return [
    folds,
    groups.length > MAX_GROUPS &&
      html`<p class="more">${groups.length - MAX_GROUPS} more differ from these. Open each from the grid.</p>`,
  ]
}

/** It costs nothing until it is opened. */
function drawDetail({ number, state, deployment }: Entry<RecordedDeployment>, chips: Chips): Markup {
  const { id, labels = {}, needs } = deployment
  return html`<template id="d${number}" data-state="${state}"><h2>${id} <span class="chip ${state}"><b>${STATES[state].sign}</b>${STATES[state].words}</span></h2>
<p class="labels">${Object.entries(labels).map(([name, value]) => html`<code>${name}=${value}</code> `)}</p>
${needs.length > 0 && html`<nav class="where">Needs ${chips(needs, MAX_UPSTREAMS)}</nav>`}${painted((paint) => drawDeployment(deployment, paint))}</template>`
}
