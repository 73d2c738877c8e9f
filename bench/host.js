// Where the provider host might cost more than it saves, and how it scales.
import { setUpToolchain } from '../scripts/toolchain.js'
import { printTable, withSpread } from './measure.js'
import { openWorkload } from './workload.js'

const ROUNDS = 3

const toolchain = await setUpToolchain()

async function withWorkload(accounts, work) {
  const workload = await openWorkload(toolchain, accounts)
  await work(workload).finally(workload.close)
}

await withWorkload(3, async ({ tfleet, write, chill }) => {
  write('aws/main.tf', 'resource "aws_sns_topic" "a" { name = "a" }')
  write('small/main.tf', 'resource "random_pet" "a" {}')
  const cases = [
    ['One deployment of a fleet, cold', ['--only', 'topic/a100000000001/us-east-1'], () => chill()],
    ['One AWS folder, cold', ['aws'], () => chill('aws/.terraform', 'aws/.terraform.lock.hcl')],
    ['One AWS folder, warm', ['aws']],
    ['A folder with a small provider', ['small']],
  ]
  const rows = [['Plan', 'With --no-provider-host, s', 'By default, s']]
  for (const [name, args, before] of cases) {
    const [plain, hosted] = [[], []]
    await tfleet('plan', ...args)
    for (let round = 0; round < ROUNDS; round++) {
      before?.()
      plain.push((await tfleet('plan', ...args, '--no-provider-host')).seconds)
      before?.()
      hosted.push((await tfleet('plan', ...args)).seconds)
    }
    rows.push([name, withSpread(plain), withSpread(hosted)])
  }
  printTable(rows)
})

const rows = [['Deployments', 'Create, s for each', 'Check, s for each', 'Peak memory, MB']]
for (const accounts of [3, 30]) {
  await withWorkload(accounts, async ({ tfleet }) => {
    const deployments = accounts * 4
    await tfleet('plan', '--only', 'topic/a100000000001/us-east-1')
    const samples = [await tfleet('apply', '--auto-approve'), await tfleet('plan', '--drift')]
    rows.push([
      deployments,
      ...samples.map(({ seconds }) => (seconds / deployments).toFixed(2)),
      Math.round(Math.max(...samples.map(({ megabytes }) => megabytes))),
    ])
  })
}
printTable(rows)
