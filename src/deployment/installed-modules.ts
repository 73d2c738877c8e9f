import { readFile } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import { ifPresent } from '../files.ts'
import { readModule } from '../source/module.ts'
import type { ModuleTree } from '../source/reach.ts'
import type { Session } from './session.ts'

/** By the key that `init` gave each: '' for the root, `a.b` for `module.a.module.b`. */
export async function installedModules({ folder, deployment }: Session): Promise<Map<string, ModuleTree>> {
  const manifest = await ifPresent(readFile(join(folder.dataDir, 'modules/modules.json'), 'utf8'))
  const installed: { Key: string; Dir: string }[] = [
    { Key: '', Dir: '.' },
    ...(manifest ? JSON.parse(manifest).Modules : []),
  ]
  const trees = new Map<string, ModuleTree>()
  for (const { Key, Dir } of installed.toSorted((a, b) => a.Key.length - b.Key.length)) {
    const parent = trees.get(Key.split('.').slice(0, -1).join('.'))
    const name = Key.split('.').at(-1) ?? ''
    // The manifest also keeps modules that are no longer called.
    if (
      trees.has(Key) ||
      (Key &&
        !parent?.declarations.blocks.some(({ type, labels }) => type === 'module' && labels[0] === name))
    )
      continue
    const tree = {
      declarations: await readModule(resolve(folder.path, Dir), deployment.engine.name),
      children: new Map(),
    }
    parent?.children.set(name, tree)
    trees.set(Key, tree)
  }
  return trees
}
