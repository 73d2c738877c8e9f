import { dirname, resolve } from 'node:path'
import type { PlanJson, ResourceChangeJson } from '../engine/plan-json.ts'
import { withoutInstanceKeys } from '../engine/state-json.ts'
import type { Block } from '../hcl/body.ts'
import type { LocalCommand } from '../review/review.ts'
import { originalOf } from '../source/copy.ts'
import { attributeOf } from '../source/module.ts'
import { scriptsIn, scriptsNamedBy } from '../source/scripts.ts'
import { installedModules } from './installed-modules.ts'
import type { Session } from './session.ts'

/** A provisioner that an apply will run. */
interface Provisioner {
  /** Of its resource, without instance keys. */
  address: string
  block: Block
  times: number
}

/**
 * The commands that a plan's provisioners will run on this machine, and the scripts that any of them
 * may run. They are read from the source, since plan JSON has neither `when` nor a command that is not a constant.
 */
export async function provisioningOf(
  session: Session,
  plan: PlanJson,
): Promise<{ commands: LocalCommand[]; scripts: string[] }> {
  const provisioners = await provisionersOf(session, plan)
  const copy = session.deployment.managed?.copy
  const commands = provisioners
    .filter(({ block }) => block.labels[0] === 'local-exec')
    .map(({ address, block, times }): LocalCommand => {
      const [command = '', interpreter, workingDir] = ['command', 'interpreter', 'working_dir'].map(
        (name) => attributeOf(block, name)?.expression,
      )
      const place = { ...block.place, file: (copy && originalOf(copy, block.place.file)) ?? block.place.file }
      return { origin: address, command, interpreter, workingDir, times, place }
    })

  const folders = new Set(provisioners.map(({ block }) => dirname(block.place.file)))
  const scripts = [
    ...[...folders].flatMap(scriptsIn),
    ...provisioners.flatMap(({ block }) => scriptsOf(block, session.folder.path)),
  ]
  return { commands, scripts }
}

async function provisionersOf(session: Session, plan: PlanJson): Promise<Provisioner[]> {
  const changes = (plan.resource_changes ?? []).filter((change) => timesOf(change).length > 0)
  if (changes.length === 0) return []
  const modules = await installedModules(session)
  const blocksOf = new Map<string, Block[]>()
  for (const [key, { declarations }] of modules) {
    const prefix = key
      .split('.')
      .flatMap((name) => (name ? `module.${name}.` : []))
      .join('')
    for (const block of declarations.blocks) {
      const provisioners = block.body.blocks.filter(({ type }) => type === 'provisioner')
      const name =
        block.type === 'removed'
          ? attributeOf(block, 'from')?.expression.replaceAll('"', '')
          : block.labels.join('.')
      // An override's provisioners replace the others, and come last.
      if (provisioners.length > 0) blocksOf.set(prefix + name, provisioners)
    }
  }

  const found = new Map<string, Provisioner>()
  for (const change of changes) {
    const address = withoutInstanceKeys(change.address)
    for (const [index, block] of (blocksOf.get(address) ?? []).entries()) {
      const when = attributeOf(block, 'when')?.expression.includes('destroy') ? 'delete' : 'create'
      const key = `${address} ${index}`
      if (timesOf(change).includes(when))
        found.set(key, { address, block, times: (found.get(key)?.times ?? 0) + 1 })
    }
  }
  return [...found.values()]
}

/** The engine runs no destroy-time provisioner of a resource that is tainted or deposed. */
function timesOf({ mode, change, deposed, action_reason }: ResourceChangeJson): string[] {
  const broken = deposed || action_reason === 'replace_because_tainted'
  return mode === 'managed'
    ? change.actions.filter((action) => action === 'create' || (action === 'delete' && !broken))
    : []
}

function scriptsOf(block: Block, root: string): string[] {
  const module = dirname(block.place.file)
  const textOf = (name: string) => attributeOf(block, name)?.expression ?? ''
  const workingDir = textOf('working_dir')
    .replace(/^path\.module$|\$\{path\.module\}/, () => module)
    .replaceAll('"', '')
  // A path may start from the module, the root or the working folder, and an expression does not say which.
  const named = ['command', 'script', 'scripts'].map((name) =>
    textOf(name)
      .replace(/\$\{(abspath\()?path\.\w+\)?\}/g, '.')
      .replace(/\\["n]/g, ' ; '),
  )
  return [...new Set([module, root, resolve(root, workingDir)])].flatMap((folder) =>
    scriptsNamedBy(named.join('\n'), folder),
  )
}
