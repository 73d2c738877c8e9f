// Prints CI's closing line. The arguments are the exit codes of `npm test` and of `npm run check`.
import { existsSync, readFileSync } from 'node:fs'

const [tests, checks] = process.argv.slice(2).map(Number)
const file = '.cache/test-results.json'
const { numPassedTests = 0, numFailedTests = 0 } = existsSync(file)
  ? JSON.parse(readFileSync(file, 'utf8'))
  : {}

// A failed build or check is in no test's result, and counts as one failure.
const failed = (numFailedTests || Number(tests !== 0)) + Number(checks !== 0)
console.log(`${numPassedTests} passed, ${failed} failed`)
process.exitCode = failed > 0 ? 1 : 0
