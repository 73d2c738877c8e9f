import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { expect, test } from 'vitest'
import { PROJECT, sandbox, TFLEET } from '../support/sandbox.js'
import { withAnEngine } from '../support/toolchain.js'

const MB = 1_000_000

/** Applies a provisioner, and returns how much was printed and the peak memory of tfleet's two processes. */
async function measure(engine, command) {
  const box = sandbox(engine, {
    'peaks/.keep': '',
    'main.tf': `variable "s" {\n sensitive = true\n default = "a-secret"\n}
      resource "terraform_data" "a" {\n provisioner "local-exec" { command = "${command}" }\n}`,
  })
  const probe = pathToFileURL(join(PROJECT, 'test/support/peak-memory.fixture.js'))
  const env = { ...box.env, NODE_OPTIONS: `--import=${probe}`, PEAKS: box.path('peaks') }
  const child = spawn(process.execPath, [TFLEET, 'apply', '--auto-approve'], { cwd: box.dir, env })
  let printed = 0
  child.stdout.on('data', (chunk) => {
    printed += chunk.length
  })
  expect(await once(child, 'close')).toEqual([0, null])
  const peaks = readdirSync(box.path('peaks')).filter((name) => name !== '.keep')
  expect(peaks).toHaveLength(2)
  return { printed, peak: Math.max(...peaks.map((name) => Number(box.read(`peaks/${name}`)))) }
}

withAnEngine('a provisioner', (engine) => {
  // The engine itself reads a provisioner's output at about 1 MB a second.
  test('that prints 100 MB is shown whole, in flat memory', { timeout: 600_000 }, async () => {
    const lines = (bytes) => `yes ${'x'.repeat(499)} | head -c ${bytes}`
    const [small, large] = [await measure(engine, lines(5 * MB)), await measure(engine, lines(100 * MB))]
    expect(large.printed).toBeGreaterThan(100 * MB)
    expect(large.peak - small.peak).toBeLessThan(50 * MB)
  })

  test('that prints a line of several MB has it left out', async () => {
    const { printed } = await measure(engine, `head -c ${3 * MB} /dev/zero | tr '\\\\000' x`)
    expect(printed).toBeLessThan(10_000)
  })
})
