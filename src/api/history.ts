import { writeFile } from 'node:fs/promises'
import { dirname, join, resolve } from 'node:path'
import { badInput } from '../errors.ts'
import { checkDestination } from '../files.ts'
import type { RunRecord, RunSummary } from '../run/history/record.ts'
import { readRecord, readSummaries } from '../run/history/runs.ts'
import { Host } from '../run/host.ts'
import type { RunOptions, RunResult, ViewOptions } from '../run/options.ts'
import type { Request } from '../run/request.ts'
import { withoutCredentials } from '../values/credentials.ts'

/** The runs on this machine, the newest first. With `folder`, those that were started in or are about what is below it. */
export async function runs({ folder }: { folder?: string } = {}): Promise<RunSummary[]> {
  const isBelow = (path: string) =>
    folder === undefined || join(path, '/').startsWith(join(resolve(folder), '/'))
  return (await readSummaries()).filter((run) => isBelow(run.folder) || isBelow(run.subject))
}

/** One run, with its reviews and logs. */
export async function show(run: string, views: ViewOptions = {}): Promise<RunRecord> {
  await checkViews(views)
  const record = await readRecord(run)
  await writeViews(record, views)
  return record
}

/** Does some work as a run of the history, with the views that were asked for. */
export async function recorded(
  command: string,
  request: Request,
  options: RunOptions & ViewOptions,
  work: (host: Host) => Promise<RunResult>,
): Promise<RunResult> {
  const host = new Host(options)
  const hasViews = await checkViews(options)
  if (hasViews && host.showSensitive)
    throw badInput(
      { file: '--show-sensitive' },
      'no secret is written to --markdown or --html, so leave one of them out.',
    )
  const publish = hasViews ? (record: RunRecord) => writeViews(record, options) : undefined
  return host.record({ command, ...subjectOf(request), publish }, () => work(host))
}

function subjectOf(request: Request): { subject: string; checkout: string } {
  if ('fleet' in request)
    return { subject: resolve(request.fleet), checkout: dirname(resolve(request.fleet)) }
  if ('source' in request)
    return { subject: withoutCredentials(request.source).replace(/\?.*/s, ''), checkout: '.' }
  const [first = '.', ...others] = request.folders ?? []
  return {
    subject: resolve(first) + (others.length > 0 ? ` and ${others.length} more` : ''),
    checkout: first,
  }
}

/** Says whether any is asked for. */
async function checkViews({ markdownFile, htmlFile }: ViewOptions): Promise<boolean> {
  const files = [markdownFile, htmlFile].filter((file) => file !== undefined)
  for (const file of files) await checkDestination(file)
  return files.length > 0
}

async function writeViews(record: RunRecord, { markdownFile, htmlFile }: ViewOptions): Promise<void> {
  if (markdownFile) await writeFile(markdownFile, (await import('../views/markdown.ts')).drawMarkdown(record))
  if (htmlFile) await writeFile(htmlFile, (await import('../views/html/page.ts')).drawPage(record))
}
