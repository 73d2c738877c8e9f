import { readFile } from 'node:fs/promises'
import { homedir } from 'node:os'
import { join } from 'node:path'
import type { Command } from './arguments.ts'

/** Variables of the caller's shell that silently change what is planned. */
export function steersEngine(name: string): boolean {
  return /^TF_(CLI_ARGS|VAR_|WORKSPACE$|DATA_DIR$)/.test(name)
}

/**
 * A folder run in place behaves as it does under the bare engine, so it inherits the shell's
 * steering. A generated root, and every deployment of a fleet, depends only on what tfleet was given.
 */
export function environmentOf(caller: NodeJS.ProcessEnv, usesShell: boolean): NodeJS.ProcessEnv {
  const kept = Object.entries(caller).filter(([name]) => {
    // A debug log holds secrets in forms that no mask knows. It goes only to a file that the user names.
    if (name.startsWith('TF_LOG')) return Boolean(caller.TF_LOG_PATH)
    return usesShell || !steersEngine(name)
  })
  return { ...Object.fromEntries(kept), TF_IN_AUTOMATION: '1' }
}

/** `TF_CLI_ARGS` is written for the commands that users run; tfleet's own reads would reject its flags. */
export function environmentFor(command: Command, environment: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  if (['init', 'plan', 'apply'].includes(command.name)) return environment
  return Object.fromEntries(Object.entries(environment).filter(([name]) => !name.startsWith('TF_CLI_ARGS')))
}

export async function usesPluginCache(environment: NodeJS.ProcessEnv): Promise<boolean> {
  return (
    Boolean(environment.TF_PLUGIN_CACHE_DIR) ||
    /^\s*plugin_cache_dir\b/m.test(await readCliConfiguration(environment))
  )
}

/** The text of every file that either engine may take its own settings from. */
export async function readCliConfiguration(environment: NodeJS.ProcessEnv): Promise<string> {
  const files = environment.TF_CLI_CONFIG_FILE
    ? [environment.TF_CLI_CONFIG_FILE]
    : ['.terraformrc', '.tofurc', '.config/opentofu/tofurc'].map((name) => join(homedir(), name))
  const texts = await Promise.all(files.map((file) => readFile(file, 'utf8').catch(() => '')))
  return texts.join('\n')
}
