import fc from 'fast-check'
import { isolatedEnvironment } from './environment.js'
import { toolchain } from './toolchain.js'

fc.configureGlobal({ seed: 20_261_225, numRuns: 200 })

const isolated = isolatedEnvironment(toolchain)
for (const name of Object.keys(process.env)) delete process.env[name]
Object.assign(process.env, isolated)

// Engines and providers live for seconds here, and need not spend them collecting garbage.
process.env.GOGC = '400'
