import { chmod, readFile, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { type Diagnostic, TfleetError } from '../errors.ts'
import { ifPresent, PRIVATE_FILE } from '../files.ts'
import { makeHomePath } from '../home.ts'
import { readHistory, writeHistory } from './history.ts'
import { hasHooks } from './hook-points.ts'
import { UNTRACKED } from './outcome.ts'
import type { Workplace } from './session.ts'

/** A state that the backend did not take. It is the only record of what the apply did. */
export interface UnsavedState {
  file: string
  text: string
}

/** Stops a run that would start from a state which is known to be behind. */
export async function checkLastApply(workplace: Workplace): Promise<void> {
  const unsaved = await findUnsavedState(workplace)
  if (unsaved)
    throw stateNotSaved(workplace, unsaved, 'An earlier apply could not save its state to the backend.')
  const since = (await readHistory(workplace.folder.dataDir))?.unfinishedSince
  // For a fleet, the ledger says so, wherever the apply ran.
  if (since && !workplace.deployment.managed)
    workplace.warnings.add({
      summary: `The apply that started here at ${since} was killed`,
      detail: UNTRACKED,
    })
}

/** Marked before the engine starts, so that a crash leaves the mark behind. */
export function markApply(workplace: Workplace, phase: 'started' | 'applied' | 'ended'): Promise<void> {
  const { engine, goal } = workplace.deployment
  const unfinishedSince = phase === 'started' ? new Date().toISOString() : undefined
  const owesHooks = (phase !== 'ended' && hasHooks(workplace, goal, 'after')) || undefined
  return writeHistory(workplace.folder.dataDir, { engine: engine.name, unfinishedSince, owesHooks })
}

/** Whether the deployment's `after` hooks are to run even if its plan has nothing to do. */
export async function owesAfterHooks(workplace: Workplace): Promise<boolean> {
  const { goal, managed, hooks } = workplace.deployment
  if (!hooks || !hasHooks(workplace, goal, 'after')) return false
  return Boolean(managed ? managed.unfinished : (await readHistory(workplace.folder.dataDir))?.owesHooks)
}

export async function forgetUnfinishedApply(workplace: Workplace): Promise<void> {
  if ((await readHistory(workplace.folder.dataDir))?.unfinishedSince) await markApply(workplace, 'ended')
}

export async function findUnsavedState({ folder }: Workplace): Promise<UnsavedState | undefined> {
  const file = join(folder.path, 'errored.tfstate')
  const text = await ifPresent(readFile(file, 'utf8')).catch(() => '')
  if (text === undefined) return undefined
  if (text) await chmod(file, PRIVATE_FILE.mode)
  return { file, text }
}

/** When it can't even write `errored.tfstate`, the engine prints the state. That output has no name, so it is kept here. */
export async function rescueState(text: string, name = 'terraform.tfstate'): Promise<UnsavedState> {
  const file = join(
    await makeHomePath('rescued'),
    `${new Date().toISOString()}-${crypto.randomUUID()}-${name}`,
  )
  await writeFile(file, text, PRIVATE_FILE)
  return { file, text }
}

export function stateNotSaved(
  { folder, deployment }: Workplace,
  { file }: UnsavedState,
  message: string,
  diagnostics: Diagnostic[] = [],
): TfleetError {
  const { name } = deployment.engine
  return new TfleetError('STATE_NOT_SAVED', `${message} The only copy is ${file}`, {
    hint: [
      'Do not delete it, and do not apply again before it is saved. Once the backend works:',
      `  ${name} -chdir=${shellWord(folder.path)} state push ${shellWord(file)}`,
      `  rm ${shellWord(file)}`,
    ].join('\n'),
    diagnostics,
  })
}

export function shellWord(text: string): string {
  return /^[\w./:-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`
}
