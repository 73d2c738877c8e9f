import { mkdir, readdir, readFile, rm } from 'node:fs/promises'
import { join } from 'node:path'
import writeAtomically from 'write-file-atomic'
import { badInput } from '../errors.ts'
import { ifPresent, PRIVATE_FILE, PRIVATE_FOLDER } from '../files.ts'
import { homePath, makeHomePath } from '../home.ts'
import { withoutCredentials } from '../values/credentials.ts'
import type { Job } from './job.ts'
import type { JobResult } from './request.ts'

const VERSION = 1
/** What happened, and who decided. It holds no secret, and stays. */
const RECORD = 'job.json'
/** The whole job, for as long as it waits. */
const WAITING = 'waiting.json'

/** Terrakube's job ids are integers, and scripts may count on that. */
export async function newRun(): Promise<string> {
  const runs = await makeHomePath('runs')
  const last = (await readdir(runs)).reduce((highest, name) => Math.max(highest, Number(name) || 0), 0)
  for (let id = last + 1; ; id++) if (await mkdir(join(runs, String(id)), PRIVATE_FOLDER)) return String(id)
}

/** Where a job's files are while it waits. */
export function asideOf(run: string): string {
  return pathOf(run, 'files')
}

export function writeRecord(job: Job, outcome: JobResult['outcome'] | 'running'): Promise<void> {
  const { run, template, remote, branch, commit, folder, organization, workspace, progress: steps } = job
  const at = new Date().toISOString()
  const record = {
    version: VERSION,
    run,
    at,
    outcome,
    template,
    repo: withoutCredentials(remote.address),
    branch,
    commit,
    folder,
    organization,
    workspace,
    steps,
  }
  return writeAtomically(pathOf(run, RECORD), `${JSON.stringify(record, null, 2)}\n`, PRIVATE_FILE)
}

export function writeWaiting(job: Job): Promise<void> {
  return writeAtomically(pathOf(job.run, WAITING), JSON.stringify({ version: VERSION, job }), PRIVATE_FILE)
}

export async function readWaiting(run: string): Promise<Job> {
  const [waiting, record] = /^\d+$/.test(run)
    ? [await read<{ job: Job }>(run, WAITING), await read<JobResult>(run, RECORD)]
    : []
  if (waiting) return waiting.job
  if (record)
    throw badInput(
      { file: `run ${run}` },
      `it does not wait for approval. Its outcome is "${record.outcome}".`,
    )
  throw badInput({ file: `run ${run}` }, `there is no such run in ${homePath('runs')}.`)
}

export function removeWaiting(run: string): Promise<void> {
  return rm(pathOf(run, WAITING))
}

async function read<Content>(run: string, name: string): Promise<Content | undefined> {
  const file = pathOf(run, name)
  const text = await ifPresent(readFile(file, 'utf8'))
  if (text === undefined) return undefined
  let content: (Content & { version?: number }) | undefined
  try {
    content = JSON.parse(text)
  } catch {
    // Reported below: the parser's message would quote the file.
  }
  if (content?.version === VERSION) return content
  throw content?.version
    ? badInput({ file }, 'a later release of tfleet wrote it.', 'Upgrade tfleet.')
    : badInput({ file }, 'it is damaged.', 'Start the job again.')
}

function pathOf(run: string, name: string): string {
  return join(homePath('runs'), run, name)
}
