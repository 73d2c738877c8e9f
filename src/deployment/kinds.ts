import type { Context, Deployment, Lifecycle } from './deployment.ts'
import { TerraformLifecycle } from './lifecycle.ts'

/** The one place that knows the kinds of deployment. To a run, an artifact is opaque data. */
export function lifecycleOf(deployment: Deployment, context: Context): Lifecycle<unknown> {
  switch (deployment.kind) {
    case 'terraform':
      return new TerraformLifecycle(deployment, context)
  }
}
