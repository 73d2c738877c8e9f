import { spawn } from 'node:child_process'
import { once } from 'node:events'

/** Starts moto on a free loopback port, with the given buckets. `env` points AWS clients at it. */
export async function startMoto(executable, ...buckets) {
  const server = spawn(executable, ['-H', '127.0.0.1', '-p', '0'], { stdio: ['ignore', 'ignore', 'pipe'] })
  let log = ''
  const url = await new Promise((resolve, reject) => {
    server.on('exit', () => reject(new Error(`moto exited:\n${log}`)))
    server.stderr.on('data', (text) => {
      log += text
      const [address] = /http:\/\/127\.0\.0\.1:\d+(?=\s)/.exec(log.slice(0, 10_000)) ?? []
      if (address) resolve(address)
    })
  })
  // moto checks no signature, but tells its services and regions apart by the scope in this header.
  const request = (service, path, { account, region = 'us-east-1', headers, ...init } = {}) => {
    const scope = `testing/20260101/${region}/${service}/aws4_request`
    const authorization = `AWS4-HMAC-SHA256 Credential=${scope}, SignedHeaders=host, Signature=0`
    const as = account && { 'x-moto-account-id': account }
    return fetch(url + path, { ...init, headers: { authorization, ...as, ...headers } })
  }
  for (const bucket of buckets) await request('s3', `/${bucket}`, { method: 'PUT' })
  return {
    url,
    request,
    text: async (...args) => (await request(...args)).text(),
    put: (path, text) => request('s3', path, { method: 'PUT', body: Buffer.from(text) }),
    /** How many requests it has answered. */
    requests: () => log.match(/ HTTP\/1\.1/g)?.length ?? 0,
    env: {
      AWS_ENDPOINT_URL: url,
      AWS_ACCESS_KEY_ID: 'testing',
      AWS_SECRET_ACCESS_KEY: 'testing',
      AWS_REGION: 'us-east-1',
    },
    stop: () => server.kill() && once(server, 'exit'),
  }
}
