import { badInput } from '../../errors.ts'
import type { Organization } from '../../fleet/organization.ts'
import { Approval } from '../../run/approval.ts'
import { Host } from '../../run/host.ts'
import { Run } from '../../run/run.ts'
import type { JsonObject } from '../../values/json.ts'
import { type Standing, statusOf } from '../changes.ts'
import { type Key, TEMP_FOLDER } from '../model.ts'
import { loadPackage } from '../package/load.ts'
import { takesAccount, takesRegion } from '../package/scope.ts'
import { forget, recordHashes } from '../recorder.ts'
import { Storage } from '../stored/storage.ts'
import { type Survey, survey } from '../survey.ts'
import { DeployerGraph } from './graph.ts'
import { completedOutput, listOutput, runOutput } from './output.ts'
import type { OrgaDeployerOptions, OrgaDeployerRequest, OrgaDeployerResult } from './request.ts'
import { type Result, UNTOUCHED } from './results.ts'

type Ending = Partial<OrgaDeployerResult>

export async function runDeployer(
  request: OrgaDeployerRequest,
  options: OrgaDeployerOptions,
): Promise<OrgaDeployerResult> {
  const { packageFile = 'package.yaml', tempDir = TEMP_FOLDER, include, exclude } = request
  const tags = [include, exclude].flatMap((filter) => [
    ...(filter?.AccountTags ?? []),
    ...(filter?.OUTags ?? []),
  ])
  const malformed = tags.find((tag) => !tag.includes('='))
  if (malformed !== undefined) throw badInput({ file: malformed }, 'a tag is written as KEY=VALUE.')

  const host = new Host(options)
  const storage = await Storage.open(await loadPackage(packageFile), host, tempDir)
  const ending = await runOn(storage, request, host, options).finally(() => storage.close())
  host.rethrow()
  return { outcome: 'succeeded', hasChanges: false, deployments: [], ...ending }
}

async function runOn(
  storage: Storage,
  request: OrgaDeployerRequest,
  host: Host,
  approver: OrgaDeployerOptions,
): Promise<Ending> {
  const { command, forceOrgaRefresh: refreshOrganization, forceUpdate, dryRun } = request
  if (command === 'orga')
    return { output: (await storage.organization(refreshOrganization)) as object as JsonObject }

  if (command === 'apply' || command === 'update-hash' || (command === 'remove-orphans' && !dryRun))
    await storage.lock(request.lockTimeout)
  const select = (_: Key[], organization: Organization) => (key: Key) =>
    passesFilters(request, organization, key)
  const found = await survey(storage, { select, refreshOrganization, forceUpdate }, host)
  if (command === 'remove-orphans') return removeOrphans(found, host, dryRun)

  const selected = [...found.standings.values()].filter(({ skipped }) => !skipped)
  const pending = selected.filter(({ action }) => action !== 'NoChanges')
  await warnOfFiltered(found, host)
  await host.emit({ type: 'pending', deployments: selected.map(statusOf) })
  if (command === 'list')
    return { hasChanges: pending.length > 0, output: listOutput(found, host.showSensitive) }
  if (pending.length === 0) return {}

  const answer = await new Approval(host, approver).ask([])
  if (answer !== 'approved') return { outcome: answer === 'stopped' ? 'interrupted' : 'declined' }
  if (command === 'update-hash') return updateHashes(found, pending)

  const rules = {
    protect: found.package.protect,
    allowDestroy: request.allowDestroy,
    needsPrune: () => false,
    keepHint: '',
  }
  const cache = await storage.makeCache()
  const parts = {
    survey: found,
    chosen: pending,
    rules,
    cache,
    keepsWorkFolders: request.keepDeploymentCache,
    lockTimeout: request.lockTimeout,
  }
  const graph = new DeployerGraph(parts, command)
  const mayApply = command === 'apply'
  const { outcome, deployments } = await host.record(
    { command: `orga-deployer ${command}`, subject: found.package.file, checkout: found.package.folder },
    async () => {
      await host.chronicle?.decided(true, approver.autoApprove ? 'automatic' : 'asked')
      return Run.through({ graph, host, mayApply }, (run) =>
        mayApply ? run.applyAsPlanned() : run.plan().then(() => run.review()),
      )
    },
  )
  const hasChanges = [...graph.progress.values()].some(({ result }) => result?.ResultedInChanges)
  return { outcome, hasChanges, deployments, output: runOutput(found, graph, deployments, mayApply) }
}

function passesFilters(
  { include, exclude }: OrgaDeployerRequest,
  organization: Organization,
  key: Key,
): boolean {
  const scopes = { Include: include, Exclude: exclude }
  const takesModule =
    include?.Modules?.includes(key.Module) !== false && !exclude?.Modules?.includes(key.Module)
  return takesModule && takesRegion(scopes, key.Region) && takesAccount(scopes, organization, key.AccountId)
}

function warnOfFiltered({ standings }: Survey, host: Host): Promise<void> {
  const { length } = [...standings.values()].filter(
    ({ skipped, action }) => skipped === 'filtered' && action !== 'NoChanges',
  )
  return host.warn(
    length > 0
      ? [{ severity: 'warning', summary: `Pending changes that the filters leave out: ${length}` }]
      : [],
  )
}

/** Records that the modules as they are now have been applied, and runs none of them. */
async function updateHashes(found: Survey, pending: Standing[]): Promise<Ending> {
  const isStale = ({ current, target }: Standing) =>
    current && target && current.ModuleHash !== target.ModuleHash
  const results = pending.map((standing): [Standing, Result] => {
    if (isStale(standing)) return [standing, { Result: 'Updated the module hash', ResultedInChanges: true }]
    return [
      standing,
      standing.action === 'ConditionalUpdate'
        ? UNTOUCHED
        : { Result: 'No action needed', ResultedInChanges: false },
    ]
  })
  await recordHashes(found, pending.filter(isStale))
  return { hasChanges: pending.some(isStale), output: completedOutput(found, results) }
}

async function removeOrphans(found: Survey, host: Host, dryRun = false): Promise<Ending> {
  const isOrphan = ({ AccountId, Region }: Key) =>
    !found.organization.Accounts[AccountId]?.EnabledRegions.includes(Region)
  const orphans = [...found.state.entries].filter(([, { Deployment }]) => isOrphan(Deployment))
  const reasons = ['its account is not active, or no longer has that region']
  await host.emit({
    type: 'pending',
    deployments: orphans.map(([id]) => ({ id, change: 'forget', reasons })),
  })

  const recorded = [...found.ledger.records].filter(([, { key }]) => isOrphan(key))
  if (!dryRun)
    await forget(
      found,
      [...orphans, ...recorded].map(([id]) => id),
    )
  return {
    hasChanges: orphans.length > 0,
    output: { OrphanedDeployments: orphans.map(([, { Deployment }]) => ({ ...Deployment })) },
  }
}
