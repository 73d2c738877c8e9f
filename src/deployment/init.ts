import { chmod, readFile, stat, writeFile } from 'node:fs/promises'
import { join, sep } from 'node:path'
import { has } from '../engine/engine.ts'
import { TfleetError } from '../errors.ts'
import { ifPresent, PRIVATE_FILE } from '../files.ts'
import type { Attribute } from '../hcl/body.ts'
import { constantOf } from '../source/module.ts'
import { parseJson } from '../values/json.ts'
import { type Backend, credentialsOf, DEFAULT_BACKEND, locateState, type StateLocation } from './backend.ts'
import { check } from './outcome.ts'
import { announce, runQuietly, type Session, writeAssignments } from './session.ts'

export interface Initialised {
  backend: Backend
  /** What the folder was initialised with before. */
  previous?: Backend
  workspace: string
  location: StateLocation
  /** Points the folder back at `previous`. */
  undo(): Promise<void>
}

export async function init(session: Session): Promise<Initialised> {
  const { declarations, folder } = session
  const recordFile = recordPath(session)
  const previousRecord = await ifPresent(readFile(recordFile, 'utf8'))
  const previous = backendIn(previousRecord)
  const workspace = await workspaceOf(session)
  if (previous && !declarations.backend && declarations.complete) {
    throw backendRemoved(locateState(previous, workspace, folder.path))
  }

  await announce(session, 'init')
  const backendFile = await writeBackendSettings(session)
  const undo = async () => {
    if (previousRecord) await writeFile(recordFile, previousRecord)
  }
  try {
    check(session, 'init', await runQuietly(session, { name: 'init', backendFile }))
    const backend = await currentBackend(session)
    const location = locateState(backend, workspace, folder.path)
    if (session.context.mayApply && wouldVanish(session, backend, location)) throw stateNotKept(location)
    return { backend, previous, workspace, location, undo }
  } catch (error) {
    await undo()
    throw error
  } finally {
    // The engine writes the backend's credentials here, for anyone to read.
    await ifPresent(chmod(recordFile, PRIVATE_FILE.mode))
  }
}

/** Whether reading outputs can go ahead with the backend that the folder already has. */
export async function isInitialised(session: Session): Promise<boolean> {
  if (session.root || session.deployment.backendSettings.length > 0) return false
  return !session.declarations.backend || (await ifPresent(stat(recordPath(session)))) !== undefined
}

async function currentBackend(session: Session): Promise<Backend> {
  const backend = backendIn(await ifPresent(readFile(recordPath(session), 'utf8'))) ?? DEFAULT_BACKEND
  session.secrets.conceal(credentialsOf(backend.config))
  return backend
}

/** Despite its name, this file holds the backend's settings, not a state. */
function recordPath({ folder }: Session): string {
  return join(folder.dataDir, 'terraform.tfstate')
}

function backendIn(record: string | undefined): Backend | undefined {
  const { type, config } = (record && parseJson<{ backend?: Partial<Backend> }>(record).backend) || {}
  return type ? { type, config: config ?? {} } : undefined
}

async function workspaceOf({ root, folder }: Session): Promise<string> {
  const selected = await ifPresent(readFile(join(folder.dataDir, 'environment'), 'utf8'))
  return (!root && process.env.TF_WORKSPACE) || selected?.trim() || 'default'
}

async function writeBackendSettings(session: Session): Promise<string | undefined> {
  const settings = [...lockingSettings(session), ...session.deployment.backendSettings]
  for (const setting of [...settings, ...(session.declarations.backend?.settings ?? [])]) {
    session.secrets.conceal(credentialsOf({ [setting.name]: (await constantOf(setting)) ?? null }))
  }
  return settings.length > 0 ? writeAssignments(session, 'settings.tfbackend', settings) : undefined
}

/** S3 does not lock by default, and two applies then both create everything. A user's own backend is left as it is. */
function lockingSettings({ deployment }: Session): Attribute[] {
  const { configuration, engine, backendSettings } = deployment
  const generated = configuration.type === 'wrapped' && configuration.backendType === 's3'
  const decided = backendSettings.some(({ name }) => name === 'use_lockfile' || name === 'dynamodb_table')
  if (!generated || decided || !has(engine, 's3LockFile')) return []
  return [{ name: 'use_lockfile', expression: 'true', place: { file: '--backend' } }]
}

export function wouldVanish({ folder }: Session, backend: Backend, { file }: StateLocation): boolean {
  return folder.temporary && (backend.type === 'inmem' || file?.startsWith(folder.path + sep) === true)
}

function stateNotKept({ file }: StateLocation): TfleetError {
  const relative =
    file && !file.endsWith(`${sep}terraform.tfstate`) ? ' A relative path is inside that folder.' : ''
  return new TfleetError(
    'STATE_NOT_KEPT',
    `The state would vanish with the temporary work folder.${relative}`,
    {
      hint:
        'Keep the folder with --workdir DIR, or keep the state elsewhere with --backend TYPE and --backend-config ' +
        '(such as --backend local --backend-config path=/absolute/name.tfstate).',
    },
  )
}

function backendRemoved({ description }: StateLocation): TfleetError {
  const message = `This folder was initialised with a backend (${description}), but has none now.`
  return new TfleetError('BACKEND_CHANGED', message, {
    hint: "Give that backend again, or bring the state back with the engine's own init -migrate-state.",
  })
}
