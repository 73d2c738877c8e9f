import { changesOf } from '../../src/review/changes.ts'
import { Secrets } from '../../src/review/secrets.ts'
import { countStatuses } from '../../src/run/history/record.ts'

const REGIONS = ['us-east-1', 'eu-west-1']

/** A resource's change as in plan JSON. */
export function change(address, before, after, more = {}) {
  const [type, name] = address.split(/[.[]/)
  const actions = more.replace_paths
    ? ['delete', 'create']
    : [before ? (after ? 'update' : 'delete') : 'create']
  return { address, mode: 'managed', type, name, change: { actions, before, after, ...more } }
}

export function reviewOf(id, labels, resource_changes) {
  return {
    id,
    labels,
    engine: 'OpenTofu 1.11.5',
    state: { location: `s3://states/${id}/terraform.tfstate`, workspace: 'default', empty: false },
    hasChanges: resource_changes.length > 0,
    ...changesOf({ resource_changes }, new Secrets(false)),
    commands: [],
    drift: [],
    notes: [],
    warnings: [],
  }
}

/** Deployments of one module, two to an account. `changesAt` gets each one's labels and number. */
export function deploymentsOf(module, amount, changesAt) {
  return Array.from({ length: amount }, (_, n) => {
    const labels = {
      module,
      target: `t${n >> 1}`,
      region: REGIONS[n % 2],
      account: String(100_000_000_000 + (n >> 1)),
    }
    const id = `${module}/${labels.target}/${labels.region}`
    const review = reviewOf(id, labels, changesAt(labels, n))
    return {
      id,
      labels,
      review,
      status: review.hasChanges ? 'planned' : 'unchanged',
      outputs: {},
      needs: [],
      spans: [],
      log: [],
    }
  })
}

export function recordOf(deployments) {
  const origin = {
    by: 'ana on laptop',
    startedAt: '2026-01-02T03:04:05.000Z',
    folder: '/work',
    subject: 'fleet.yaml',
  }
  return {
    run: '1',
    command: 'plan',
    ...origin,
    outcome: 'succeeded',
    approvals: [],
    counts: countStatuses(deployments),
    deployments,
  }
}
