export interface Access {
  region?: string
  profile?: string
  credentials?: { accessKeyId: string; secretAccessKey: string; sessionToken?: string }
  role?: { arn: string; sessionName: string; externalId?: string; endpoint?: string; region?: string }
}

/** What every AWS client here is made with. With no more than a region, it acts as the caller. */
export async function clientConfig({ region, profile, credentials, role }: Access) {
  // The SDK would print a notice about Node 20, and the library never prints.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true'
  const base = {
    region: region ?? (process.env.AWS_REGION || process.env.AWS_DEFAULT_REGION || 'us-east-1'),
    profile,
    requestHandler: { connectionTimeout: 10_000, socketTimeout: 60_000 },
  }
  if (!role) return { ...base, credentials }
  const { fromTemporaryCredentials } = await import('@aws-sdk/credential-providers')
  const assumed = fromTemporaryCredentials({
    params: { RoleArn: role.arn, RoleSessionName: role.sessionName, ExternalId: role.externalId },
    masterCredentials: credentials,
    clientConfig: { ...base, ...PATIENT, endpoint: role.endpoint, region: role.region ?? base.region },
  })
  return { ...base, credentials: assumed }
}

/** For APIs that allow only a few calls a second. Adaptive retries slow all of a client's calls once one is throttled. */
export const PATIENT = { retryMode: 'adaptive', maxAttempts: 10 }

/** Every item of every page. A page may be empty and still have another after it. */
export async function allPages<Page, Item>(
  pages: AsyncIterable<Page>,
  itemsOf: (page: Page) => Item[] | undefined,
): Promise<Item[]> {
  const items: Item[] = []
  for await (const page of pages) items.push(...(itemsOf(page) ?? []))
  return items
}

/** A network error from the SDK may have no message. */
export function describeAwsError(error: unknown): string {
  const { name, message, code } = error as NodeJS.ErrnoException
  return name === 'Error' ? message : `${code ?? name}${message && `: ${message}`}`
}
