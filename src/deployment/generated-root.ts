import { readFile, rm, writeFile } from 'node:fs/promises'
import { basename, join, resolve } from 'node:path'
import type { EngineDiagnostic } from '../engine/messages.ts'
import { badInput } from '../errors.ts'
import { ifPresent, PRIVATE_FILE } from '../files.ts'
import { lastOfEach } from '../hcl/assignments.ts'
import { type ModuleSource, sourceArgument } from '../source/address.ts'
import { configurationFiles, type Declarations, declarationsIn } from '../source/module.ts'
import type { Wrapped } from './deployment.ts'
import { BANNER, rootConfiguration } from './root-configuration.ts'
import type { Workplace } from './session.ts'

const MAIN = 'main.tf.json'
const EXTRA = /^tfleet-extra-\d+_/

/** The files of a root module that calls another as `module.this`. */
export class GeneratedRoot {
  /** What the module and the extra files declare between them. */
  readonly declarations: Declarations
  readonly #workplace: Workplace
  readonly #wrapped: Wrapped
  readonly #module: Declarations
  readonly #extras: Declarations
  readonly #alsoSensitive = new Set<string>()
  #lines: string[] = []

  private constructor(workplace: Workplace, wrapped: Wrapped, module: Declarations, extras: Declarations) {
    this.#workplace = workplace
    this.#wrapped = wrapped
    this.#module = module
    this.#extras = extras
    const variables = new Map(module.variables)
    for (const [name, variable] of extras.variables) {
      variables.set(name, {
        ...variable,
        sensitive: variable.sensitive || variables.get(name)?.sensitive === true,
      })
    }
    this.declarations = {
      variables,
      outputs: new Map([...module.outputs, ...extras.outputs]),
      requiredProviders: extras.requiredProviders,
      backend: wrapped.backendType ? { type: wrapped.backendType, settings: [] } : extras.backend,
      complete: module.complete && extras.complete,
    }
  }

  static async create(workplace: Workplace, wrapped: Wrapped, module: Declarations): Promise<GeneratedRoot> {
    return new GeneratedRoot(workplace, wrapped, module, await declarationsIn(wrapped.extras))
  }

  async write(): Promise<void> {
    const { folder, origins, deployment } = this.#workplace
    await removeExtras(folder.path)
    for (const [index, { file, text }] of this.#wrapped.extras.entries()) {
      // The name keeps its ending, so that an override file stays one.
      const copy = join(folder.path, `tfleet-extra-${index + 1}_${basename(file)}`)
      await writeFile(copy, text, PRIVATE_FILE)
      origins.set(copy, { of: (line) => ({ file, line }), quotable: true })
    }

    const configuration = rootConfiguration({
      call: callOf(this.#wrapped.source, folder.path),
      backendType: this.#wrapped.backendType,
      module: this.#module,
      extras: this.#extras,
      inputs: lastOfEach(deployment.inputs),
      alsoSensitive: this.#alsoSensitive,
    })
    const text = JSON.stringify(configuration, null, 2)
    this.#lines = text.split('\n')
    await writeFile(join(folder.path, MAIN), `${text}\n`, PRIVATE_FILE)
    const placeOf = (line: number) =>
      lastOfEach(deployment.inputs).find(({ name }) => name === this.#keyAt(line))?.place
    origins.set(join(folder.path, MAIN), { of: placeOf })
  }

  /**
   * A module may return a sensitive value from an output that it does not declare so, but a root
   * may not, and only a plan can tell. Marks the outputs that a plan objected to, if there are any.
   */
  async markRefusedOutputs(diagnostics: EngineDiagnostic[]): Promise<boolean> {
    const { path } = this.#workplace.folder
    const firstOutputLine = this.#lines.indexOf('  "output": {') + 1
    const before = this.#alsoSensitive.size
    for (const { severity, range } of diagnostics) {
      const inOutputs =
        range && resolve(path, range.filename) === join(path, MAIN) && range.start.line > firstOutputLine
      const name = severity === 'error' && firstOutputLine > 0 && inOutputs && this.#keyAt(range.start.line)
      if (name && this.#module.outputs.has(name)) this.#alsoSensitive.add(name)
    }
    if (this.#alsoSensitive.size === before) return false
    await this.write()
    return true
  }

  #keyAt(line: number): string | undefined {
    return /"(.+?)":/.exec(this.#lines[line - 1] ?? '')?.[1]
  }
}

/** Writes a root that only names the module, to fetch it. Returns a function that puts back the one before. */
export async function writeBareCall(folder: string, source: ModuleSource): Promise<() => Promise<void>> {
  const path = join(folder, MAIN)
  const previous = await ifPresent(readFile(path))
  await removeExtras(folder)
  await writeFile(
    path,
    JSON.stringify({ '//': BANNER, module: { this: callOf(source, folder) } }, null, 2),
    PRIVATE_FILE,
  )
  return () => (previous ? writeFile(path, previous) : rm(path))
}

/** Generating into a folder that has a configuration of its own would mix the two, or overwrite it. */
export async function refuseForeignFolder(folder: string): Promise<void> {
  const files = new Set([
    ...(await configurationFiles(folder, 'terraform')),
    ...(await configurationFiles(folder, 'tofu')),
  ])
  for (const file of files) {
    const ours =
      basename(file) === MAIN ? (await readFile(file, 'utf8')).includes(BANNER) : EXTRA.test(basename(file))
    if (!ours) {
      const hint = 'Give --workdir a folder of its own, and pass other configuration with --extra.'
      throw badInput({ file }, 'the work folder holds configuration that tfleet did not write.', hint)
    }
  }
}

function callOf(source: ModuleSource, folder: string) {
  return {
    source: sourceArgument(source, folder),
    version: source.type === 'remote' ? source.version : undefined,
  }
}

async function removeExtras(folder: string): Promise<void> {
  for (const file of await configurationFiles(folder, 'tofu')) if (EXTRA.test(basename(file))) await rm(file)
}
