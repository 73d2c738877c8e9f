import { readFile, rm, stat } from 'node:fs/promises'
import { join } from 'node:path'
import { describeEngine } from '../engine/engine.ts'
import { type EngineDiagnostic, findDocument } from '../engine/messages.ts'
import type { PlanJson } from '../engine/plan-json.ts'
import type { Outcome } from '../engine/runner.ts'
import { badInput, TfleetError } from '../errors.ts'
import { ifPresent } from '../files.ts'
import { changesOf, driftOf } from '../review/changes.ts'
import { type Findings, secretsOfPlan, secretsToBeMade } from '../review/find-secrets.ts'
import type { Review } from '../review/review.ts'
import { intentOf } from '../review/within.ts'
import { mapValues } from '../values/json.ts'
import type { Marks } from '../values/marks.ts'
import type { Planned } from './deployment.ts'
import { markRefusedOutputs } from './generated-files.ts'
import { check } from './outcome.ts'
import { plannedOutputs, produced } from './outputs.ts'
import { LOCK_FILE } from './provider-cache.ts'
import { forgetUnfinishedApply } from './recovery.ts'
import { announce, runEngine, runQuietly, type Session } from './session.ts'
import { factsOf, type InspectedState } from './state.ts'

/** All that passes from a plan to its apply. */
export interface PlanArtifact {
  /** The engine's saved plan, in base64. There is none if all that changes is where the state is. */
  plan?: string
  workspace: string
  lockFile?: string
  /** The outputs that the apply leaves, and whether each is sensitive. The state omits those that are null. */
  outputs: Record<string, boolean>
  secrets: Findings
  secretsToBeMade: Record<string, Marks>
  newStateFile?: string
}

/** The only sure sign of changes: a plan that only changes an output, moves, imports or forgets counts none. */
const HAS_CHANGES = 2

export async function validate(session: Session): Promise<void> {
  await announce(session, 'validate')
  const outcome = await runEngine(session, { name: 'validate' })
  const { diagnostics = [] } = findDocument<{ diagnostics?: EngineDiagnostic[] }>(outcome.stdout) ?? {}
  if (await markRefusedOutputs(session, diagnostics)) return validate(session)
  check(session, 'validate', { ...outcome, diagnostics })

  const { broken } = session.declarations
  if (broken && session.deployment.configuration.type === 'wrapped') {
    const hint = 'This is a fault in tfleet. Until it is mended, write that part another way.'
    throw badInput(
      broken,
      "the engine accepts this, but tfleet can't parse it to find the module's outputs.",
      hint,
    )
  }
}

export async function savePlan(session: Session, state: InspectedState): Promise<Planned<PlanArtifact>> {
  const { deployment, folder, declarations } = session
  const { goal, managed } = deployment
  const planFile = join(folder.scratch, 'plan')
  // A fleet's deployment that was never applied may have no inputs yet, and has nothing to destroy.
  const { plan, findings, hasChanges } =
    managed && goal === 'destroy' && state.empty ? NO_PLAN : await makePlan(session, planFile)

  const review = reviewOf(session, state, plan, hasChanges || managed?.moveTo !== undefined)
  const { outputs, values } = goal === 'destroy' ? { outputs: {}, values: {} } : plannedOutputs(session, plan)
  if (!review.hasChanges && session.context.mayApply) await forgetUnfinishedApply(session)
  const artifact = review.hasChanges &&
    !managed?.preview && {
      plan: hasChanges ? await readFile(planFile, 'base64') : undefined,
      workspace: state.workspace,
      lockFile: await ifPresent(readFile(join(folder.path, LOCK_FILE), 'utf8')),
      outputs: mapValues(
        values,
        (_, name) => plan.configuration?.root_module?.outputs?.[name]?.sensitive === true,
      ),
      secrets: findings,
      secretsToBeMade: secretsToBeMade(plan),
      newStateFile: state.newFile,
    }
  await rm(planFile, { force: true })

  const variablesThatAre = (flag: 'ephemeral' | 'sensitive') =>
    [...declarations.variables].flatMap(([name, variable]) => (variable[flag] ? name : []))
  return {
    review,
    stateKey: state.key,
    state: factsOf(state.content),
    current: produced(session, state.content.outputs ?? {}).values,
    values,
    outputs: review.hasChanges ? {} : outputs,
    intent: managed ? intentOf(plan) : {},
    artifact: artifact || undefined,
    ephemeral: variablesThatAre('ephemeral'),
    sensitive: variablesThatAre('sensitive'),
    fetched: session.fetched,
  }
}

const NO_PLAN = { plan: {} as PlanJson, findings: { marked: [], exposed: [] }, hasChanges: false }

function reviewOf(
  session: Session,
  { location, workspace, empty }: InspectedState,
  plan: PlanJson,
  hasChanges: boolean,
): Review {
  const { deployment, secrets, warnings } = session
  const changes = changesOf(plan, secrets)
  // A refresh-only plan changes the state and nothing else, and must not be approved unseen.
  const onlyRefreshes = hasChanges && changes.changes.length === 0
  return {
    id: deployment.id,
    engine: describeEngine(deployment.engine),
    state: { location, workspace, empty },
    hasChanges,
    ...changes,
    drift: deployment.showDrift || onlyRefreshes ? driftOf(plan, secrets) : [],
    notes: [],
    warnings: warnings.take().map((warning) => secrets.diagnostic(warning)),
  }
}

async function makePlan(session: Session, planFile: string) {
  await announce(session, 'plan')
  const outcome = await runPlan(session, planFile)
  if (outcome.code !== 0 && outcome.code !== HAS_CHANGES && (await ifPresent(stat(planFile)))) {
    // A failed plan can still be saved, and knows the secrets that its diagnostics may quote.
    await showPlan(session, planFile).catch(() => undefined)
  }
  check(session, 'plan', outcome, [0, HAS_CHANGES])
  return { ...(await showPlan(session, planFile)), hasChanges: outcome.code === HAS_CHANGES }
}

async function runPlan(session: Session, planFile: string): Promise<Outcome> {
  const { goal, planArguments: extra, managed } = session.deployment
  const outcome = await runQuietly(session, {
    name: 'plan',
    planFile,
    destroy: goal === 'destroy',
    extra,
    lock: !managed?.preview,
  })
  return (await markRefusedOutputs(session, outcome.diagnostics)) ? runPlan(session, planFile) : outcome
}

async function showPlan(session: Session, planFile: string): Promise<{ plan: PlanJson; findings: Findings }> {
  const outcome = await runEngine(session, { name: 'show', planFile })
  check(session, 'plan', outcome)
  const plan = findDocument<PlanJson>(outcome.stdout)
  if (!plan?.format_version?.startsWith('1.')) {
    throw new TfleetError('PLAN_FAILED', 'The engine gave no plan in a format that this tfleet can read.')
  }
  const findings = secretsOfPlan(plan)
  session.secrets.learn(findings)
  return { plan, findings }
}
