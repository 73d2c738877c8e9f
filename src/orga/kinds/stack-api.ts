import { randomUUID } from 'node:crypto'
import { setTimeout } from 'node:timers/promises'
import {
  CloudFormationClient,
  CreateChangeSetCommand,
  type CreateChangeSetInput,
  DeleteChangeSetCommand,
  DeleteStackCommand,
  DescribeChangeSetCommand,
  DescribeStackEventsCommand,
  DescribeStacksCommand,
  ExecuteChangeSetCommand,
  paginateDescribeChangeSet,
  paginateListChangeSets,
  paginateListStackResources,
  type ResourceChange,
  type Stack,
  type StackResourceSummary,
} from '@aws-sdk/client-cloudformation'
import { type Access, allPages, clientConfig, PATIENT } from '../../aws/client.ts'
import { type Diagnostic, TfleetError } from '../../errors.ts'

const FIRST_POLL_MS = 250
const LONGEST_POLL_MS = 3000

/** A stack that a change set has named, but that nothing has created yet. */
export const PLACEHOLDER = 'REVIEW_IN_PROGRESS'

/** The API has no code for this. AWS fails such a change set, and some other servers refuse to create it. */
const NOTHING_TO_DO = /didn't contain changes|No updates are to be performed/

export interface ChangeSet {
  StackName: string
  ChangeSetName: string
}

/** The calls to CloudFormation that a deployment needs, each seen to its end. */
export class StackApi {
  readonly #client: CloudFormationClient

  private constructor(client: CloudFormationClient) {
    this.#client = client
  }

  static async open(access: Access, endpoint: string | undefined): Promise<StackApi> {
    return new StackApi(new CloudFormationClient({ ...(await clientConfig(access)), ...PATIENT, endpoint }))
  }

  close(): void {
    this.#client.destroy()
  }

