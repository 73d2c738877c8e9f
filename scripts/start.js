import { ensureEngine } from './engine.js'
import { build, run, tfleet } from './setup.js'

build()
if (!(await ensureEngine())) process.exit(1)
const args = ['apply', '-f', 'examples/first-fleet/fleet.yaml', '--auto-approve', ...process.argv.slice(2)]
console.log(`$ tfleet ${args.join(' ')}`)
run(process.execPath, [tfleet, ...args])
