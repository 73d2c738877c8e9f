const URL_CREDENTIALS =
  /(?<=:\/\/)[^/@\s]+(?=@)|(?<=[?&][\w-]*(?:sshkey|token|secret|password|signature)=)[^&\s]+/gi

/** The passwords and tokens in an address. A bare user name counts, since tokens are passed that way. */
export function credentialsIn(address: string): string[] {
  return (address.match(URL_CREDENTIALS) ?? [])
    .map((credentials) => credentials.slice(credentials.indexOf(':') + 1))
    .filter((credential) => credential !== 'git')
}

export function withoutCredentials(address: string): string {
  return address.replace(URL_CREDENTIALS, '***')
}
