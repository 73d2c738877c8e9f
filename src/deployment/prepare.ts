import { writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { steersEngine } from '../engine/environment.ts'
import { lastOfEach } from '../hcl/assignments.ts'
import { type Declarations, readModule } from '../source/module.ts'
import type { Input, Wrapped } from './deployment.ts'
import { fetchModule } from './fetch.ts'
import { GeneratedRoot, refuseForeignFolder } from './generated-root.ts'
import { ambientInputs, checkNoneMissing, secretsAmong, toAttribute, undeclared } from './inputs.ts'
import { checkLastApply } from './recovery.ts'
import { type Session, Warnings, type Workplace, writeAssignments } from './session.ts'

/** Makes a work folder ready for `init`, and learns the secrets among the inputs before any engine sees them. */
export async function prepare(
  parts: Pick<Workplace, 'deployment' | 'context' | 'secrets' | 'folder'>,
  purpose: 'change' | 'read',
): Promise<Session> {
  const workplace: Workplace = { ...parts, warnings: new Warnings(), origins: new Map() }
  const { configuration, engine, inputs } = workplace.deployment
  await checkLastApply(workplace)

  if (configuration.type === 'wrapped') return prepareWrapped(workplace, configuration, purpose)
  const declarations = await readModule(configuration.folder, engine.name)
  await writeInputs(workplace, declarations, [...(await ambientInputs(configuration.folder)), ...inputs])
  return { ...workplace, declarations }
}

async function prepareWrapped(
  workplace: Workplace,
  wrapped: Wrapped,
  purpose: 'change' | 'read',
): Promise<Session> {
  const { engine, inputs } = workplace.deployment
  await refuseForeignFolder(workplace.folder.path)
  const module = await readModule(await fetchModule(workplace, wrapped.source), engine.name)
  const root = await GeneratedRoot.create(workplace, wrapped, module)
  const { declarations } = root

  if (declarations.complete) {
    const unknown = lastOfEach(inputs).filter(({ name }) => !declarations.variables.has(name))
    if (unknown.length > 0) throw undeclared(unknown, declarations.variables.keys())
    if (purpose === 'change') checkNoneMissing(inputs, declarations)
  }
  const ignored = Object.keys(process.env).filter(
    (name) =>
      steersEngine(name) && (!name.startsWith('TF_VAR_') || declarations.variables.has(name.slice(7))),
  )
  if (ignored.length > 0) {
    const detail = 'A module run by its source depends only on what tfleet is given.'
    workplace.warnings.add({ summary: `Ignored in the environment: ${ignored.join(', ')}`, detail })
  }

  await writeInputs(workplace, declarations, inputs)
  await root.write()
  return { ...workplace, declarations, root }
}

async function writeInputs(
  workplace: Workplace,
  declarations: Declarations,
  allValues: Input[],
): Promise<void> {
  workplace.secrets.declare(await secretsAmong(allValues, declarations))
  const inputs = lastOfEach(workplace.deployment.inputs)
  if (inputs.length === 0) return
  const attributes = await Promise.all(inputs.map((input) => toAttribute(input, declarations)))
  workplace.inputsFile = await writeAssignments(workplace, 'inputs.tfvars', attributes)
}

/** A new generated root must install the very providers that made the plan. A user's own lock file is never touched. */
export async function restoreLockFile(
  { root, folder }: Session,
  lockFile: string | undefined,
): Promise<void> {
  if (root && lockFile) await writeFile(join(folder.path, '.terraform.lock.hcl'), lockFile)
}
