import { isAbsolute, relative } from 'node:path'
import type { Diagnostic, Failure, Place } from '../errors.ts'
import { asLines, asText, type Paint } from './style.ts'

const MAX_SOURCE_LINES = 5

export function drawDiagnostic(diagnostic: Diagnostic, paint: Paint): string[] {
  const { severity, summary, detail, address, place, source } = diagnostic
  const colour = severity === 'error' ? 'red' : 'yellow'
  const [headline = '', ...rest] = asLines(summary)
  const lines = [
    `${paint(colour, severity === 'error' ? 'Error:' : 'Warning:')} ${paint('bold', headline)}`,
    ...rest,
  ]
  if (address) lines.push(`  with ${asText(address)}`)
  if (place) lines.push(`  on ${asText(showPlace(place))}`)
  for (const line of source ? asLines(source).slice(0, MAX_SOURCE_LINES) : [])
    lines.push(paint('dim', `    ${line}`))
  return [...lines, ...(detail ? asLines(detail.trimEnd()) : [])].map((line) =>
    `${paint(colour, '│')} ${line}`.trimEnd(),
  )
}

export function drawFailure({ code, message, hint, diagnostics }: Failure, paint: Paint): string[] {
  const [headline, ...rest] = asLines(message)
  return [
    `${paint('red', paint('bold', headline ?? ''))} ${paint('dim', `[${code}]`)}`,
    ...rest.map((line) => paint('red', line)),
    ...diagnostics.flatMap((diagnostic, index) => [
      ...(index > 0 ? [''] : []),
      ...drawDiagnostic(diagnostic, paint),
    ]),
    ...(hint ? asLines(hint) : []),
  ]
}

/** A path is shown from the current folder where it is below that. */
export function showPath(path: string): string {
  const short = isAbsolute(path) ? relative(process.cwd(), path) : path
  return short.startsWith('..') ? path : short
}

export function showPlace({ file, line, column }: Place): string {
  if (column !== undefined) return `${showPath(file)}:${line}:${column}`
  return line === undefined ? showPath(file) : `${showPath(file)} line ${line}`
}
