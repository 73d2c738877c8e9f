import type { Outputs } from '../deployment/deployment.ts'
import type { Output } from '../review/secrets.ts'
import type { DeploymentResult, RunResult } from '../run/options.ts'
import { stringifyJson } from '../values/json.ts'
import { MASKED } from '../values/mask.ts'
import { asLines, asText, type Paint } from './style.ts'

/** The outputs, and then how the run ended. */
export function drawSummary(
  { deployments, outcome }: RunResult,
  destroying: boolean,
  paint: Paint,
): string[] {
  const outputs = deployments.flatMap((each) => drawOutputsOf(each, paint))
  const statuses = new Map<string, number>()
  for (const { status } of deployments) statuses.set(status, (statuses.get(status) ?? 0) + 1)
  const words: Record<string, string> = {
    applied: destroying ? 'destroyed' : 'applied',
    unchecked: 'unchanged by the ledger',
  }
  const totals =
    [...statuses].map(([status, amount]) => `${amount} ${words[status] ?? status}`).join(', ') ||
    'nothing to do'
  const verdict = {
    succeeded: paint('green', paint('bold', 'Done:')),
    failed: paint('red', paint('bold', 'Not done:')),
    interrupted: paint('yellow', paint('bold', 'Interrupted:')),
  }[outcome]
  const problems = deployments.length > 1 ? deployments.flatMap(drawProblem) : []
  return [...outputs, ...(outputs.length > 0 ? [''] : []), `${verdict} ${totals}.`, ...problems]
}

export function drawOutputsOf({ id, status, outputs }: DeploymentResult, paint: Paint): string[] {
  if (status === 'unchecked' || Object.keys(outputs).length === 0) return []
  return ['', paint('bold', `Outputs of ${asText(id)}:`), ...drawOutputs(outputs).map((line) => `  ${line}`)]
}

function drawProblem({ id, error }: DeploymentResult): string[] {
  return error ? [`  ${asText(id)}: ${asLines(error.message)[0]}`] : []
}

export function drawOutputs(outputs: Outputs): string[] {
  return Object.entries(outputs).flatMap(([name, output]) => asLines(`${name} = ${drawOutput(output)}`))
}

export function drawOutput({ value }: Output): string {
  return value === MASKED ? MASKED : stringifyJson(value, 2)
}
