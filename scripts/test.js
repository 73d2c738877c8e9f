import { build, run } from './setup.js'
import { setUpToolchain } from './toolchain.js'

build()
await setUpToolchain()
run(process.execPath, ['node_modules/vitest/vitest.mjs', 'run', ...process.argv.slice(2)])
