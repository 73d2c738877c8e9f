import { pathToFileURL } from 'node:url'
import { chromium } from 'playwright-core'
import { onTestFinished } from 'vitest'
import { toolchain } from './toolchain.js'

/** Opens a file in Chromium. `trouble` gets each error, dialog and request for anything else. */
export async function openPage(file, options = {}) {
  const browser = await chromium.launch({ executablePath: toolchain.chromium })
  onTestFinished(() => browser.close())
  const page = await browser.newPage({ offline: true, ...options })
  const [url, trouble] = [pathToFileURL(file).href, []]
  page.on('pageerror', (error) => trouble.push(error.message))
  page.on('console', (message) => message.type() === 'error' && trouble.push(message.text()))
  page.on('dialog', (dialog) => trouble.push(dialog.message()) && dialog.dismiss())
  page.on('request', (request) => request.url() !== url && trouble.push(request.url()))
  await page.goto(url)
  return { page, trouble }
}
