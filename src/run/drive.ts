import type { Deployment } from '../deployment/deployment.ts'
import { advance, begin, type Decision, isFinished, type ScheduleEvent } from '../fleet/scheduler.ts'

interface Driver {
  jobs: number
  stop: AbortSignal
  /** Says whether the dependents may go ahead. Must not reject. */
  work(deployment: Deployment): Promise<boolean>
}

/** The local loop around the scheduler. Returns the deployments that it skipped. */
export function drive(deployments: Deployment[], { jobs, stop, work }: Driver): Promise<Deployment[]> {
  if (stop.aborted) return Promise.resolve(deployments)
  const nodes = new Map(deployments.map(({ id }, node) => [id, node]))
  const graph = deployments.map(({ needs }) => needs.flatMap((id) => nodes.get(id) ?? []))
  const skipped: Deployment[] = []

  return new Promise((resolve, reject) => {
    let current = begin(graph, jobs)
    const onStop = () => dispatch({ type: 'stop' })
    const dispatch = (event: ScheduleEvent) => {
      current = advance(current.schedule, event)
      carryOut(current)
    }
    const carryOut = ({ schedule, start, skip }: Decision) => {
      for (const node of skip) skipped.push(deployments[node] as Deployment)
      for (const node of start) {
        work(deployments[node] as Deployment).then(
          (succeeded) => dispatch({ type: 'ended', node, succeeded }),
          reject,
        )
      }
      if (!isFinished(schedule)) return
      stop.removeEventListener('abort', onStop)
      resolve(skipped)
    }
    stop.addEventListener('abort', onStop)
    carryOut(current)
  })
}
