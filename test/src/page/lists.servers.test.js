// The overview, the list of runs and the comparisons count the same runs, and each count leads to them.

import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { eventually, startTestService } from '../../support/service.js';
import { call, request, trace } from '../../support/spans.js';
import { ACTIVE, SHADOW, sendRun, sendTraffic } from '../read/api/traffic.js';
import { hasRows, launchChromium, openTab, shows } from './browser.js';
import { fiveTurns } from './runs.js';

const HOUR_MS = 3_600_000;

/** One of its 100 runs fails, and on the rest a rule cannot read the arguments. */
function mailerRun(i) {
  const { spans } = trace([i === 0 ? 'wipe' : call('send', null)], { conversation: `mail-${i}`, startMs: i - HOUR_MS });
  return request(spans, { 'service.name': 'mailer', 'service.version': `7.${i % 2}` });
}

let browser;
let service;
beforeAll(async () => {
  browser = await launchChromium();
  service = await startTestService({ rules: [ACTIVE, SHADOW], assembly: { keep_attributes: ['prompt.variant'] } });
  await sendTraffic(service);
  await Promise.all(Array.from({ length: 100 }, (_, i) => service.send(mailerRun(i))));
  for (let i = 0; i < 100; i++) await service.reaches(`mail-${i}`, 'misspelt', 'not_applicable');
}, 120_000);
afterAll(() => Promise.all([browser?.close(), service?.stop()]));

const open = (path, { at = service, ...options } = {}) => openTab(browser, at, path, options);
const hasTotal = (page, text) => shows(page, '.total', new RegExp(`^${text}$`));

async function ownService(settings) {
  const own = await startTestService({ rules: ACTIVE, ...settings });
  onTestFinished(() => own.stop());
  return own;
}

describe('the overview', () => {
  it('gives failures as a share of all graded runs, and says how many are undecided', async () => {
    const page = await open('/?service=mailer');
    for (const tile of ['All rules', 'Invariants']) {
      await shows(page, `.tile:has-text("${tile}")`, /\s1\.0%\s+fail · 1 of 100 runs · 99 undecided/);
    }
  });

  it('does not say that rules never applied while the first run is still going on', async () => {
    const at = await ownService();
    const { spans } = trace(['lookup']);
    await at.send(request(spans.slice(0, -1)));
    const page = await open('/', { at });
    await shows(page, 'tr:has-text("misspelt")', 'no verdict yet');
    expect(await page.locator('main').innerText()).not.toContain('never applied');
    await at.send(request(spans.slice(-1)));
    await shows(page, 'tr:has-text("misspelt")', 'never applied');
  });
});

it('has a conversation that began before the range and went on within it, in every view', async () => {
  const at = await ownService({ rules: [ACTIVE, SHADOW] });
  await at.send(fiveTurns('old', { startMs: -32 * HOUR_MS, everyMs: 8 * HOUR_MS }));
  await sendRun(at, ['lookup'], { version: '1.4.0', conversation: 'new', startMs: -HOUR_MS });
  await Promise.all([at.reaches('old', 'no-wipes', 'fail'), at.reaches('new', 'no-wipes', 'pass')]);
  for (const [path, selector, text] of [
    ['/', '.tile', '1 of 2 runs'],
    ['/', '.runs', 'Request 1 of old'],
    ['/runs', '.row-link', /^Request 1 of old\nHelp me$/],
    ['/compare', '.callout', '1 baseline run and 1 candidate run'],
    ['/compare/shadow', '.card', '2 runs compared'],
  ]) {
    await shows(await open(path, { at }), selector, text);
  }
});

