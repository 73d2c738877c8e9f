import { expect, test } from 'vitest'
import { moduleName } from '../../src/source/address.ts'
import { declarationsIn } from '../../src/source/module.ts'

test('declarations are read from both syntaxes, and an override adds to a variable', async () => {
  const json = {
    variable: { b: { type: 'number', default: null } },
    terraform: [{ backend: { s3: { key: 'k' } } }],
  }
  const { variables, backend, broken } = await declarationsIn([
    {
      file: 'main.tf',
      text: 'variable a {\n  type = list(string)\n  description = "sensitive = true"\n}\nlocals { n = 1e3 }',
    },
    { file: 'more.tf.json', text: JSON.stringify(json) },
    { file: 'override.tf', text: 'variable "b" { sensitive = true }' },
  ])
  expect(broken).toBeUndefined()
  expect(variables.get('a')).toMatchObject({ takesText: false, sensitive: false, default: undefined })
  expect(variables.get('b')).toMatchObject({
    takesText: true,
    sensitive: true,
    default: { expression: 'null' },
  })
  expect(backend).toMatchObject({ type: 's3', settings: [{ name: 'key', expression: '"k"' }] })
})

test.each([
  ['terraform-aws-modules/vpc/aws', 'vpc'],
  ['app.terraform.io/acme/queue/aws', 'queue'],
  ['acme/iam/aws//modules/role', 'role'],
  ['github.com/acme/network', 'network'],
  ['git@github.com:acme/network.git?ref=release/1', 'network'],
  ['git::https://user:token@example.com/network.git', 'network'],
])('%s is called %s', (address, name) => {
  expect(moduleName({ type: 'remote', address })).toBe(name)
})
