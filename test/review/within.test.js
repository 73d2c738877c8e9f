import fc from 'fast-check'
import { expect, test } from 'vitest'
import { departures } from '../../src/review/within.ts'

const update = { actions: ['update'], before: { a: 1 }, after: { a: 2 } }
const replace = { ...update, actions: ['delete', 'create'] }
const creating = (after, after_unknown) => ({ actions: ['create'], before: null, after, after_unknown })
const isWithin = (approved, actual) =>
  departures(approved ? { r: approved } : {}, actual ? { r: actual } : {}).length === 0

test.each([
  ['the same change', update, update, true],
  ['no change', update, undefined, true],
  ['an update in place of a replacement', replace, update, true],
  ['a replacement in place of an update', update, replace, false],
  ['a change that was not shown', undefined, update, false],
  ['another starting point', update, { ...update, before: { a: 0 } }, false],
  ['another value', update, { ...update, after: { a: 3 } }, false],
  ['an unknown that became known', creating({}, { a: true }), creating({ a: 1 }), true],
  ['a known value that became unknown', creating({ a: 1 }), creating({}, { a: true }), false],
  ['a new key', creating({ m: {} }), creating({ m: { a: 1 } }), false],
  ['a known list in another order', creating({ a: [1, 2] }), creating({ a: [2, 1] }), false],
  [
    'a set that sorted itself',
    creating({ a: [9, null] }, { a: [false, true] }),
    creating({ a: [1, 9] }),
    true,
  ],
  [
    'a set that lost a known element',
    creating({ a: [9, null] }, { a: [false, true] }),
    creating({ a: [1, 2] }),
    false,
  ],
])('%s', (_, approved, actual, expected) => {
  expect(isWithin(approved, actual)).toBe(expected)
})

test('filling in unknowns, in any order, stays within; changing a known element never does', () => {
  const items = fc.uniqueArray(fc.tuple(fc.nat(), fc.boolean()), {
    minLength: 1,
    selector: ([value]) => value,
  })
  fc.assert(
    fc.property(items, (pairs) => {
      const unknown = [true, ...pairs.map(([, hidden]) => hidden)]
      const values = [-1, ...pairs.map(([value]) => value)]
      const approved = creating(
        { a: values.map((value, index) => (unknown[index] ? null : value)) },
        { a: unknown },
      )
      expect(isWithin(approved, creating({ a: values.toReversed() }))).toBe(true)
      const known = unknown.indexOf(false)
      if (known >= 0) expect(isWithin(approved, creating({ a: values.with(known, -2) }))).toBe(false)
    }),
  )
})
