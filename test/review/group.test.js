import fc from 'fast-check'
import { expect, test } from 'vitest'
import { groupReviews } from '../../src/review/group.ts'
import { findOutliers } from '../../src/review/outliers.ts'
import { change, deploymentsOf, reviewOf } from '../support/record.js'

const groupsOf = (amount, changesAt) =>
  groupReviews(deploymentsOf('logs', amount, changesAt).map(({ review }) => review))
const sizes = (groups) => groups.map(({ members }) => members.length)
const create = (after) => [change('thing.a', null, after)]

test('what differs only by account, region and name is the same', () => {
  const groups = groupsOf(8, ({ account, region, target }, n) => [
    change(
      `thing.a["${target}"]`,
      { id: `i-${n}`, zone: null },
      { id: `i-${n}`, zone: `${region}a`, arn: `arn:${region}:${account}:logs-${target}` },
    ),
  ])
  expect(sizes(groups)).toEqual([8])
  expect(JSON.stringify(groups[0].shared)).toContain('arn:<region>:<account>:logs-<target>')
})

test("a constant that happens to be one deployment's own region or account is still the same", () => {
  const groups = groupsOf(8, ({ region }) =>
    create({ hub: 'arn:us-east-1:100000000001', link: `100000000001/${region}` }),
  )
  expect(sizes(groups)).toEqual([8])
  expect(JSON.stringify(groups[0].shared)).toContain('arn:us-east-1:100000000001')
})

test.each([
  ["another's region", ({ region }, n) => ({ at: n === 3 ? 'us-east-1' : region })],
  ["another's account", ({ account }, n) => ({ owner: n === 3 ? '100000000000' : account })],
  ['a number', (_, n) => ({ days: n === 3 ? 1 : 30 })],
  [
    'a line deep in a policy',
    (_, n) => ({
      policy: JSON.stringify({ Statement: [{ Action: ['s3:Get', n === 3 ? '*' : 's3:List'] }] }),
    }),
  ],
])('%s is a difference', (_, valuesAt) => {
  const groups = groupsOf(8, (labels, n) => create(valuesAt(labels, n)))
  expect(findOutliers(groups).map(({ group }) => group.members.map(({ id }) => id))).toEqual([
    ['logs/t1/eu-west-1'],
  ])
})

test('a text that looks like a placeholder is not taken for one', () => {
  expect(sizes(groupsOf(8, ({ region }, n) => create({ at: n === 3 ? '<region>' : region })))).toEqual([7, 1])
})

test("what a group shares, with a member's own names put back, is that member's own plan", () => {
  const word = fc.constantFrom(
    't0',
    't1',
    'us-east-1',
    'eu-west-1',
    '100000000000',
    '100000000001',
    'x',
    '-',
    '/',
    '1',
  )
  const text = fc.array(word, { maxLength: 4 }).map((words) => words.join(''))
  fc.assert(
    fc.property(fc.array(text, { minLength: 4, maxLength: 4 }), (texts) => {
      for (const { members, shared } of groupsOf(4, (_, n) => create({ value: texts[n] }))) {
        for (const { labels, changes } of members)
          expect(JSON.stringify(shared.changes).replace(/<(\w+)>/g, (_, name) => labels[name])).toBe(
            JSON.stringify(changes),
          )
      }
    }),
  )
})

test('one odd value is found where every deployment has a value of its own', () => {
  const groups = groupsOf(50, (_, n) => create({ cidr: `10.${n}.0.0/16`, public: n === 17 }))
  expect(findOutliers(groups)).toMatchObject([
    { what: 'thing.a.public', here: 'true', usually: 'false', others: 49 },
  ])
})

test('a missing change is odd too, but unrelated folders are not', () => {
  expect(findOutliers(groupsOf(6, (_, n) => (n === 2 ? [] : create({}))))).toMatchObject([
    { what: 'thing.a', here: undefined, usually: 'create' },
  ])
  const folders = ['app', 'db', 'net'].map((id, n) =>
    reviewOf(id, undefined, [change(`thing.r${n}`, null, {})]),
  )
  expect(findOutliers(groupReviews(folders))).toEqual([])
})
