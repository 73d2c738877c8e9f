import { hash } from 'node:crypto'
import { utimesSync } from 'node:fs'
import { expect, test } from 'vitest'
import { ONE_RESOURCE, sandbox } from '../support/sandbox.js'
import { withAnEngine } from '../support/toolchain.js'

withAnEngine('a saved run', (engine) => {
  test('replaces an empty file or an older run, and no other file', async () => {
    const box = sandbox(engine, { 'main.tf': ONE_RESOURCE, empty: '' })
    const { stderr } = await box.tfleet('plan', '--out', 'main.tf')
    expect([stderr, box.read('main.tf')]).toEqual([expect.stringContaining('not replaced'), ONE_RESOURCE])
    for (const _ of ['empty', 'older']) expect((await box.tfleet('plan', '--out', 'empty')).code).toBe(0)
  })

  test('and a review are never written over each other, or over a configuration', async () => {
    const box = sandbox(engine, { 'main.tf': ONE_RESOURCE })
    expect((await box.tfleet('plan', '--out', 'x', '--html', './x')).stderr).toContain(
      'two flags would write',
    )
    expect((await box.tfleet('plan', '--markdown', 'main.tf')).stderr).toContain('would be overwritten')
    expect([box.has('x'), box.read('main.tf')]).toEqual([false, ONE_RESOURCE])
  })

  test('is damaged if its checksum is right but its content is not', async () => {
    const box = sandbox(engine, { run: `tfleet saved run 1 plain ${hash('sha256', 'abc')}\nabc` })
    expect((await box.tfleet('apply', '--plan', 'run')).stderr).toContain('it is damaged. [BAD_INPUT]')
  })

  test('of a folder restores what the plan built, and undoes no edit', async () => {
    const main = `
      variable "name" { default = "code" }
      resource "terraform_data" "a" { input = ["\${var.name}.zip", "\${path.module}/build"] }\n`
    const written = ['code.zip', 'build/deep/index.js', 'notes.md', 'other.tf']
    const all = (text) => Object.fromEntries(written.map((name) => [`app/${name}`, text]))
    const box = sandbox(engine, { 'app/main.tf': main, ...all('# during') })
    // As a data source would, or an editor while the plan runs.
    const editing = setInterval(() => written.map((name) => utimesSync(box.path(`app/${name}`), 1, 1)), 5)
    const planned = await box.tfleet('plan', 'app', '--out', 'run').finally(() => clearInterval(editing))
    expect(planned.code, planned.all).toBe(0)

    box.write(all('# after'))
    const applied = await box.tfleet('apply', '--plan', 'run')
    expect(applied.code, applied.all).toBe(0)
    expect(written.map((name) => box.read(`app/${name}`))).toEqual([
      '# during',
      '# during',
      '# after',
      '# after',
    ])
  })
})
