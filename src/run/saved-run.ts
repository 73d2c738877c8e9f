import { readFile } from 'node:fs/promises'
import { resolve } from 'node:path'
import type { Deployment } from '../deployment/deployment.ts'
import { badInput, messageOf } from '../errors.ts'
import { PRIVATE_FILE } from '../files.ts'
import type { Review } from '../review/review.ts'
import type { Settings } from './request.ts'
import { readSettings } from './settings.ts'

const FORMAT = 'tfleet saved run'
const VERSION = 1

/** Plans that `plan` saved, to be applied by this process or another on the same machine. */
export interface SavedRunRequest {
  savedRun: string
  /** The ephemeral inputs, which are never saved. */
  inputs?: Settings
}

/** A plan with changes, as plain data. */
export interface PendingPlan {
  deployment: Deployment
  review: Review
  artifact: unknown
  ephemeral: string[]
}

interface SavedRun {
  format: typeof FORMAT
  version: number
  plans: PendingPlan[]
}

export async function saveRun(file: string, pending: PendingPlan[]): Promise<void> {
  const plans = pending.map((plan) => {
    const inputs = plan.deployment.inputs.filter(({ name }) => !plan.ephemeral.includes(name))
    return { ...plan, deployment: { ...plan.deployment, inputs } }
  })
  const saved: SavedRun = { format: FORMAT, version: VERSION, plans }
  const { default: writeAtomically } = await import('write-file-atomic')
  await writeAtomically(file, JSON.stringify(saved), PRIVATE_FILE)
}

export async function loadRun(request: SavedRunRequest): Promise<PendingPlan[]> {
  const { plans } = await readSavedRun(resolve(request.savedRun))
  const inputs = await readSettings(request.inputs, '--var')
  const ephemeral = new Set(plans.flatMap((plan) => plan.ephemeral))
  const fixed = inputs.filter(({ name, fromFile }) => !ephemeral.has(name) && !fromFile)
  if (fixed[0]) throw badInput(fixed[0].place, 'only an ephemeral input can be given to a saved run.')

  return plans.map((plan) => {
    const given = inputs.filter(({ name }) => plan.ephemeral.includes(name))
    return { ...plan, deployment: { ...plan.deployment, inputs: [...plan.deployment.inputs, ...given] } }
  })
}

async function readSavedRun(file: string): Promise<SavedRun> {
  const text = await readFile(file, 'utf8').catch((error) => {
    throw badInput({ file }, `can't be read (${messageOf(error)}).`)
  })
  let saved: Partial<SavedRun> | undefined
  try {
    saved = JSON.parse(text)
  } catch {
    // Reported below: the parser's message would quote the file.
  }
  if (saved?.format !== FORMAT)
    throw badInput({ file }, 'this is not a saved run, or it is damaged.', 'Plan again.')
  if (saved.version !== VERSION)
    throw badInput({ file }, 'a later release of tfleet saved this run.', 'Upgrade tfleet.')
  return saved as SavedRun
}
