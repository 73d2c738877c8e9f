#!/usr/bin/env node
import { runProgram } from './program.ts'

const args = process.argv.slice(2)
// This overwrites the arguments, so that a --var with a secret does not stay in the process list.
process.title = ['tfleet', ...args.slice(0, 1).filter((word) => /^[a-z]+$/.test(word))].join(' ')
process.exitCode = await runProgram(args)
