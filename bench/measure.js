import { spawnSync } from 'node:child_process'
import { cpus, totalmem } from 'node:os'

/** Runs a program that must succeed, and returns its output. */
export function mustRun(command, args, options) {
  const { status, stdout, stderr } = spawnSync(command, args, {
    encoding: 'utf8',
    maxBuffer: 2 ** 28,
    ...options,
  })
  if (status !== 0) throw new Error(`${command} ${args.join(' ')} exited with ${status}:\n${stdout}${stderr}`)
  return stdout
}

export function seconds(work) {
  const start = performance.now()
  work()
  return (performance.now() - start) / 1000
}

export function median(samples) {
  return samples.toSorted((a, b) => a - b)[Math.floor(samples.length / 2)]
}

export function withSpread(samples) {
  return `${median(samples).toFixed(2)} (${Math.min(...samples).toFixed(2)} to ${Math.max(...samples).toFixed(2)})`
}

export function printTable([heading, ...rows]) {
  const line = (cells) => `| ${cells.join(' | ')} |`
  console.log([heading, heading.map(() => '---'), ...rows].map(line).join('\n'))
  const memory = Math.round(totalmem() / 2 ** 30)
  console.log(`\n${cpus().length} cores (${cpus()[0].model}), ${memory} GiB, Node ${process.versions.node}\n`)
}
