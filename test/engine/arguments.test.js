import { expect, test } from 'vitest'
import { argumentsFor } from '../../src/engine/arguments.ts'

const COMMANDS = ['init', 'validate', 'plan', 'show', 'apply', 'state pull']

test.each([
  ['terraform', '1.5.7', true, ['plan']],
  ['terraform', '1.11.4', false, ['plan']],
  ['terraform', '1.11.4', true, ['plan', 'apply']],
  ['terraform', '1.15.0-rc1', false, ['init', 'plan']],
  ['tofu', '1.9.1', false, COMMANDS.filter((name) => name !== 'apply')],
  ['tofu', '1.11.5', false, COMMANDS],
])('%s %s (ephemeral: %s) gets its inputs only where it takes them', (name, version, ephemeral, expected) => {
  const argumentsOf = (command) =>
    argumentsFor(
      { name, version },
      { name: command, planFile: 'p', extra: [], ephemeral },
      { inputsFile: 'in' },
    )
  expect(COMMANDS.filter((command) => argumentsOf(command).includes('-var-file=in'))).toEqual(expected)
})
