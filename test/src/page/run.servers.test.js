// One run's page, as someone who follows an alert meets it.

import { afterAll, beforeAll, expect, it } from 'vitest';
import { findingUrl } from '../../../processors/views/links.js';
import { eventually, startTestService } from '../../support/service.js';
import { call, request, trace, turn } from '../../support/spans.js';
import { ACTIVE, sendRun } from '../read/api/traffic.js';
import { focused, launchChromium, openTab, shows } from './browser.js';
import { fiveTurns, manyFindings, parallelAgents } from './runs.js';

const LONG_RULE = 'no-payment-to-an-unverified-vendor-account';
const LONG_TOOL = 'mcp__erp_production__create_outgoing_wire_transfer';
const payables = { id: LONG_RULE, type: 'forbidden_tools', calls: LONG_TOOL };
const RULES = [
  ACTIVE,
  {
    name: 'limits',
    prices: { 'house-large': { input: 10, output: 30 } },
    rules: [
      {
        id: 'cap',
        type: 'forbidden_tools',
        calls: { tools: 'pay', where: 'args.amount > 100' },
        except: [{ where: 'args.vendor == "payroll"', reason: 'Agreed with finance' }],
      },
    ],
  },
  { name: 'payables', rules: [payables] },
  { name: 'payables-next', mode: 'shadow', shadows: 'payables', rules: [payables] },
];

let browser;
let service;
beforeAll(async () => {
  browser = await launchChromium();
  service = await startTestService({ rules: RULES });
}, 120_000);
afterAll(() => Promise.all([browser?.close(), service?.stop()]));

const open = (path, options) => openTab(browser, service, path, options);

async function findingOf(conversation, rule = 'no-wipes') {
  const { verdicts } = await service.reaches(conversation, rule, 'fail');
  return verdicts.find((verdict) => verdict.rule === rule && verdict.grade === 'fail').findings[0];
}

it('has the call, its arguments and its step on the first screen of a five-turn conversation', async () => {
  await service.send(fiveTurns('five'));
  await service.reaches('five', 'no-secrets', 'inconclusive');
  const page = await open(findingUrl('', await findingOf('five')));
  await eventually(async () => expect(await focused(page)).toBe('step-25'));
  await shows(page, '.reason.fail .offending', /customer: "C-77"\s+scope: \{orders: true\}/);
  const { y, height } = await page.locator('#step-25 .json').first().boundingBox();
  expect(await page.evaluate(() => scrollY)).toBe(0);
  expect(y + height).toBeLessThan(page.viewportSize().height);

  await page.getByText('1 rule could not decide').click();
  await shows(page, '.reason.inconclusive', /^no-secrets.*likewise in 4 more traces$/s);
  await page.getByRole('button', { name: 'Show 20 more steps' }).click();
  await eventually(async () => expect(await page.locator('.step').count()).toBe(26));
});

it("opens at the alert's own step after a late span has renumbered it", async () => {
  const [late, ...rest] = trace(['lookup', 'wipe'], { conversation: 'renumbered' }).spans;
  await service.send(request(rest));
  const link = findingUrl('', await findingOf('renumbered'));
  await service.send(request([late]));
  await eventually(async () => expect((await findingOf('renumbered')).step).toBe(1));
  expect(link).toMatch(/#step-0$/);
  await shows(await open(link), '.selected .tool', /^wipe$/);
});

it("shows the run's cost, what was excepted, and a finding's review as it is made", async () => {
  const usage = {
    'gen_ai.request.model': 'house-large',
    'gen_ai.usage.input_tokens': 100_000,
    'gen_ai.usage.output_tokens': 10_000,
  };
  const payments = ['payroll', 'payroll', 'acme'].map((vendor) => call('pay', { vendor, amount: 500 }));
  await sendRun(service, [turn([], usage), ...payments], { conversation: 'reviewed' });
  const { id } = await findingOf('reviewed', 'cap');
  const page = await open('/runs/reviewed');
  await shows(page, '.facts', /Cost\s+\$1\.30/);
  await shows(page, '.verdicts summary', /cap\s+Fail\s+2 excepted/);
  await shows(page, '.why .review', 'Review in the inbox');

  await service.send(
    { ids: [id], status: 'false_alarm', by: 'sam', note: 'A known vendor' },
    '/api/v1/findings/review',
  );
  await shows(page, '.why .review', /^False alarm by sam, .*: A known vendor$/);
  await page.locator('.why .review a').click();
  await shows(page, 'h1', 'Inbox');
  await shows(page, 'main', 'A known vendor');
});

it("hangs each sub-agent's calls under the call that ran it", async () => {
  await service.send(parallelAgents('trip'));
  const page = await open('/runs/trip');
  await shows(page, '.call .tool', /^ask_flights\nflights_1\nflights_2\nask_hotels\nhotels_1\nhotels_2\nbook$/);
});

it('goes through all 60 findings with n, and back with p, folded or not', async () => {
  await service.send(manyFindings('many'));
  await findingOf('many');
  const steps = Array.from({ length: 60 }, (_, i) => `step-${15 * i + 7}`);
  const visit = async (page, key, ids) => {
    for (const id of ids) {
      await page.keyboard.press(key);
      expect(await focused(page)).toBe(id);
    }
  };
  const forward = await open('/runs/many');
  await shows(forward, '.fold', '10 with findings');
  await visit(forward, 'n', steps);
  const backward = await open('/runs/many#step-899');
  await eventually(async () => expect(await focused(backward)).toBe('step-899'));
  await visit(backward, 'p', steps.toReversed().slice(0, 12));
});

it('cuts no name of a rule or a tool on a phone, in any view', async () => {
  for (const version of ['1', '2'])
    await sendRun(service, [call(LONG_TOOL, { amount: 5 })], { version, conversation: `wire-${version}` });
  await Promise.all([findingOf('wire-1', LONG_RULE), findingOf('wire-2', LONG_RULE)]);
  const page = await open('/', { viewport: { width: 360, height: 740 } });
  // A name is cut if any part of it lies outside a box that hides its overflow, or outside the window.
  const cutNames = (names) =>
    names.flatMap((name) => {
      const { right } = name.getBoundingClientRect();
      let isCut = right > innerWidth || name.scrollWidth > name.clientWidth + 1;
      for (let box = name.parentElement; box; box = box.parentElement) {
        if (getComputedStyle(box).overflowX !== 'visible' && right > box.getBoundingClientRect().right + 1)
          isCut = true;
      }
      return isCut ? name.outerHTML : [];
    });
  for (const path of ['/', '/runs', '/runs/wire-1', '/compare?baseline=1&candidate=2', '/compare/shadow']) {
    await page.goto(service.url + path);
    const names = page.locator('code').filter({ hasText: new RegExp(`^(${LONG_RULE}|${LONG_TOOL})$`) });
    await names.first().waitFor();
    expect(await names.evaluateAll(cutNames), path).toEqual([]);
    const sideways = (boxes) => boxes.filter((box) => box.scrollWidth > box.clientWidth).length;
    expect(await page.locator('html, .card').evaluateAll(sideways), path).toBe(0);
  }
});
