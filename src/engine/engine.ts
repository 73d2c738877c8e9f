/** The `terraform` or `tofu` executable. */
export interface Engine {
  path: string
  name: EngineName
  version: string
}

export type EngineName = 'terraform' | 'tofu'

export const PRODUCT: Record<EngineName, string> = { terraform: 'Terraform', tofu: 'OpenTofu' }

/** The first release of each engine that has a feature. */
const SINCE = {
  supported: { terraform: '1.5', tofu: '1.6' },
  initAsJson: { terraform: '1.9', tofu: '1.7' },
  s3Endpoints: { terraform: '1.6', tofu: '1.6' },
  s3LockFile: { terraform: '1.10', tofu: '1.10' },
  /** Module sources may use variables, so installing needs them. */
  variablesAtInit: { terraform: '1.15', tofu: '1.8' },
  /** Backends and encryption may use variables, so every command needs them. */
  variablesEverywhere: { terraform: undefined, tofu: '1.8' },
  variablesAtApply: { terraform: '1.10', tofu: '1.11' },
}

export function has(engine: Engine, feature: keyof typeof SINCE): boolean {
  const since = SINCE[feature][engine.name]
  return since !== undefined && engine.version.localeCompare(since, 'en', { numeric: true }) >= 0
}

export function describeEngine({ name, version }: Pick<Engine, 'name' | 'version'>): string {
  return `${PRODUCT[name]} ${version}`
}

/** Which engine wrote a lock file or a state, judged by the registry that its providers came from. */
export function engineOfProviders(addresses: string): EngineName | undefined {
  if (addresses.includes('"registry.opentofu.org/')) return 'tofu'
  return addresses.includes('"registry.terraform.io/') ? 'terraform' : undefined
}
