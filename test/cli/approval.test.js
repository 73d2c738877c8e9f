import { expect, test } from 'vitest'
import { gated, ONE_RESOURCE, sandbox, until } from '../support/sandbox.js'
import { inTerminal } from '../support/terminal.js'
import { withAnEngine } from '../support/toolchain.js'

withAnEngine(
  'in a terminal',
  (engine) => {
    const two = { 'a/main.tf': ONE_RESOURCE, 'b/main.tf': ONE_RESOURCE }

    test('every plan is shown in colour, and one yes applies them all', async () => {
      const box = sandbox(engine, two)
      const terminal = inTerminal(box, 'apply a b')
      const asking = await terminal.waitFor('Enter a value:', '-e')
      expect(asking.match(/will be created/g)).toHaveLength(1)
      expect(asking).toMatch(/same in 2 deployments/)
      expect(asking).toContain('\x1b[32m')
      terminal.type('yes', 'Enter')
      const screen = await terminal.waitFor('exit code 0')
      expect(screen.match(/Enter a value/g)).toHaveLength(1)
      expect([box.tracked('a/terraform.tfstate'), box.tracked('b/terraform.tfstate')]).toEqual([['a'], ['a']])
    })

    test.each([
      [['y', 'Enter'], 1],
      [['YES', 'Enter'], 1],
      [['Enter'], 1],
      [['C-d'], 1],
      [['C-c'], 130],
    ])('%j does not approve', async (keys, code) => {
      const box = sandbox(engine, two)
      const terminal = inTerminal(box, 'apply a', { NO_COLOR: '1' })
      expect(await terminal.waitFor('Enter a value:', '-e')).not.toContain('\x1b[')
      terminal.type(...keys)
      await terminal.waitFor(`exit code ${code}\n`)
      expect(box.has('a/terraform.tfstate')).toBe(false)
    })

    test('closing the terminal during an apply loses nothing', async () => {
      const box = sandbox(engine, { 'main.tf': gated('a') })
      const terminal = inTerminal(box, 'apply --auto-approve')
      await until(() => box.has('a.started'))
      terminal.close()
      expect((await box.tfleet('plan', '--json')).first.error.code).toBe('FOLDER_BUSY')
      box.write({ go: '' })
      expect((await box.apply('--lock-timeout', '1m')).first.status).toBe('unchanged')
    })
  },
  ['tmux'],
)

withAnEngine('with no terminal', (engine) => {
  test('a yes on a pipe approves nothing', async () => {
    const box = sandbox(engine, { 'main.tf': ONE_RESOURCE })
    const { code, json, stderr } = await box.tfleet('apply', '--json', { input: 'yes\n' })
    expect(code).toBe(1)
    expect(json).toMatchObject({ error: { code: 'APPROVAL_NEEDED' }, deployments: [{ status: 'planned' }] })
    expect(stderr).toContain('--auto-approve')
    expect(box.has('terraform.tfstate')).toBe(false)
  })

  test('--check changes nothing, even with --auto-approve, and no changes need no approval', async () => {
    const box = sandbox(engine, { 'main.tf': ONE_RESOURCE })
    expect((await box.tfleet('apply', '--check', '--auto-approve', '--detailed-exitcode')).code).toBe(2)
    expect(box.has('terraform.tfstate')).toBe(false)
    await box.apply()
    const state = box.read('terraform.tfstate')
    expect((await box.tfleet('destroy', '--check', '--auto-approve')).stdout).toContain('will be destroyed')
    expect((await box.tfleet('apply')).code).toBe(0)
    expect(box.read('terraform.tfstate')).toBe(state)
  })
})
