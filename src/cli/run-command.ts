import { type Command, Option } from 'commander'
import { toFailure } from '../errors.ts'
import type { RunEvent, RunResult } from '../run/options.ts'
import { drawFailure } from '../views/diagnostics.ts'
import { drawJson } from '../views/json.ts'
import { drawEvent, isProblem } from '../views/progress.ts'
import { drawSummary } from '../views/summary.ts'
import { supervise } from './client.ts'
import {
  addDisplayFlags,
  addFleetFlags,
  addRequestFlags,
  collect,
  type DisplayFlags,
  NO_PROVIDER_HOST,
  parseJobs,
  type RequestFlags,
  toRequest,
} from './flags.ts'
import { askForYes } from './prompt.ts'
import type { Job } from './protocol.ts'
import { type Screen, stderr, stdout } from './screen.ts'

export type Verb = 'plan' | 'apply' | 'destroy'

export interface RunFlags extends RequestFlags, DisplayFlags {
  autoApprove?: boolean
  check?: boolean
  detailedExitcode?: boolean
  jobs?: number
  providerHost?: boolean
}

const QUESTIONS = {
  apply: 'Do you want to apply these changes?',
  destroy: 'Do you really want to destroy all of this?',
}

export function addRunFlags(command: Command, verb: Verb): Command {
  command.optionsGroup('Running:')
  if (verb !== 'plan') {
    command
      .option('--auto-approve', "don't ask for a yes")
      .option('--check', 'plan and show, and change nothing')
  }
  command.option('--detailed-exitcode', 'exit 2 when there are changes')
  command.addOption(new Option('--jobs <N>', 'deployments at once').argParser(parseJobs))
  command.option('--drift', 'show changes made outside the engine; in a fleet, plan everything')
  command.option(...NO_PROVIDER_HOST)
  addFleetFlags(command)
    .option('--prune', 'destroy deployments that have left the fleet, with nobody to ask')
    .option('--allow-destroy <GLOB>', 'let these protected resources be deleted or replaced', collect)
  return addDisplayFlags(addRequestFlags(command))
}

export async function runCommand(
  verb: Verb,
  folders: string[],
  flags: RunFlags,
  planArguments: string[],
): Promise<number> {
  const people = flags.json ? stderr : stdout
  const result = await runJob(verb, folders, flags, planArguments, people).catch((thrown): RunResult => {
    const error = toFailure(thrown)
    return { outcome: error.code === 'INTERRUPTED' ? 'interrupted' : 'failed', deployments: [], error }
  })
  if (result.deployments.length > 0 || !result.error)
    await people.print(drawSummary(result, verb === 'destroy', people.paint))
  if (result.error) await stderr.print(drawFailure(result.error, stderr.paint))
  if (flags.json) await stdout.print([drawJson(result)])

  if (result.outcome !== 'succeeded') return result.outcome === 'interrupted' ? 130 : 1
  return flags.detailedExitcode && result.deployments.some(({ review }) => review?.hasChanges) ? 2 : 0
}

async function runJob(
  verb: Verb,
  folders: string[],
  flags: RunFlags,
  planArguments: string[],
  people: Screen,
) {
  const approval = flags.autoApprove ? 'automatic' : process.stdin.isTTY ? 'ask' : undefined
  const call = flags.check ? 'plan' : verb
  const request = await toRequest(folders, flags, planArguments)
  // A person's yes does what --prune does. And with nobody to ask, it is the approval that is missing.
  const personDecides = call === 'plan' || approval !== 'automatic'
  const job: Job = {
    call,
    request: 'fleet' in request && personDecides ? { ...request, prune: true } : request,
    options: {
      providerHost: flags.providerHost,
      jobs: flags.jobs,
      showSensitive: flags.showSensitive,
      destroy: verb === 'destroy',
    },
    approval,
    verbose: flags.verbose,
  }
  return supervise<RunResult>(job, {
    draw: (events) => drawEvents(events, people),
    ask: (cancel) => askForYes(QUESTIONS[verb === 'destroy' ? verb : 'apply'], cancel),
  })
}

/** Errors and warnings go to standard error. Neighbours for one screen share a write, as a script can print millions. */
export async function drawEvents(events: RunEvent[], people: Screen): Promise<void> {
  const writes: { screen: Screen; lines: string[][] }[] = []
  for (const event of events) {
    const screen = isProblem(event) ? stderr : people
    if (writes.at(-1)?.screen !== screen) writes.push({ screen, lines: [] })
    writes.at(-1)?.lines.push(drawEvent(event, screen.paint))
  }
  for (const { screen, lines } of writes) await screen.print(lines.flat())
}
