import type {
  OrgaDeployerOptions,
  OrgaDeployerRequest,
  OrgaDeployerResult,
} from '../orga/deployer/request.ts'

/** Runs one of AWS Orga Deployer's own commands on a package. It writes no `output.json`: that is in the result. */
export async function orgaDeployer(
  request: OrgaDeployerRequest,
  options: OrgaDeployerOptions = {},
): Promise<OrgaDeployerResult> {
  return (await import('../orga/deployer/commands.ts')).runDeployer(request, options)
}
