import { expect, test } from 'vitest'
import { changedSettings, credentialsOf, locateState } from '../../src/engine/backend.ts'

test.each([
  ['s3', { bucket: 'b', key: 'k' }, 'default', 's3://b/k'],
  ['s3', { bucket: 'b', key: 'k', workspace_key_prefix: null }, 'blue', 's3://b/env:/blue/k'],
  ['gcs', { bucket: 'b', prefix: 'p' }, 'default', 'gs://b/p/default.tfstate'],
  [
    'azurerm',
    { storage_account_name: 'a', container_name: 'c', key: 'k' },
    'blue',
    'azurerm://a/c/kenv:blue',
  ],
  [
    'http',
    { address: 'https://me:hush@host/s', password: 'hush' },
    'default',
    'http backend, address=https://***@host/s',
  ],
  ['local', { path: '../s' }, 'default', '/s'],
])('a state in %s %j, workspace %s, is at %s', (type, config, workspace, description) => {
  expect(locateState({ type, config }, workspace, '/app').description).toBe(description)
})

test('new credentials and new null settings are no change of backend', () => {
  const before = { type: 's3', config: { key: 'k', token: 'old', assume_role: { role_arn: 'r' } } }
  const after = {
    type: 's3',
    config: { key: 'k', token: 'new', assume_role: { role_arn: 'r', tags: null }, acl: null },
  }
  expect(changedSettings(before, after)).toEqual([])
  expect(changedSettings(before, { type: 's3', config: { assume_role: { role_arn: 'r' } } })).toEqual(['key'])
})

test('credentials are told from settings that only sound like them', () => {
  const config = {
    secret_key: 'a',
    key: 'k',
    skip_credentials_validation: 'true',
    role: { web_identity_token: 'b' },
  }
  expect(credentialsOf(config)).toEqual(['a', 'b'])
})
