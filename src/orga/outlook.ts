import type { Values } from '../deployment/deployment.ts'
import type { Filled } from '../fleet/template.ts'
import { childOf } from '../values/json.ts'
import type { Standing } from './changes.ts'
import { idOf, type OutputLink } from './model.ts'
import { marked } from './secrecy.ts'
import type { Survey } from './survey.ts'
import { withOutputs } from './variables.ts'

/** What a run knows of each deployment's outputs: from its apply, its plan, or else the state. */
export class Outlook {
  /** Those with changes to come, whose dependents can only be previewed. */
  readonly pending = new Set<string>()
  readonly #survey: Survey
  readonly #outputs = new Map<string, Values | 'unknown'>()

  constructor(survey: Survey) {
    this.#survey = survey
  }

  /** With no outputs, those in the state hold. */
  learn(id: string, pending: boolean, outputs?: Values | 'unknown'): void {
    if (pending) this.pending.add(id)
    else this.pending.delete(id)
    if (outputs) this.#outputs.set(id, outputs)
    else this.#outputs.delete(id)
  }

  /** A destroy gets what was last applied. */
  variablesOf({ id, target, variables }: Standing): Values {
    const secret = this.#survey.secrecyOf(id).variables
    if (!target) return marked(variables, secret)
    const all = withOutputs(marked(target.Variables, secret), target.VariablesFromOutputs, (link) =>
      this.#outputOf(link),
    )
    for (const name of secret) if (all[name]) all[name] = { ...all[name], sensitive: true }
    return all
  }

  #outputOf(link: OutputLink): Filled | undefined {
    const [id, name] = [idOf(link), link.OutputName]
    const known = this.#outputs.get(id)
    if (known === 'unknown') return { value: null, unknown: true }
    if (known) return Object.hasOwn(known, name) ? known[name] : undefined
    const value = childOf(this.#survey.state.entries.get(id)?.CurrentState.Outputs, name)
    return value === undefined ? undefined : { value }
  }
}
