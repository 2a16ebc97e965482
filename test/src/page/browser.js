// What the browser tests share.

import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';
import { expect, onTestFinished } from 'vitest';
import { eventually } from '../../support/service.js';

export const CHROMIUM_OFFLINE = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];

export function findProgram(variable, ...names) {
  const onPath = process.env.PATH.split(delimiter).flatMap((folder) => names.map((name) => join(folder, name)));
  const found = process.env[variable] ?? onPath.find(existsSync);
  if (!found) throw new Error(`put ${names[0]} on PATH, or name it in ${variable}`);
  return found;
}

export const findChromium = () => findProgram('CHROMIUM', 'chromium');

export const launchChromium = () => chromium.launch({ executablePath: findChromium(), args: CHROMIUM_OFFLINE });

/** Opens a tab. Whatever the test does, nothing may break the content security policy, throw, or leave `at.url`. */
export async function openTab(browser, at, path, options = {}) {
  const context = await browser.newContext({ viewport: { width: 1360, height: 850 }, ...options });
  const [trouble, requested] = [[], []];
  await context.exposeFunction('tell', (what) => trouble.push(what));
  await context.addInitScript(() =>
    addEventListener('securitypolicyviolation', (event) => tell(event.violatedDirective)),
  );
  context.on('weberror', (error) => trouble.push(error.error().message));
  context.on('dialog', (dialog) => trouble.push(`dialog: ${dialog.message()}`));
  context.on('request', (request) => requested.push(request.url()));
  const origin = at.url;
  onTestFinished(async () => {
    await context.close();
    expect([...trouble, ...requested.filter((url) => !`${url}/`.startsWith(`${origin}/`))]).toEqual([]);
  });
  const page = await context.newPage();
  await page.goto(origin + path);
  return Object.assign(page, { requested, trouble });
}

export const shows = (page, selector, text) =>
  eventually(async () => expect((await page.locator(selector).allInnerTexts()).join('\n')).toMatch(text));
export const hasRows = (page, count) =>
  eventually(async () => expect(await page.locator('.runs tbody tr').count()).toBe(count));
export const focused = (page) => page.evaluate(() => document.activeElement.closest('li')?.id);
