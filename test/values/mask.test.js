import fc from 'fast-check'
import { expect, test } from 'vitest'
import { credentialsIn, withoutCredentials } from '../../src/values/credentials.ts'
import { parseJson } from '../../src/values/json.ts'
import { MASKED, Mask } from '../../src/values/mask.ts'

const word = (minLength) => fc.string({ unit: fc.constantFrom(...'XYZ"\\\né😀'), minLength, maxLength: 12 })

test('no secret survives, however secrets overlap and whatever is around them', () => {
  const secrets = fc.array(
    word(4).filter((secret) => secret.trim() !== ''),
    { minLength: 1, maxLength: 5 },
  )
  fc.assert(
    fc.property(secrets, word(0), (all, glue) => {
      const masked = new Mask(all).text(glue + all.join(glue))
      for (const secret of all) expect(masked).not.toContain(secret)
    }),
  )
})

test('overlapping secrets leave no tail showing', () => {
  expect(new Mask(['abcdef', 'defghi']).text('<abcdefghi>')).toBe(`<${MASKED}>`)
})

test('a secret is found quoted, encoded, in another case and line by line', () => {
  const secret = 'First "line" <a>\nsecond line'
  const mask = new Mask([secret])
  for (const form of [
    JSON.stringify(secret).slice(1, -1),
    encodeURIComponent(secret),
    secret.toUpperCase(),
    'second line',
  ]) {
    expect(mask.text(form)).toBe(MASKED)
  }
  expect(mask.text(btoa(secret))).toMatch(/^\(sensitive value\)=*$/)
})

test('a very short secret is masked only as a whole word, and an empty one not at all', () => {
  expect(new Mask(['a', '', ' ']).text('a cat, "a"')).toBe(`${MASKED} cat, "${MASKED}"`)
})

test('masking a value keeps the types of all that is no secret', () => {
  const value = parseJson(
    '{"pin": 4321, "big": 9007199254740993, "list": [true, null, "x-hush-x"], "hush": 1}',
  )
  expect(new Mask(['4321', 'hush']).value(value)).toEqual({
    pin: MASKED,
    big: value.big,
    list: [true, null, `x-${MASKED}-x`],
    [MASKED]: 1,
  })
})

test.each([
  ['git::https://me:p4ss@host/r.git', ['p4ss']],
  ['https://t0ken@host/r.zip?access_token=abc&ref=v1', ['t0ken', 'abc']],
  ['git::ssh://git@host/r.git?sshkey=a2V5', ['a2V5']],
])('the credentials in %s are found', (address, credentials) => {
  expect(credentialsIn(address)).toEqual(credentials)
  for (const credential of credentials) expect(withoutCredentials(address)).not.toContain(credential)
})
