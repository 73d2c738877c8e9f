import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync, readFileSync } from 'node:fs'

const SAMPLE_MS = 250

function read(path) {
  try {
    return readFileSync(path, 'utf8')
  } catch {
    // The process has just ended.
    return ''
  }
}

/** Proportional set size, which counts a page that several processes share once. */
function megabytesBelow(root) {
  const pids = readdirSync('/proc').filter((name) => /^\d+$/.test(name))
  const parents = new Map(pids.map((pid) => [pid, /\) \S (\d+)/.exec(read(`/proc/${pid}/stat`))?.[1]]))
  const isBelow = (pid) => pid === String(root) || (parents.has(pid) && isBelow(parents.get(pid)))
  const sizes = pids
    .filter(isBelow)
    .map((pid) => Number(/^Pss:\s+(\d+)/m.exec(read(`/proc/${pid}/smaps_rollup`))?.[1] ?? 0))
  return sizes.reduce((sum, size) => sum + size, 0) / 1024
}

/** Runs a program that must succeed, on Linux. Returns its time, the peak memory of its whole process tree, and its output. */
export async function measureTree(command, args, { answer, ...options }) {
  const start = performance.now()
  const child = spawn(command, args, options)
  let [output, megabytes] = ['', 0]
  for (const stream of [child.stdout, child.stderr]) {
    stream.on('data', (text) => {
      output += text
      if (answer && String(text).includes('Enter a value:')) child.stdin.write(`${answer}\n`)
    })
  }
  const sampler = setInterval(() => {
    megabytes = Math.max(megabytes, megabytesBelow(child.pid))
  }, SAMPLE_MS)
  const [code] = await once(child, 'close').finally(() => clearInterval(sampler))
  if (code !== 0) throw new Error(`${command} ${args.join(' ')} exited with ${code}:\n${output.slice(-4000)}`)
  return { seconds: (performance.now() - start) / 1000, megabytes, output }
}
