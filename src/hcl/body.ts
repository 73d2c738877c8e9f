import type { Node } from 'web-tree-sitter'
import type { Place } from '../errors.ts'
import { isObject, type Json, parseJson } from '../values/json.ts'
import { unquote } from './expression.ts'
import { childrenOf, errorLine, type TextOf, withSyntaxTree } from './parser.ts'
import { toHcl, tooDeep } from './write.ts'

/** `name = expression`, with the expression as HCL source whichever syntax the file has. */
export interface Attribute {
  name: string
  expression: string
  place: Place
}

export interface Block {
  type: string
  labels: string[]
  body: Body
  place: Place
}

export interface Body {
  attributes: Attribute[]
  blocks: Block[]
}

/**
 * The blocks to read, with the number of labels that each has. JSON can't tell a block from an
 * attribute without this. Blocks that it does not name are returned with an empty body.
 */
export interface Outline {
  [type: string]: { labels: number; inside?: Outline }
}

export interface ParsedFile {
  body: Body
  /** Where the syntax first goes wrong. `body` then holds what could still be read. */
  broken?: Place
}

/** Parses a file in native syntax or, if its name ends in `.json`, in JSON syntax. */
export async function parseFile(file: string, text: string, outline: Outline = {}): Promise<ParsedFile> {
  if (file.endsWith('.json')) return parseJsonFile(file, text, outline)
  return withSyntaxTree(`${text}\n`, (root, textOf) => {
    const line = errorLine(root)
    return { body: nativeBody(root, outline, file, textOf), broken: line ? { file, line } : undefined }
  })
}

function nativeBody(parent: Node, outline: Outline, file: string, textOf: TextOf): Body {
  const body: Body = { attributes: [], blocks: [] }
  for (const node of childrenOf(childrenOf(parent, 'body')[0])) {
    const [first, ...rest] = childrenOf(node)
    if (!first) continue
    const name = textOf(first)
    const place = { file, line: node.startPosition.row + 1 }
    if (node.type === 'attribute' && rest[0])
      body.attributes.push({ name, expression: textOf(rest[0]), place })
    if (node.type === 'block') {
      const labels = rest
        .filter((label) => label.type === 'string_lit' || label.type === 'identifier')
        .map((label) => (label.type === 'string_lit' ? unquote(textOf(label)) : textOf(label)))
      const inner = Object.hasOwn(outline, name)
        ? nativeBody(node, outline[name]?.inside ?? {}, file, textOf)
        : { attributes: [], blocks: [] }
      body.blocks.push({ type: name, labels, body: inner, place })
    }
  }
  return body
}

function parseJsonFile(file: string, text: string, outline: Outline): ParsedFile {
  const empty = { attributes: [], blocks: [] }
  let document: Json
  try {
    document = text.trim() === '' ? {} : parseJson(text)
  } catch (error) {
    if (error instanceof RangeError) throw tooDeep({ file })
    // The parser's message may quote the file, so only its position is kept.
    const position = Number(/position (\d+)/.exec(String(error))?.[1] ?? 0)
    return { body: empty, broken: { file, line: text.slice(0, position).split('\n').length } }
  }
  return isObject(document)
    ? { body: jsonBody(document, outline, { file }) }
    : { body: empty, broken: { file } }
}

function jsonBody(value: Json, outline: Outline, place: Place): Body {
  const body: Body = { attributes: [], blocks: [] }
  const addBlocks = (type: string, labels: string[], content: Json) => {
    const { labels: wanted = 0, inside = {} } = outline[type] ?? {}
    if (Array.isArray(content)) for (const item of content) addBlocks(type, labels, item)
    else if (labels.length === wanted)
      body.blocks.push({ type, labels, body: jsonBody(content, inside, place), place })
    else for (const [label, item] of entriesOf(content)) addBlocks(type, [...labels, label], item)
  }
  for (const [name, content] of entriesOf(value)) {
    if (Object.hasOwn(outline, name)) addBlocks(name, [], content)
    else body.attributes.push({ name, expression: toHcl(content, place), place })
  }
  return body
}

/** In JSON syntax, a property named `//` is a comment. */
function entriesOf(value: Json): [string, Json][] {
  return isObject(value) ? Object.entries(value).filter(([key]) => key !== '//') : []
}

export function blocksOf(body: Body, type: string): Block[] {
  return body.blocks.filter((block) => block.type === type)
}
