// Drives the system's own Chromium and Firefox, each with an empty profile and no network traffic of its own.

import puppeteer from 'puppeteer-core';
import { expect, onTestFinished } from 'vitest';
import { eventually } from '../../support/service.js';
import { CHROMIUM_OFFLINE, findChromium, findProgram } from './browser.js';

/** These add to Puppeteer's own preferences, which turn off updates, safe browsing and the health report. */
const FIREFOX_OFFLINE = {
  'app.normandy.enabled': false,
  'app.update.auto': false,
  'browser.region.network.url': '',
  'browser.region.update.enabled': false,
  'browser.topsites.contile.enabled': false,
  'datareporting.healthreport.documentServerURI': '',
  'dom.push.connection.enabled': false,
  'extensions.blocklist.enabled': false,
  'extensions.systemAddon.update.enabled': false,
  'extensions.webservice.discoverURL': '',
  'network.captive-portal-service.enabled': false,
  'network.dns.disablePrefetch': true,
  'network.trr.mode': 5,
  'services.settings.server': 'data:,#remote-settings-dummy/v1',
  'toolkit.telemetry.enabled': false,
  'toolkit.telemetry.server': '',
};

/** Puppeteer drives both, because Playwright needs a patched or a newer Firefox than Debian's. */
export const BROWSERS = {
  // Chromium's sandbox cannot start as root, which CI is. Playwright leaves it off too.
  Chromium: () => puppeteer.launch({ executablePath: findChromium(), args: [...CHROMIUM_OFFLINE, '--no-sandbox'] }),
  Firefox: () =>
    puppeteer.launch({
      browser: 'firefox',
      executablePath: findProgram('FIREFOX', 'firefox-esr', 'firefox'),
      extraPrefsFirefox: FIREFOX_OFFLINE,
      // Without this variable, a release build ignores the preference for its remote settings.
      env: { ...process.env, MOZ_REMOTE_SETTINGS_DEVTOOLS: '1' },
    }),
};

/** Opens a tab. Whatever the test does, nothing may break the content security policy, throw, or leave `base`. */
export async function openTab(browser, base, path) {
  const context = await browser.createBrowserContext();
  const page = await context.newPage();
  const [trouble, requested] = [[], []];
  await page.setViewport({ width: 1360, height: 850 });
  await page.evaluateOnNewDocument(() =>
    addEventListener('securitypolicyviolation', (event) => reportError(new Error(event.violatedDirective))),
  );
  page.on('pageerror', (error) => trouble.push(error.message));
  page.on('dialog', (dialog) => trouble.push(`dialog: ${dialog.message()}`));
  // Chromium draws the icon of a date field from a `data:` address of its own.
  page.on('request', (request) => request.url().startsWith('data:') || requested.push(request.url()));
  onTestFinished(async () => {
    await context.close();
    expect([...trouble, ...requested.filter((url) => !url.startsWith(`${base}/`))]).toEqual([]);
  });
  await page.goto(base + path);
  return Object.assign(page, { requested });
}

// biome-ignore lint/performance/useDomNodeTextContent: the tests are about what the user sees
export const textsOf = (page, selector) => page.$$eval(selector, (found) => found.map((each) => each.innerText));

/** Waits until the text of all that `selector` finds matches `text`. */
export const shows = (page, selector, text) =>
  eventually(async () => expect((await textsOf(page, selector)).join('\n')).toMatch(text));
