import { join, resolve } from 'node:path'
import type { RunRecord, RunSummary } from '../run/history/record.ts'
import { readRecord, readSummaries } from '../run/history/runs.ts'
import type { ViewOptions } from '../run/options.ts'
import { checkViews, writeViews } from './recorded.ts'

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
