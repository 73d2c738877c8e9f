import { randomUUID } from 'node:crypto'
import { mkdtempSync, realpathSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, beforeAll } from 'vitest'
import { fleetBox } from './fleet.js'
import { startMoto } from './moto.js'
import { removeFolder, TFLEET } from './sandbox.js'
import { startService, startTemporal } from './temporal.js'
import { toolchain } from './toolchain.js'

/** A module that touches NAME.started, waits for the file `go`, and adds a line to the journal. */
export const GATED = `
variable "name" {}
variable "after" { default = null }
resource "terraform_data" "gated" {
  input = var.after
  provisioner "local-exec" {
    command = "cd \\"$DIR\\"; echo $PPID > \${var.name}.pid; touch \${var.name}.started; while [ ! -e go ] && [ -e \${var.name}.started ]; do sleep 0.1; done; echo +\${var.name} >> journal"
  }
}
output "id" { value = terraform_data.gated.id }
`

/** Temporal, moto and a store for a suite. Its workers share no folder with each other or with the command. */
export function withCluster(storeIn = (base) => join(base, 'store')) {
  const services = []
  const cluster = {
    async startWorker(flags = [], env = {}) {
      const cwd = mkdtempSync(join(cluster.base, 'worker-'))
      const options = {
        cwd,
        env: { ...process.env, ...cluster.moto.env, TFLEET_HOME: join(cwd, 'home'), ...env },
      }
      services.push(
        await startService(
          process.execPath,
          [TFLEET, 'worker', ...cluster.flags, ...flags],
          'is ready',
          options,
        ),
      )
      return services.at(-1)
    },
    /** A fleet with its states in moto, whose `run` goes to the workers. */
    fleet(engine, fleet, files) {
      const common = {
        name: `f${randomUUID()}`,
        engine,
        backend: { s3: { bucket: 'states', region: 'us-east-1' } },
        environment: { DIR: '${{ env.DIR }}' },
      }
      const box = fleetBox(engine, { ...common, ...fleet }, { 'gated/main.tf': GATED, ...files })
      Object.assign(box.env, cluster.moto.env)
      return {
        ...box,
        name: common.name,
        setFleet: (next) => box.setFleet({ ...common, ...next }),
        onWorkers: (verb, ...args) => box.tfleet(verb, ...cluster.flags, '--json', ...args),
        startOnWorkers: (verb, ...args) => box.startTfleet([verb, ...cluster.flags, ...args]),
        /** From a machine with no checkout and no history. */
        resume: (run, ...args) =>
          box.tfleet('resume', run, '--temporal', cluster.temporal.address, '--json', ...args, {
            cwd: '..',
            env: { TFLEET_HOME: box.path('../elsewhere') },
          }),
      }
    },
  }
  beforeAll(async () => {
    cluster.base = realpathSync(mkdtempSync(join(tmpdir(), 'tfleet workers-')))
    ;[cluster.moto, cluster.temporal] = await Promise.all([
      startMoto(toolchain.moto, 'states', 'store', 'org-12-state'),
      startTemporal(toolchain.temporal, cluster.base),
    ])
    cluster.store = storeIn(cluster.base)
    cluster.flags = ['--temporal', cluster.temporal.address, '--store', cluster.store]
  })
  afterAll(async () => {
    await Promise.all([...services, cluster.moto, cluster.temporal].map((each) => each?.stop()))
    await removeFolder(cluster.base)
  })
  return cluster
}

export const runIn = (text) => /run-\d+-\w+/.exec(text)?.[0]
