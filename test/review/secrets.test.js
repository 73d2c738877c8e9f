import { expect, test } from 'vitest'
import { secretsOfState } from '../../src/review/find-secrets.ts'

function resource(name, attributes, marked = [], dependencies = []) {
  const sensitive_attributes = marked.map((path) =>
    path.split('.').map((value) => ({ type: 'get_attr', value })),
  )
  return { mode: 'managed', type: 't', name, instances: [{ attributes, sensitive_attributes, dependencies }] }
}

const exposed = (...resources) => secretsOfState({ resources }).exposed

test('a secret is exposed when its holder, or what depends on that, has an unmarked copy', () => {
  const holder = resource('a', { input: 'hush' }, ['input'])
  expect(exposed(holder)).toEqual([])
  expect(exposed(resource('a', { input: 'hush', output: 'hush' }, ['input']))).toEqual(['hush'])
  expect(exposed(holder, resource('b', { url: 'db://u:hush@host' }, [], ['t.a']))).toEqual(['hush'])
})

test('a value that was public before something marked it is left usable', () => {
  const topic = resource('topic', { arn: 'arn:topic' })
  const parameter = resource('parameter', { value: 'arn:topic' }, ['value'], ['t.topic'])
  const user = resource('user', { topic: 'arn:topic' }, [], ['t.topic', 't.parameter'])
  expect(secretsOfState({ resources: [topic, parameter, user] })).toEqual({
    marked: ['arn:topic'],
    exposed: [],
  })
})

test('a copy of one secret does not make a secret inside it look public', () => {
  const password = resource('a', { input: 'hush', output: 'hush' }, ['input'])
  const url = resource('b', { input: 'db://hush', output: 'db://hush' }, ['input'])
  expect(exposed(password, url).sort()).toEqual(['db://hush', 'hush'])
})

test('a path leads through the wrapper of an attribute with no fixed type', () => {
  const input = { value: { type: 'hush', other: 'plain' }, type: ['object', {}] }
  expect(secretsOfState({ resources: [resource('a', { input }, ['input.type'])] }).marked).toEqual(['hush'])
})
