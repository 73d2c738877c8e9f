import { writeFile } from 'node:fs/promises'
import { dirname, resolve } from 'node:path'
import { badInput } from '../errors.ts'
import { checkDestination } from '../files.ts'
import type { About } from '../run/history/chronicle.ts'
import type { RunRecord } from '../run/history/record.ts'
import { Host } from '../run/host.ts'
import type { RunOptions, RunResult, ViewOptions } from '../run/options.ts'
import type { Request } from '../run/request.ts'
import { withoutCredentials } from '../values/credentials.ts'

/** Does some work as a run of the history, with the views that were asked for. */
export async function recorded(
  command: string,
  request: Request,
  options: RunOptions & ViewOptions,
  work: (host: Host) => Promise<RunResult>,
  onWorkers?: Pick<About, 'run' | 'origin'>,
): Promise<RunResult> {
  const host = new Host(options)
  const hasViews = await checkViews(options)
  if (hasViews && host.showSensitive)
    throw badInput(
      { file: '--show-sensitive' },
      'no secret is written to --markdown or --html, so leave one of them out.',
    )
  const publish = hasViews ? (record: RunRecord) => writeViews(record, options) : undefined
  const { subject, checkout } = subjectOf(request)
  const about = {
    command,
    subject,
    checkout: onWorkers?.origin ? undefined : checkout,
    publish,
    ...onWorkers,
  }
  const result = await host.record(about, () => work(host))
  return { ...result, run: onWorkers?.run ?? result.run }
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
export async function checkViews({ markdownFile, htmlFile }: ViewOptions): Promise<boolean> {
  const files = [markdownFile, htmlFile].filter((file) => file !== undefined)
  for (const file of files) await checkDestination(file)
  return files.length > 0
}

export async function writeViews(record: RunRecord, { markdownFile, htmlFile }: ViewOptions): Promise<void> {
  if (markdownFile) await writeFile(markdownFile, (await import('../views/markdown.ts')).drawMarkdown(record))
  if (htmlFile) await writeFile(htmlFile, (await import('../views/html/page.ts')).drawPage(record))
}
