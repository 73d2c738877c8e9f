import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { gated, ONE_RESOURCE, sandbox, until } from '../support/sandbox.js'
import { stateServer } from '../support/server.js'
import { withEachEngine } from '../support/toolchain.js'

withEachEngine((engine, name) => {
  test('a temporary folder that holds errored.tfstate is kept, blocks the next run, and its advice works', async () => {
    const box = sandbox(engine, { 'm/main.tf': ONE_RESOURCE })
    const backend = await stateServer()
    const flags = ['--source', './m', '--backend', 'http', ...backend.flags, '--auto-approve', '--json']
    backend.refusesWrites = true
    const { error } = (await box.tfleet('apply', ...flags)).first
    expect(error.code).toBe('STATE_NOT_SAVED')

    backend.refusesWrites = false
    expect((await box.tfleet('apply', ...flags)).first.error.code).toBe('STATE_NOT_SAVED')
    const [folder] = readdirSync(join(box.home, 'work'))
    expect(existsSync(join(box.home, 'work', folder, 'errored.tfstate'))).toBe(true)

    const advice = error.hint.split('\n').slice(1).join('\n').replace(name, `"${engine}"`)
    await box.run('sh', ['-ec', advice])
    expect((await box.tfleet('apply', ...flags)).first.status).toBe('unchanged')
    expect(readdirSync(join(box.home, 'work'))).toEqual([])
  })

  test('a state that the engine can only print is rescued, and not shown', async () => {
    const box = sandbox(engine, {
      'main.tf': `
        terraform {
          backend "http" {}
        }
        resource "terraform_data" "a" {
          input = sensitive(join("", [for i in range(1000) : format("hush%01200d", i)]))
          provisioner "local-exec" { command = "mkdir errored.tfstate" }
        }`,
    })
    const backend = Object.assign(await stateServer(), { refusesWrites: true })
    const { first, all } = await box.tfleet(
      'apply',
      ...backend.flags,
      '--auto-approve',
      '--json',
      '--verbose',
    )
    const [file] = readdirSync(join(box.home, 'rescued'))
    expect(first.error.message).toContain(file)
    expect(JSON.parse(readFileSync(join(box.home, 'rescued', file), 'utf8')).resources[0].name).toBe('a')
    expect(all).not.toContain('hush0')
  })

  test('a held state lock is reported with its holder', async () => {
    const box = sandbox(engine, { 'main.tf': gated('a') })
    const holder = box.start(engine, ['apply', '-auto-approve'])
    await until(() => box.has('a.started'))
    const { Who, ID } = JSON.parse(box.read('.terraform.tfstate.lock.info'))
    const { first, stderr } = await box.tfleet('plan', '--json')
    box.write({ go: '' })
    await holder.done
    expect(first.error.code).toBe('STATE_LOCKED')
    expect(stderr).toContain(Who)
    expect(stderr).toContain(ID)
  })

  test('a killed engine is reported, then and by later runs until an apply ends', async () => {
    const box = sandbox(engine, { 'main.tf': gated('a') })
    const run = box.startTfleet(['apply', '--auto-approve'])
    await until(() => box.has('a.started'))
    process.kill(Number(box.read('a.pid')), 'SIGKILL')
    const { code, stderr } = await run.done
    expect(code).toBe(1)
    expect(stderr).toContain('The engine was killed by SIGKILL during apply')
    expect(stderr).toContain('may exist without being tracked')

    rmSync(box.path('terraform.tfstate'))
    box.write({ go: '' })
    expect((await box.tfleet('plan')).stdout).toContain('was killed')
    expect((await box.apply()).stderr).toContain('was killed')
    expect((await box.apply()).stderr).not.toContain('was killed')
  })
})
