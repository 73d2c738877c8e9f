import { readFile, rm, stat } from 'node:fs/promises'
import { join } from 'node:path'
import { describeEngine } from '../engine/engine.ts'
import { type EngineDiagnostic, findDocument } from '../engine/messages.ts'
import type { PlanJson } from '../engine/plan-json.ts'
import type { Outcome } from '../engine/runner.ts'
import { TfleetError } from '../errors.ts'
import { ifPresent } from '../files.ts'
import { changesOf, unchangedOutputs } from '../review/changes.ts'
import { type Findings, secretsOfPlan, secretsToBeMade } from '../review/find-secrets.ts'
import type { Marks } from '../values/marks.ts'
import type { Planned } from './deployment.ts'
import { check } from './outcome.ts'
import { forgetUnfinishedApply } from './recovery.ts'
import { announce, runEngine, runQuietly, type Session } from './session.ts'
import type { InspectedState } from './state.ts'

/** All that passes from a plan to its apply. */
export interface PlanArtifact {
  /** The engine's saved plan, in base64. */
  plan: string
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
  if (await session.root?.markRefusedOutputs(diagnostics)) return validate(session)
  check(session, 'validate', { ...outcome, diagnostics })
}

export async function savePlan(session: Session, state: InspectedState): Promise<Planned<PlanArtifact>> {
  const { deployment, secrets, folder, declarations } = session
  await announce(session, 'plan')
  const planFile = join(folder.scratch, 'plan')
  const outcome = await runPlan(session, planFile)
  if (outcome.code !== 0 && outcome.code !== HAS_CHANGES && (await ifPresent(stat(planFile)))) {
    // A failed plan can still be saved, and knows the secrets that its diagnostics may quote.
    await showPlan(session, planFile).catch(() => undefined)
  }
  check(session, 'plan', outcome, [0, HAS_CHANGES])

  const { plan, findings } = await showPlan(session, planFile)
  const hasChanges = outcome.code === HAS_CHANGES
  const { key: stateKey, newFile, ...reviewedState } = state
  const review = {
    id: deployment.id,
    engine: describeEngine(deployment.engine),
    state: reviewedState,
    hasChanges,
    ...changesOf(plan, secrets),
    warnings: session.warnings.take().map((warning) => secrets.diagnostic(warning)),
  }
  if (!hasChanges) {
    if (session.context.mayApply) await forgetUnfinishedApply(session)
    const outputs = deployment.goal === 'destroy' ? {} : unchangedOutputs(plan, secrets)
    return { status: 'unchanged', review, stateKey, outputs }
  }

  const artifact = {
    plan: await readFile(planFile, 'base64'),
    lockFile: await ifPresent(readFile(join(folder.path, '.terraform.lock.hcl'), 'utf8')),
    outputs: deployment.goal === 'destroy' ? {} : remainingOutputs(plan),
    secrets: findings,
    secretsToBeMade: secretsToBeMade(plan),
    newStateFile: newFile,
  }
  await rm(planFile)
  const ephemeral = [...declarations.variables]
    .filter(([, variable]) => variable.ephemeral)
    .map(([name]) => name)
  return { status: 'planned', review, stateKey, artifact, ephemeral }
}

async function runPlan(session: Session, planFile: string): Promise<Outcome> {
  const { goal, planArguments } = session.deployment
  const outcome = await runQuietly(session, {
    name: 'plan',
    planFile,
    destroy: goal === 'destroy',
    extra: planArguments,
  })
  return (await session.root?.markRefusedOutputs(outcome.diagnostics)) ? runPlan(session, planFile) : outcome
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

function remainingOutputs({ output_changes = {}, configuration }: PlanJson): Record<string, boolean> {
  const declared = Object.entries(configuration?.root_module?.outputs ?? {})
  const planned = declared.filter(([name]) => Object.hasOwn(output_changes, name))
  return Object.fromEntries(planned.map(([name, { sensitive = false }]) => [name, sensitive]))
}
