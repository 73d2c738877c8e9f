#!/usr/bin/env node
import { dismissSupervisor, warmUpSupervisor } from './spawn-supervisor.ts'

const args = process.argv.slice(2)
const [verb = ''] = args
if (['plan', 'apply', 'destroy', 'output', 'orga-deployer', 'terrakube', 'resume'].includes(verb)) {
  warmUpSupervisor()
  // This overwrites the arguments, so that a --var with a secret does not stay in the process list.
  process.title = `tfleet ${verb}`
}
const { runProgram } = await import('./program.ts')
process.exitCode = await runProgram(args).finally(dismissSupervisor)
// Temporal's runtime would keep a worker that failed to start alive.
if (verb === 'worker') process.exit()