  async find(StackName: string): Promise<Stack | undefined> {
    try {
      const [stack] = (await this.#client.send(new DescribeStacksCommand({ StackName }))).Stacks ?? []
      return stack?.StackStatus === 'DELETE_COMPLETE' ? undefined : stack
    } catch (error) {
      const { name, message } = error as Error
      if (name === 'ValidationError' && message.includes('does not exist')) return undefined
      throw error
    }
  }

  resourcesOf(StackName: string): Promise<StackResourceSummary[]> {
    const pages = paginateListStackResources({ client: this.#client }, { StackName })
    return allPages(pages, (page) => page.StackResourceSummaries)
  }

  async createChangeSet(input: CreateChangeSetInput): Promise<ChangeSet | undefined> {
    try {
      const { StackId = '', Id = '' } = await this.#client.send(
        new CreateChangeSetCommand({ ClientToken: randomUUID(), ...input }),
      )
      return { StackName: StackId, ChangeSetName: Id }
    } catch (error) {
      if (NOTHING_TO_DO.test((error as Error).message)) return undefined
      throw error
    }
  }

  /** Waits for a change set. Returns nothing if it has nothing to do, and no resources if only outputs change. */
  async changesIn(changeSet: ChangeSet, stop: AbortSignal): Promise<ResourceChange[] | undefined> {
    const { Status, StatusReason = '' } = await poll(
      () => this.#describe(changeSet),
      ({ Status = '' }) => /^CREATE_(PENDING|IN_PROGRESS)$/.test(Status),
      stop,
    )
    if (Status === 'FAILED' && NOTHING_TO_DO.test(StatusReason)) return undefined
    if (Status !== 'CREATE_COMPLETE') throw new Error(`The change set failed. ${StatusReason}`)

    const list = (IncludePropertyValues?: boolean) =>
      allPages(
        paginateDescribeChangeSet({ client: this.#client }, { ...changeSet, IncludePropertyValues }),
        (page) => page.Changes?.flatMap(({ ResourceChange }) => ResourceChange ?? []),
      )
    // The list with values leaves out some resources that may change, so it only adds to the plain one.
    const withValues = new Map((await list(true)).map((change) => [change.LogicalResourceId, change]))
    return (await list()).map((change) => ({ ...withValues.get(change.LogicalResourceId), ...change }))
  }

  async execute(changeSet: ChangeSet, stop: AbortSignal): Promise<Stack> {
    const ClientRequestToken = randomUUID()
    const stampOf = (stack?: Stack) => `${stack?.StackStatus} ${stack?.LastUpdatedTime?.getTime()}`
    const before = stampOf(await this.find(changeSet.StackName))
    await this.#client
      .send(new ExecuteChangeSetCommand({ ...changeSet, ClientRequestToken }))
      .catch((error) => {
        if (!/^(InvalidChangeSetStatus|ChangeSetNotFound)/.test(error.name)) throw error
        throw new TfleetError(
          'STATE_MOVED',
          'The stack has changed since the change set was made. Nothing was applied.',
          {
            hint: 'Run the command again to review a new one.',
          },
        )
      })
    // For a moment, the stack may still show how its last operation ended.
    const isWaiting = async () =>
      /^(AVAILABLE|EXECUTE_IN_PROGRESS)$/.test((await this.#describe(changeSet)).ExecutionStatus ?? '')
    const stack = await poll(
      () => this.find(changeSet.StackName),
      async (found) => isBusy(found) || (stampOf(found) === before && (await isWaiting())),
      stop,
    )
    if (stack && /^(CREATE|UPDATE|IMPORT)_COMPLETE$/.test(stack.StackStatus ?? '')) return stack
    throw await this.#failure(changeSet.StackName, stack, ClientRequestToken)
  }

  async delete(StackName: string, stop: AbortSignal): Promise<void> {
    const ClientRequestToken = randomUUID()
    await this.#client.send(new DeleteStackCommand({ StackName, ClientRequestToken }))
    const left = await poll(
      () => this.find(StackName),
      (found) => found !== undefined && found.StackStatus !== 'DELETE_FAILED',
      stop,
    )
    if (left) throw await this.#failure(StackName, left, ClientRequestToken)
  }

  async deleteChangeSet(changeSet: ChangeSet): Promise<void> {
    await this.#client.send(new DeleteChangeSetCommand(changeSet))
  }

  /** Unless another run has a change set on it. */
  async deletePlaceholder({ StackName, ChangeSetName }: ChangeSet, stop: AbortSignal): Promise<void> {
    const all = await allPages(
      paginateListChangeSets({ client: this.#client }, { StackName }),
      (page) => page.Summaries,
    )
    if (all.some(({ StackId, ChangeSetId }) => StackId === StackName && ChangeSetId !== ChangeSetName)) return
    if ((await this.find(StackName))?.StackStatus === PLACEHOLDER) await this.delete(StackName, stop)
  }

  #describe(changeSet: ChangeSet) {
    return this.#client.send(new DescribeChangeSetCommand(changeSet))
  }

  async #failure(StackName: string, stack: Stack | undefined, token: string): Promise<TfleetError> {
    const { StackEvents = [] } = await this.#client
      .send(new DescribeStackEventsCommand({ StackName }))
      .catch(() => ({ StackEvents: [] }))
    const diagnostics = StackEvents.filter(
      ({ ClientRequestToken, ResourceStatus }) =>
        ClientRequestToken === token && ResourceStatus?.endsWith('_FAILED'),
    )
      .toReversed()
      .map(({ LogicalResourceId, ResourceStatus = '', ResourceStatusReason }): Diagnostic => {
        return {
          severity: 'error',
          summary: ResourceStatusReason ?? ResourceStatus,
          address: LogicalResourceId,
        }
      })
    const message = `The stack ended as ${stack?.StackStatus ?? 'DELETE_COMPLETE'}. ${stack?.StackStatusReason ?? ''}`
    return new TfleetError('APPLY_FAILED', message.trim(), { diagnostics })
  }
}

function isBusy(stack: Stack | undefined): boolean {
  return stack?.StackStatus?.endsWith('_IN_PROGRESS') === true
}

async function poll<T>(
  ask: () => Promise<T>,
  goesOn: (answer: T) => boolean | Promise<boolean>,
  signal: AbortSignal,
): Promise<T> {
  for (let pause = FIRST_POLL_MS; ; pause = Math.min(pause * 2, LONGEST_POLL_MS)) {
    const answer = await ask()
    if (!(await goesOn(answer))) return answer
    await setTimeout(pause, undefined, { signal }).catch(() => {
      throw new TfleetError('INTERRUPTED', 'Stopped waiting for CloudFormation, which goes on by itself.', {
        hint: 'Apply again when it is done, so that the state records it.',
      })
    })
  }
}
