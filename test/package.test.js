import { cpSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { expect, onTestFinished, test } from 'vitest'
import { startMoto } from './support/moto.js'
import { ONE_RESOURCE, PROJECT, sandbox } from './support/sandbox.js'
import { needing, toolchain, withAnEngine } from './support/toolchain.js'

const LONG = 600_000
const NPM_INSTALL = ['install', '--prefer-offline', '--no-audit', '--no-fund']

/** The project's sources as a fresh clone has them, so that no build here disturbs the other tests. */
function freshCopy(box) {
  const skipped = ['.git', '.cache', 'node_modules', 'dist', 'test']
  for (const name of readdirSync(PROJECT).filter((each) => !skipped.includes(each))) {
    const filter = (path) => !/\.terraform$|\.tfstate|\.tfleet$/.test(path)
    cpSync(join(PROJECT, name), box.path('clone', name), { recursive: true, filter })
  }
}

/** Packs the build under test, without the scripts that would build it again, and installs that. */
async function installPacked(box) {
  freshCopy(box)
  cpSync(join(PROJECT, 'dist'), box.path('clone/dist'), { recursive: true })
  box.write({ 'user/package.json': '{ "type": "module" }' })
  await box.run('npm', ['pkg', 'delete', 'scripts'], { cwd: 'clone' })
  const { stdout } = await box.run('npm', ['pack', '--silent'], { cwd: 'clone' })
  await box.run('npm', [...NPM_INSTALL, box.path('clone', stdout.trim())], { cwd: 'user' })
  return box.path('user/node_modules/.bin/tfleet')
}

// The example fleets cover AWS with Terraform.
needing(['tofu', 'moto', 'providers'], 'tofu', () => {
  const engine = toolchain.tofu

  test('the installed command creates an AWS module with its state in S3, finds no changes, and destroys it', {
    timeout: LONG,
  }, async () => {
    const box = sandbox(engine)
    const moto = await startMoto(toolchain.moto, 'state')
    onTestFinished(moto.stop)
    const command = await installPacked(box)
    const backend = ['bucket=state', 'key=topic.tfstate', 'use_path_style=true'].flatMap((each) => [
      '--backend-config',
      each,
    ])
    const flags = [
      '--source',
      join(PROJECT, 'examples/org-12/terraform/topic'),
      '--var',
      'prefix=bench',
      '--backend',
      's3',
      ...backend,
    ]
    const run = async (verb) => {
      const { stdout } = await box.run(command, [verb, ...flags, '--auto-approve', '--json'], {
        env: moto.env,
      })
      return JSON.parse(stdout).deployments[0]
    }
    const topics = async () => (await moto.request('sns', '/?Action=ListTopics')).text()
    // The ARN is also the value of an SSM parameter, which the provider marks as sensitive.
    const outputs = { topic_arn: 'arn:aws:sns:us-east-1:123456789012:bench-alerts' }

    expect(await run('apply')).toMatchObject({
      status: 'applied',
      outputs,
      state: { location: 's3://state/topic.tfstate' },
    })
    expect(await topics()).toContain(outputs.topic_arn)
    expect(await run('apply')).toMatchObject({ status: 'unchanged', outputs })

    const lock = {
      method: 'PUT',
      body: Buffer.from(JSON.stringify({ ID: 'held-id', Who: 'colleague@laptop' })),
    }
    await moto.request('s3', '/state/topic.tfstate.tflock', lock)
    const locked = await box.start(command, ['plan', ...flags], { env: moto.env }).done
    expect(locked.stderr).toMatch(/STATE_LOCKED[\s\S]*colleague@laptop/)
    await moto.request('s3', '/state/topic.tfstate.tflock', { method: 'DELETE' })

    expect((await run('destroy')).changes.map(({ action }) => action)).toEqual(['delete', 'delete'])
    expect(await topics()).not.toContain('bench-alerts')
  })
})

withAnEngine(
  'the package',
  (engine) => {
    test('has a library whose types compile for its users, and says what workers need besides', {
      timeout: LONG,
    }, async () => {
      const box = sandbox(engine, {
        'user/app/main.tf': ONE_RESOURCE,
        'user/use.ts': `import { apply, type Review } from 'tfleet'
          const approve = (reviews: Review[]) => reviews.every(({ changes }) => changes.length === 1)
          console.log((await apply({ folders: ['app'] }, { approve })).deployments[0]?.status)`,
      })
      const command = await installPacked(box)
      const tsc = [
        join(PROJECT, 'node_modules/typescript/bin/tsc'),
        '--strict',
        '--module',
        'nodenext',
        'use.ts',
      ]
      await box.run(process.execPath, tsc, { cwd: 'user' })
      expect((await box.run(process.execPath, ['use.js'], { cwd: 'user' })).all).toBe('applied\n')

      const worker = await box.start(command, ['worker', '--store', 'store'], { cwd: 'user' }).done
      expect(worker.stderr).toMatch(/is not installed. \[TEMPORAL_UNAVAILABLE\]\s+Install it beside tfleet/)
    })

    test('installs from a git URL, and `npm start` works on a fresh clone', { timeout: LONG }, async () => {
      const box = sandbox(engine, { 'user/package.json': '{}', 'user/main.tf': ONE_RESOURCE })
      // The installs that npm starts by itself get no flags.
      Object.assign(box.env, {
        npm_config_prefer_offline: 'true',
        npm_config_audit: 'false',
        npm_config_fund: 'false',
      })
      freshCopy(box)
      const commit =
        'git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm all'
      await box.run('sh', ['-c', commit], { cwd: 'clone' })
      await box.run('npm', [...NPM_INSTALL, `git+${pathToFileURL(box.path('clone'))}`], { cwd: 'user' })
      const planned = await box.run(box.path('user/node_modules/.bin/tfleet'), ['plan'], { cwd: 'user' })
      expect(planned.stdout).toContain('1 to add')

      expect((await box.run('npm', ['start'], { cwd: 'clone' })).stdout).toContain(
        'url = "https://app.prod.example.com"',
      )
    })
  },
  ['git'],
)
