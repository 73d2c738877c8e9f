import { ensureEngine } from './engine.js'
import { build, run, tfleet } from './setup.js'

build()
if (!(await ensureEngine())) process.exit(1)
console.log('$ tfleet apply examples/hello --auto-approve')
run(process.execPath, [tfleet, 'apply', 'examples/hello', '--auto-approve', ...process.argv.slice(2)])
