import {
  isAlias,
  isMap,
  isScalar,
  isSeq,
  LineCounter,
  type ParsedNode,
  parseDocument,
  type Scalar,
  type YAMLMap,
} from 'yaml'
import { MAX_NESTING } from '../../hcl/write.ts'
import { childOf, exactNumber, isObject, type Json } from '../../values/json.ts'
import type { Path } from '../../values/marks.ts'
import type { Problems } from './problems.ts'

/** Counted as if every alias were written out. */
const MAX_VALUES = 5_000_000

interface Built {
  value: Json
  size: number
  depth: number
}

/** Where each key, and its value, starts. */
type Offsets = Map<string, { key: number; value: number }>

export interface Dialect {
  scalarOf(node: Scalar.Parsed): Json
  /** Otherwise a duplicate key is an error. */
  lastKeyWins: boolean
}

const AS_TYPED: Dialect = { scalarOf, lastKeyWins: false }

/** Reads YAML into plain values, and teaches `problems` where each of them is. */
export function readYaml(file: string, text: string, problems: Problems, dialect = AS_TYPED): Json {
  const lineCounter = new LineCounter()
  // A lone CR ends a line in YAML, but not in the library.
  const document = parseDocument(text.replace(/\r(?!\n)/g, '\n'), {
    lineCounter,
    // The library's own check for duplicate keys takes quadratic time.
    uniqueKeys: false,
    prettyErrors: false,
    schema: 'core',
  })
  const placeAt = (offset: number) => {
    const { line, col } = lineCounter.linePos(offset)
    return { file, line, column: col }
  }
  for (const { pos, code, message } of document.errors) {
    const advice = 'A value that holds ${{ … }} needs quotes when it is inside { } or [ ].'
    const summary =
      code === 'RESOURCE_EXHAUSTION'
        ? `Nested more than ${MAX_NESTING} levels deep`
        : message.replace(/: ".*/s, '')
    problems.add(
      placeAt(pos[0]),
      summary,
      text.slice(Math.max(0, pos[0] - 1), pos[0] + 2) === '${{' ? advice : undefined,
    )
  }
  problems.throwIfAny()

  const offsets = new WeakMap<object, Offsets>()
  const anchors = new Map<string, Built>()

  function build(node: ParsedNode | null): Built {
    if (!node) return { value: null, size: 1, depth: 0 }
    const refuse = (summary: string) => problems.fatal(placeAt(node.range[0]), summary)
    if (isAlias(node)) {
      const anchored = anchors.get(node.source)
      if (!anchored)
        throw refuse(
          `No anchor &${node.source} comes before this alias. A pattern that starts with * needs quotes.`,
        )
      return anchored
    }
    const built = isMap(node)
      ? buildMap(node)
      : isSeq(node)
        ? buildList(node.items)
        : { value: dialect.scalarOf(node), size: 1, depth: 0 }
    if (built.size > MAX_VALUES)
      throw refuse(`With its aliases expanded, this is over the limit of ${MAX_VALUES} values`)
    if (built.depth > MAX_NESTING) throw refuse(`Nested more than ${MAX_NESTING} levels deep`)
    if (node.anchor) anchors.set(node.anchor, built)
    return built
  }

  function buildList(nodes: ParsedNode[]): Built {
    const items = nodes.map(build)
    const value = items.map((item) => item.value)
    offsets.set(
      value,
      new Map(nodes.map(({ range }, index) => [String(index), { key: range[0], value: range[0] }])),
    )
    return { value, ...measure(items) }
  }

  function buildMap({ items }: YAMLMap.Parsed): Built {
    const entries = new Map<string, Json>()
    const places: Offsets = new Map()
    const own = new Set<string>()
    const parts = items.map((pair) => {
      const key = String(build(pair.key).value)
      const at = { key: pair.key?.range[0] ?? 0, value: (pair.value ?? pair.key)?.range[0] ?? 0 }
      const built = build(pair.value)
      if (key === '<<' && isScalar(pair.key) && pair.key.type === 'PLAIN') {
        for (const merged of [built.value].flat()) {
          if (!isObject(merged)) problems.add(placeAt(at.value), 'Only maps can be merged with <<')
          for (const [name, value] of isObject(merged) ? Object.entries(merged) : []) {
            if (entries.has(name)) continue
            entries.set(name, value)
            places.set(name, offsets.get(merged as object)?.get(name) ?? at)
          }
        }
      } else if (own.has(key) && !dialect.lastKeyWins) {
        const { line } = placeAt(places.get(key)?.key ?? 0)
        problems.add(
          placeAt(at.key),
          `Duplicate key "${key}"`,
          `It is also on line ${line}. Keep one of the two.`,
        )
      } else {
        own.add(key)
        entries.set(key, built.value)
        places.set(key, at)
      }
      return built
    })
    const value = Object.fromEntries(entries)
    offsets.set(value, places)
    return { value, ...measure(parts) }
  }

  const { value: root } = build(document.contents)
  problems.locate = (path: Path, part?: 'key') => {
    let [parent, offset]: [Json | undefined, number] = [root, 0]
    for (const step of path) {
      const at =
        typeof parent === 'object' && parent !== null ? offsets.get(parent)?.get(String(step)) : undefined
      if (!at) break
      parent = childOf(parent, step)
      offset = part === 'key' || (isObject(parent) && !Number.isInteger(step)) ? at.key : at.value
    }
    return placeAt(offset)
  }
  return root
}

function measure(parts: Built[]): Omit<Built, 'value'> {
  return {
    size: parts.reduce((sum, { size }) => sum + size, 1),
    depth: parts.reduce((deepest, { depth }) => Math.max(deepest, depth + 1), 1),
  }
}

/**
 * A number that would lose something as it was typed stays text: `012345678901`, `1.10`, `1e3`. The
 * engine turns such text into a number where a variable wants one.
 */
function scalarOf({ value, source }: Scalar.Parsed): Json {
  if (typeof value !== 'number') return typeof value === 'boolean' || value === null ? value : source
  return /^-?(0|[1-9]\d*)(\.\d*[1-9])?$/.test(source) ? exactNumber(source) : source
}
