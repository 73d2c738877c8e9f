import type { ResourceChange, StackResourceSummary } from '@aws-sdk/client-cloudformation'
import type { ResourceChangeJson } from '../../engine/plan-json.ts'
import { isObject, type Json, mapValues, parseJson } from '../../values/json.ts'

const UNKNOWN = '{{changeSet:KNOWN_AFTER_APPLY}}'

/** A change set's entry in the form of Terraform's plan. Its address is its logical id. */
export function asResourceChange(change: ResourceChange): ResourceChangeJson {
  const {
    LogicalResourceId: name = '',
    ResourceType: type = '',
    Action,
    BeforeContext,
    AfterContext,
    Details = [],
  } = change
  const after = Action === 'Remove' ? null : propertiesIn(AfterContext)
  return {
    address: name,
    mode: 'managed',
    type,
    name,
    action_reason: change.Replacement === 'Conditional' ? 'replace_may_be_needed' : undefined,
    change: {
      actions: actionsOf(change),
      before: Action === 'Add' ? null : propertiesIn(BeforeContext),
      after,
      after_unknown: unknownsIn(after),
      importing: Action === 'Import' ? { id: change.PhysicalResourceId } : undefined,
      replace_paths: Details.flatMap(({ Target }) =>
        Target?.Name && /Always|Conditionally/.test(Target.RequiresRecreation ?? '') ? [[Target.Name]] : [],
      ),
    },
  }
}

export function asDeletion({
  LogicalResourceId,
  ResourceType,
  PhysicalResourceId = '',
}: StackResourceSummary): ResourceChangeJson {
  const BeforeContext = JSON.stringify({ Properties: { PhysicalResourceId } })
  return asResourceChange({ Action: 'Remove', LogicalResourceId, ResourceType, BeforeContext })
}

/** What may be replaced counts as replaced, so that a guard sees it. */
function actionsOf({ Action, Replacement, PolicyAction }: ResourceChange): string[] {
  if (Action === 'Add') return ['create']
  if (Action === 'Import') return ['no-op']
  if (Action === 'Remove') return [PolicyAction === 'Retain' ? 'forget' : 'delete']
  return Replacement === 'True' || Replacement === 'Conditional' ? ['create', 'delete'] : ['update']
}

/** With the resource's attributes, such as `DeletionPolicy`, beside them. */
function propertiesIn(context = '{}'): Json {
  const { Properties, ...attributes } = parseJson<Record<string, Json>>(context)
  return { ...attributes, ...(isObject(Properties) && Properties) }
}

function unknownsIn(value: Json): Json {
  if (Array.isArray(value)) return value.map(unknownsIn)
  return isObject(value) ? mapValues(value, unknownsIn) : typeof value === 'string' && value.includes(UNKNOWN)
}
