// Preloaded into a process, to leave its peak memory in bytes in the folder that PEAKS names.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'

process.on('exit', () => {
  writeFileSync(join(process.env.PEAKS, String(process.pid)), String(process.resourceUsage().maxRSS * 1024))
})
