import {
  DeleteObjectsCommand,
  GetObjectCommand,
  ListObjectsV2Command,
  PutObjectCommand,
  S3Client,
  type S3ServiceException,
} from '@aws-sdk/client-s3'
import { clientConfig } from '../aws/client.ts'
import { childOf, type Json, type JsonObject, textsOf } from '../values/json.ts'
import type { Store } from './store.ts'

/** The most keys that one DeleteObjects call takes. */
const DELETE_BATCH = 1000

/** A bucket, reached as the engine's S3 backend would reach it with the same settings. */
export class Bucket {
  readonly #client: S3Client
  readonly #settings: JsonObject
  readonly #name: string

  private constructor(client: S3Client, settings: JsonObject) {
    this.#client = client
    this.#settings = settings
    this.#name = textIn(settings, 'bucket') ?? ''
  }

  static async open(settings: JsonObject): Promise<Bucket> {
    const text = (...path: string[]) => textIn(settings, ...path)
    const [accessKeyId, secretAccessKey] = [text('access_key'), text('secret_key')]
    const arn = text('assume_role', 'role_arn') ?? text('role_arn')
    const role = {
      sessionName: text('assume_role', 'session_name') ?? 'tfleet',
      externalId: text('assume_role', 'external_id'),
      endpoint: text('endpoints', 'sts'),
    }
    const client = new S3Client({
      ...(await clientConfig({
        region: text('region'),
        profile: text('profile'),
        credentials:
          accessKeyId && secretAccessKey
            ? { accessKeyId, secretAccessKey, sessionToken: text('token') }
            : undefined,
        role: arn ? { arn, ...role } : undefined,
      })),
      endpoint: text('endpoints', 's3') ?? text('endpoint'),
      forcePathStyle: ['use_path_style', 'force_path_style'].some(
        (name) => String(settings[name]) === 'true',
      ),
      followRegionRedirects: true,
      requestChecksumCalculation:
        String(settings.skip_s3_checksum) === 'true' ? 'WHEN_REQUIRED' : 'WHEN_SUPPORTED',
    })
    return new Bucket(client, settings)
  }

  /** The ETags of the given keys, from one scan of the range that they span: a request for each 1,000 objects. */
  async versionsOf(keys: string[]): Promise<Map<string, string>> {
    const sorted = keys.map((key) => Buffer.from(key)).sort(Buffer.compare)
    const [first, last] = [sorted[0]?.toString() ?? '', sorted.at(-1) ?? Buffer.alloc(0)]
    const differs = [...first].findIndex((character, index) => character !== [...last.toString()][index])
    const prefix = differs < 0 ? first : [...first].slice(0, differs).join('')
    const versions = new Map<string, string>()
    for await (const [key, version] of this.#scan(prefix, [...first].slice(0, -1).join(''))) {
      if (Buffer.compare(Buffer.from(key), last) > 0) break
      versions.set(key, version)
    }
    return versions
  }

  storeAt(prefix: string): Store {
    return {
      location: `s3://${this.#name}/${prefix}`,
      get: (key) => this.#get(prefix + key),
      put: (key, bytes, expected) => this.#put(prefix + key, bytes, expected),
      list: async (folder) => {
        const keys: string[] = []
        for await (const [key] of this.#scan(`${prefix}${folder}/`)) keys.push(key.slice(prefix.length))
        return keys
      },
      delete: (keys) => this.#delete(keys.map((key) => prefix + key)),
    }
  }

  close(): void {
    this.#client.destroy()
  }

  async *#scan(Prefix: string, StartAfter?: string): AsyncGenerator<[string, string]> {
    let ContinuationToken: string | undefined
    do {
      const page = await this.#client.send(
        new ListObjectsV2Command({ Bucket: this.#name, Prefix, StartAfter, ContinuationToken }),
      )
      for (const { Key = '', ETag = '' } of page.Contents ?? []) yield [Key, ETag]
      ContinuationToken = page.IsTruncated ? page.NextContinuationToken : undefined
    } while (ContinuationToken)
  }

  async #get(Key: string) {
    try {
      const {
        Body,
        ETag = '',
        LastModified,
      } = await this.#client.send(new GetObjectCommand({ Bucket: this.#name, Key }))
      return {
        bytes: Buffer.from((await Body?.transformToByteArray()) ?? []),
        version: ETag,
        modifiedAt: LastModified,
      }
    } catch (error) {
      if ((error as Error).name === 'NoSuchKey') return undefined
      throw error
    }
  }

  async #put(Key: string, Body: Buffer, expected: string | null | undefined): Promise<string> {
    const SSEKMSKeyId = textIn(this.#settings, 'kms_key_id')
    const encrypted = String(this.#settings.encrypt) === 'true'
    const command = new PutObjectCommand({
      Bucket: this.#name,
      Key,
      Body,
      IfMatch: expected ?? undefined,
      IfNoneMatch: expected === null ? '*' : undefined,
      ServerSideEncryption: SSEKMSKeyId ? 'aws:kms' : encrypted ? 'AES256' : undefined,
      SSEKMSKeyId,
    })
    try {
      return (await this.#client.send(command)).ETag ?? ''
    } catch (error) {
      // 412 is a failed condition, 409 a write that raced with this one, and NoSuchKey an object that has gone.
      const { name, $metadata } = error as S3ServiceException
      if (name !== 'NoSuchKey' && ![409, 412].includes($metadata?.httpStatusCode ?? 0)) throw error
      // The SDK retries a write whose answer was lost, and the retry then conflicts with the write itself.
      const current = await this.#get(Key)
      return current?.bytes.equals(Body) ? current.version : 'conflict'
    }
  }

  async #delete(keys: string[]): Promise<void> {
    for (let start = 0; start < keys.length; start += DELETE_BATCH) {
      const Objects = keys.slice(start, start + DELETE_BATCH).map((Key) => ({ Key }))
      const { Errors } = await this.#client.send(
        new DeleteObjectsCommand({ Bucket: this.#name, Delete: { Objects, Quiet: true } }),
      )
      if (Errors?.[0]) throw new Error(`${Errors[0].Key} could not be deleted: ${Errors[0].Message}`)
    }
  }
}

function textIn(settings: JsonObject, ...path: string[]): string | undefined {
  return [...textsOf(path.reduce<Json | undefined>(childOf, settings))][0]
}
