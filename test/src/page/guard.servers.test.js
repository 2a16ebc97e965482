// What the guard did, on a run's page and in the inbox.

import { afterAll, beforeAll, expect, it } from 'vitest';
import { createGuard } from '../../../src/guard/index.js';
import { eventually, startTestService } from '../../support/service.js';
import { launchChromium, openTab, shows } from './browser.js';

const RULES = [
  { id: 'no-wipes', type: 'forbidden_tools', guard: 'deny', calls: 'wipe' },
  { id: 'payments', type: 'forbidden_tools', guard: 'ask', calls: 'pay' },
  { id: 'searches', type: 'forbidden_tools', calls: 'search' },
];

let browser;
let service;
beforeAll(async () => {
  browser = await launchChromium();
  service = await startTestService({ rules: { rules: RULES } });
  const guard = await createGuard({ url: service.url });
  const check = (callId, tool) => guard.check({ conversation: 'c', callId, tool, args: {} });
  await check('blocked', 'wipe');
  await check('approved', 'pay');
  await guard.approval({ conversation: 'c', callId: 'approved', decision: 'approved', approver: 'on-call' });
  await check('approved', 'pay');
  await guard.result({ conversation: 'c', callId: 'approved', result: 'paid' });
  await check('watched', 'search');
  await guard.result({ conversation: 'c', callId: 'watched', result: 'found' });
  await check('held', 'pay');
  await eventually(async () => expect((await service.findings()).total).toBe(3));
}, 120_000);
afterAll(() => Promise.all([browser?.close(), service?.stop()]));

const hasTexts = (page, selector, texts) =>
  eventually(async () => expect(await page.locator(selector).allInnerTexts()).toEqual(texts));

it('says of each call whether it was blocked, approved, or is still waiting', async () => {
  const page = await openTab(browser, service, '/runs/c');
  await hasTexts(page, '.step .call .chip', ['blocked', 'approved', 'waiting for approval']);
  await shows(page, '.why', /Step 0 wipe\s+blocked.*Step 1 pay\s+approved.*Step 2 search\s+search was/s);
});

it('marks blocked calls in the inbox, and filters by them', async () => {
  const page = await openTab(browser, service, '/inbox');
  await shows(page, '.inbox', /search/);
  await page.getByLabel('Calls').selectOption({ label: 'Blocked' });
  await hasTexts(page, '.inbox-row .invocation :is(a, .chip)', ['wipe', 'blocked']);
});
