import type { PlanJson } from '../engine/plan-json.ts'
import { listed, TfleetError } from '../errors.ts'
import { POINTS } from '../fleet/hooks.ts'
import type { LocalCommand } from '../review/review.ts'
import { originalOf } from '../source/copy.ts'
import { digestOfFile, scriptsNamedBy } from '../source/scripts.ts'
import { provisioningOf } from './provisioners.ts'
import type { Session } from './session.ts'

/** The digest of each script that an apply may run, by its path. A saved plan does not hold them. */
export type Scripts = Record<string, string>

/** What an apply will run on this machine, masked. To approve its plan is to approve these. */
export async function commandsOf(
  session: Session,
  plan: PlanJson,
  changesResources: boolean,
): Promise<{ commands: LocalCommand[]; scripts: Scripts }> {
  const { goal, managed } = session.deployment
  const provisioning = await provisioningOf(session, plan)
  const hooks = (changesResources ? POINTS : ['after' as const]).flatMap((point) =>
    session.hooksAt(session, goal, point).map((hook) => ({ ...hook, point })),
  )
  const listOf = (...points: string[]) =>
    hooks
      .filter(({ point }) => points.includes(point))
      .map(
        ({ point, label }): LocalCommand => ({ origin: `hook ${goal}.${point}`, command: label, times: 1 }),
      )
  const commands = [
    ...listOf('beforeInit', 'before'),
    ...provisioning.commands,
    ...listOf('after', 'onFailure'),
  ]

  // A copy would run as it was approved, but not as its owner now expects. A saved run is meant to.
  const originals = provisioning.scripts.flatMap(
    (path) =>
      (goal === 'apply' && !session.context.saves && managed?.copy && originalOf(managed.copy, path)) || [],
  )
  const paths = [
    ...provisioning.scripts,
    ...originals,
    ...hooks.flatMap(({ label, folder }) => (folder ? scriptsNamedBy(label, folder) : [])),
  ]
  const mask = session.secrets.maskFor()
  return {
    commands: commands.map((each) => ({ ...each, command: mask(each.command) })),
    scripts: Object.fromEntries([...new Set(paths)].map((path) => [path, digestOfFile(path)])),
  }
}

export function checkScripts(scripts: Scripts): void {
  const changed = Object.keys(scripts).filter((path) => digestOfFile(path) !== scripts[path])
  if (changed.length === 0) return
  throw new TfleetError(
    'SCRIPT_CHANGED',
    `A script has changed since the plan, so nothing was applied.\n${listed(changed)}`,
    {
      hint: 'Run the command again to review a new plan.',
    },
  )
}

/** Those in a private copy are written anew for each plan. */
export function outsideCopy(scripts: Scripts = {}, { deployment: { managed } }: Session): Scripts {
  return Object.fromEntries(
    Object.entries(scripts).filter(([path]) => !managed?.copy || !originalOf(managed.copy, path)),
  )
}
