import { relative } from 'node:path'
import type { Planned } from '../../deployment/deployment.ts'
import type { Review } from '../../review/review.ts'
import type { Move } from './checkout.ts'

/** Where a plan of another checkout goes beyond a saved one, in what no resource's values show. */
export function differencesFrom(saved: Planned<unknown>, fresh: Planned<unknown>, move: Move): string[] {
  const [was, is] = [saved.review, fresh.review]
  const product = ({ engine }: Review) => engine.split(' ')[0]
  const place = ({ labels }: Review) => [labels?.account, labels?.region].join()
  const commandsOf = ({ commands }: Review) =>
    commands.map(({ origin, command, interpreter, workingDir }) => ({
      origin,
      key: JSON.stringify([origin, command, interpreter, workingDir]),
    }))
  const reviewed = new Set(commandsOf(was).map(({ key }) => key))
  // By content, since a script is in the checkout and in its copy too.
  const scripts = new Set(Object.values(saved.scripts ?? {}))
  return [
    !was.hasChanges && 'it was not going to change',
    move.path(was.state.location) !== is.state.location && `its state was at ${was.state.location}`,
    was.state.workspace !== is.state.workspace && `its workspace was ${was.state.workspace}`,
    product(was) !== product(is) && `its engine was ${was.engine}`,
    place(was) !== place(is) && 'it was for another account or region',
    ...commandsOf(is).map(
      ({ origin, key }) => !reviewed.has(key) && `${origin} runs a command that was not shown`,
    ),
    ...Object.entries(fresh.scripts ?? {}).map(
      ([path, digest]) => !scripts.has(digest) && `the script ${relative(move.to.root, path)} has changed`,
    ),
  ].filter((line) => typeof line === 'string')
}