describe('the list of runs', () => {
  it.each([
    ['pass', 'Pass', '26 runs'],
    ['inconclusive', 'Inconclusive', '99 runs'],
    ['fail', 'Fail', '15 runs'],
  ])('has for the grade %s only runs of that grade, and their total', async (grade, word, total) => {
    const page = await open(`/runs?grade=${grade}`);
    await hasTotal(page, total);
    expect(new Set(await page.locator('.runs .badge').allInnerTexts())).toEqual(new Set([word]));
  });

  it('comes Back to the same row, however many runs came meanwhile, and then offers those', async () => {
    const at = await ownService();
    const send = (from, count) =>
      Promise.all(
        Array.from({ length: count }, (_, i) => sendRun(at, ['wipe'], { input: `Run ${from + i}`, startMs: from + i })),
      );
    await send(0, 50);
    const page = await open('/runs', { at });
    await hasRows(page, 50);
    const row = page.getByRole('link', { name: 'Run 12', exact: true });
    await row.scrollIntoViewIfNeeded();
    const { y } = await row.boundingBox();
    await row.click();
    await shows(page, 'h1', 'Run 12');
    await send(50, 60);

    await page.goBack();
    await hasTotal(page, '110 runs');
    expect((await row.boundingBox()).y).toBeCloseTo(y, 0);
    await page.keyboard.press('j');
    expect(await page.evaluate(() => document.activeElement.textContent)).toBe('Run 11');
    await page.getByRole('button', { name: 'Show the latest runs' }).click();
    await shows(page, '.row-link', /^Run 109\n/);
  });

  it('returns to its place on an older page, from which a reload does not move it', async () => {
    const page = await open('/runs?service=mailer');
    await page.getByRole('link', { name: 'Older' }).click();
    await page.getByRole('link', { name: 'Newest' }).waitFor();
    await shows(page, '.runs', 'no-wipes');
    await page.locator('.row-link').last().click();
    await shows(page, '.why', 'no-wipes');
    for (const again of [() => page.goBack(), () => page.reload()]) {
      await again();
      await eventually(async () => expect(await page.locator('tr:focus-within').innerText()).toContain('no-wipes'));
      expect(await page.evaluate(() => scrollY)).toBeGreaterThan(1000);
    }
  });
});

describe('comparing', () => {
  it("takes its first two versions from the chosen service, and another service's when that changes", async () => {
    const page = await open('/compare?service=shop');
    await shows(page, '.callout', '20 baseline runs and 20 candidate runs');
    await page.getByRole('combobox', { name: 'Baseline' }).selectOption('1');
    await page.getByRole('combobox', { name: 'Service' }).selectOption('mailer');
    await shows(page, '.callout', '50 baseline runs and 50 candidate runs');
    await shows(page, 'tr:has-text("no-secrets")', /of 1 decided\s+49 undecided/);
    const refused = page.requested.filter((url) => /service=shop.*=7\.|service=mailer.*baseline=1/.test(url));
    expect(refused).toEqual([]);
  });

  it('starts with two versions of one service, and gives no rate to a rule that never applied', async () => {
    const page = await open('/compare');
    await shows(page, '.callout', '20 baseline runs and 20 candidate runs');
    await shows(page, 'tr:has-text("misspelt")', /never applied\s*$/);
  });

  it("leads from an attribute's side to its failures", async () => {
    const page = await open('/compare?by=prompt.variant');
    await page.locator('tr', { hasText: 'no-wipes' }).getByRole('link', { name: '60.0%' }).click();
    await hasTotal(page, '12 runs');
    await page.getByRole('combobox', { name: 'Attribute' }).selectOption('');
    await hasTotal(page, '13 runs');
  });

  it.each([
    ['no-exports', '2 newly failing', '2 runs', /^no-exports\s+in the shadow set shop-next/],
    ['no-email', '1 no longer failing', '1 run', /^no-email\s+warning/],
  ])('leads from the count of %s, and from an example, to the finding', async (rule, count, total, card) => {
    const page = await open('/compare/shadow');
    const rows = page.locator('tbody', { hasText: rule });
    const isAtFinding = async () => {
      await shows(page, '.why', card);
      await shows(page, '#step-1.selected', rule);
    };
    await rows.locator('.examples a').first().click();
    await isAtFinding();
    await page.goBack();
    await rows.getByRole('link', { name: count, exact: true }).click();
    await hasTotal(page, total);
    await page.locator('.row-link').first().click();
    await isAtFinding();
  });
});
