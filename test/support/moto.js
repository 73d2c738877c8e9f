import { spawn } from 'node:child_process'
import { once } from 'node:events'

/** Starts moto on a free loopback port, with one bucket. `env` points AWS clients at it. */
export async function startMoto(executable, bucket) {
  const server = spawn(executable, ['-H', '127.0.0.1', '-p', '0'], { stdio: ['ignore', 'ignore', 'pipe'] })
  const url = await new Promise((resolve, reject) => {
    let log = ''
    server.on('exit', () => reject(new Error(`moto exited:\n${log}`)))
    server.stderr.on('data', (text) => {
      if (log.length < 10_000) log += text
      const [address] = /http:\/\/127\.0\.0\.1:\d+(?=\s)/.exec(log) ?? []
      if (address) resolve(address)
    })
  })
  // moto checks no signature, but tells its services apart by the scope in this header.
  const request = (service, path, init = {}) => {
    const scope = `testing/20260101/us-east-1/${service}/aws4_request`
    const authorization = `AWS4-HMAC-SHA256 Credential=${scope}, SignedHeaders=host, Signature=0`
    return fetch(url + path, { ...init, headers: { authorization } })
  }
  await request('s3', `/${bucket}`, { method: 'PUT' })
  return {
    request,
    env: {
      AWS_ENDPOINT_URL: url,
      AWS_ACCESS_KEY_ID: 'testing',
      AWS_SECRET_ACCESS_KEY: 'testing',
      AWS_REGION: 'us-east-1',
    },
    stop: () => server.kill() && once(server, 'exit'),
  }
}
