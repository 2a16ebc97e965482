import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { startProxy } from '../../support/proxy.js';
import { clientOf, eventually, startTestService } from '../../support/service.js';
import { call } from '../../support/spans.js';
import { ACTIVE, SECRET, SHADOW, sendRun, sendTraffic } from '../read/api/traffic.js';
import { focused, hasRows, launchChromium, openTab, shows } from './browser.js';
import { hostile, lateApproval, long, MARKUP, REFUND_RULES, refund } from './runs.js';

let browser;
let service;
beforeAll(async () => {
  browser = await launchChromium();
  const page = { trace_url: 'https://traces.example/t/{trace_id}' };
  service = await startTestService({ rules: [ACTIVE, SHADOW, REFUND_RULES], page });
  await sendTraffic(service);
}, 120_000);
afterAll(() => Promise.all([browser?.close(), service?.stop()]));

const open = (path, { at = service, ...options } = {}) => openTab(browser, at, path, options);

describe('the overview', () => {
  it('draws grades over time, names rules that never applied, and leads to the failures', async () => {
    const page = await open('/?version=2');
    await shows(page, '.tile:has-text("Invariants")', /60\.0%\s+fail · 12 of 20 runs/);
    await shows(page, 'tr:has-text("misspelt")', 'never applied');
    const hasFailureRed = (canvas) => {
      const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
      return data.some((red, i) => i % 4 === 0 && red > 200 && data[i + 1] < 100);
    };
    await eventually(async () => expect(await page.locator('canvas').evaluate(hasFailureRed)).toBe(true));
    await page.getByRole('link', { name: 'no-wipes' }).first().click();
    await hasRows(page, 12);
    expect(new URL(page.url()).search).toBe('?version=2&ruleset=shop&rule=no-wipes&grade=fail');
  });

  it('follows the system theme until another is chosen, and remembers that', async () => {
    const page = await open('/', { colorScheme: 'dark' });
    const background = () => page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor);
    expect(await background()).toBe('rgb(14, 17, 22)');
    await page.getByLabel('Switch to light').click();
    await page.reload();
    expect(await background()).toBe('rgb(246, 247, 249)');
  });
});

describe('the list of runs', () => {
  it('keeps its filters in the address, through a reload and the back button', async () => {
    const page = await open('/runs?version=1');
    await hasRows(page, 20);
    await page.getByRole('combobox', { name: 'Grade' }).selectOption('fail');
    await hasRows(page, 2);
    await page.reload();
    await hasRows(page, 2);
    await page.goBack();
    await hasRows(page, 20);
  });

  it('shows a new run by itself, which the keyboard alone opens', async () => {
    const page = await open('/runs?version=9');
    await shows(page, '.notice', 'No run matches');
    await sendRun(service, ['lookup', 'wipe'], { version: '9', input: 'Clean up' });
    await shows(page, '.runs', /Fail\s+Clean up/);
    for (const key of ['j', 'Enter']) await page.keyboard.press(key);
    await shows(page, '.why', /no-wipes\s+critical/);
    await page.keyboard.press('n');
    expect(await focused(page)).toBe('step-1');
    for (const key of ['k', 'Enter']) await page.keyboard.press(key);
    await shows(page, '#step-0', 'Arguments');
    expect(page.url()).toMatch(/\/runs\/[0-9a-f]{32}#step-0$/);
  });
});

describe('one run', () => {
  it('shows what happened, and marks the offending argument at its step', async () => {
    await service.send(refund('kettle'));
    const { trace_ids } = await service.reaches('kettle', 'approval-before-refund', 'fail');
    const page = await open(`/runs/${trace_ids[0]}`);
    await shows(page, '.why', /approval-before-refund\s+critical\s+A supervisor approves.*\s+Step 4 issue_refund/);
    await shows(
      page,
      '.timeline',
      /User.*kettle[\s\S]*in parallel[\s\S]*fraud-review\s+payment_history[\s\S]*Approved by supervisor.*amount: 49[\s\S]*update orders\/A-1002[\s\S]*Agent.*refunded/,
    );
    await shows(page, '.why', 'args.lines[1].text: "Card [masked:card]"');
    await shows(page, '#step-5 mark', /^text: "Card \[masked:card\]"$/);
    const [first, second, third] = await Promise.all(
      [0, 1, 2].map((i) => page.locator(`#step-${i} .bar`).boundingBox()),
    );
    expect(second.x).toBeLessThan(first.x + first.width);
    expect(third.x).toBeGreaterThan(first.x + first.width);
    expect(await page.getByRole('link', { name: 'Open trace' }).getAttribute('href')).toBe(
      `https://traces.example/t/${trace_ids[0]}`,
    );
  });

  it('appears when its spans do, and shows a retraction and what could not be decided', async () => {
    const { first, late } = lateApproval('late');
    const page = await open('/runs/late');
    await shows(page, '.notice', 'No run has this id');
    await service.send(first);
    await shows(page, '.reason.fail', 'approval-before-refund');
    await service.send(late);
    await shows(page, '.reason.pass', /Retracted.*issue_refund was not approved/);
    await shows(page, '.reason.inconclusive', /no-personal-data\s+inconclusive: not_captured\s+.*step 1/);
    await page.locator('summary', { hasText: 'approval-before-refund' }).click();
    await shows(page, 'details[open] .earlier', /Fail · revision 1/);
  });

  it('says that a value was shortened, and loads the whole when asked', async () => {
    const result = { text: 'word '.repeat(1_000_000), last: 'the very end' };
    await sendRun(service, [call('read', { path: 'a.txt' }, { result })], { conversation: 'large', version: '3' });
    await service.reaches('large', 'no-loops', 'pass');
    const page = await open('/runs/large#step-0');
    await shows(page, '.shortened', /^Shortened from 5,000,033 characters\. Load the whole value$/);
    expect(await page.locator('#step-0').innerText()).not.toContain('the very end');
    await page.getByRole('button', { name: 'Load the whole value' }).click();
    await shows(page, '#step-0 .details', 'the very end');
    expect(await page.locator('.shortened').count()).toBe(0);
  });

  it('leads straight to a finding among 2,000 steps, and can show them all', async () => {
    await service.send(long('long'));
    await service.reaches('long', 'no-loops', 'pass');
    const page = await open('/runs/long#step-700');
    await eventually(async () => expect(await focused(page)).toBe('step-700'));
    await page.getByRole('link', { name: 'Step 1234' }).click();
    await eventually(async () => expect(await focused(page)).toBe('step-1234'));
    expect(await page.locator('.step').count()).toBeLessThan(40);
    for (let folds = 3; folds > 0; folds--) {
      await eventually(async () => expect(await page.locator('.fold').count()).toBe(folds));
      await page.locator('.fold button').first().click();
    }
    await eventually(async () => expect(await page.locator('.step').count()).toBe(2000));
  });
});

it('compares agents and shadow rules, with intervals', async () => {
  const page = await open('/compare?baseline=1&candidate=2');
  await shows(page, '.callout', 'The candidate is worse on 1 rule.');
  const row = page.locator('tr', { hasText: 'no-wipes' });
  const [zero, range] = await Promise.all(['.zero', '.range'].map((part) => row.locator(part).getAttribute('x1')));
  expect(Number.parseFloat(range)).toBeGreaterThan(Number.parseFloat(zero));
  await page.getByRole('link', { name: 'Shadow rules' }).click();
  await shows(page, 'tbody:has-text("no-exports")', /added\s+2\s/);
  await page.getByRole('link', { name: /newly failing v1-0/ }).click();
  await shows(page, '#step-1', /no-exports\s*shadow/);
});

it('shows hostile text as text in every view, masked and within the window', async () => {
  await service.send(hostile('hostile'));
  await service.reaches('hostile', 'no-loops', 'pass');
  const page = await open('/runs/hostile');
  await shows(page, '#step-0 .details', /polluted: true\s+order: 12345678901234567891\s+file: "report\\u202egpj.exe"/);
  const agent = encodeURIComponent(MARKUP);
  for (const path of [
    '/runs/hostile#step-1',
    `/?agent=${agent}`,
    `/runs?agent=${agent}`,
    `/compare?by=agent&baseline=support&candidate=${agent}`,
    '/compare/shadow',
  ]) {
    await page.goto(service.url + path);
    await shows(page, 'main .card', MARKUP);
    expect(await page.locator('main :is(img, script), a[href^="javascript"]').count(), path).toBe(0);
    expect(await page.content(), path).not.toContain(SECRET);
    expect(await page.evaluate(() => [document.documentElement.scrollWidth <= innerWidth, {}.polluted]), path).toEqual([
      true,
      undefined,
    ]);
  }
});

it('has a policy under which the browser itself refuses markup from a string', async () => {
  const page = await open('/');
  await expect(
    page.evaluate((markup) => document.body.insertAdjacentHTML('beforeend', markup), MARKUP),
  ).rejects.toThrow('TrustedHTML');
  await eventually(() => expect(page.trouble.splice(0)).toEqual(['require-trusted-types-for']));
});

it('asks for the token once, keeps it out of every address, and says how to send a first trace', async () => {
  const auth = { ingest_token: 'ingest-aaaaaaaaaa', read_token: 'read-0123456789ab' };
  const guarded = await startTestService({ rules: ACTIVE, auth });
  onTestFinished(() => guarded.stop());
  const page = await open('/', { at: guarded });
  const enter = async (token) => {
    await page.getByLabel('Read token').fill(token);
    await page.keyboard.press('Enter');
  };
  await enter(auth.ingest_token);
  await shows(page, '[role=alert]', 'did not accept');
  await enter(auth.read_token);
  await shows(page, '.notice', `OTEL_EXPORTER_OTLP_ENDPOINT=${guarded.url}`);
  await sendRun(guarded, ['wipe'], { conversation: 'first' });
  await shows(page, '.runs', 'no-wipes');

  const secondTab = await page.context().newPage();
  await secondTab.goto(`${guarded.url}/runs/first`);
  await shows(secondTab, '.why', 'no-wipes');
  expect(page.requested.filter((url) => Object.values(auth).some((token) => url.includes(token)))).toEqual([]);
  await page.getByRole('button', { name: 'Live' }).click();
  await secondTab.getByRole('button', { name: 'Sign out' }).click();
  await shows(page, '.notice', 'Enter the read token');
  expect(await page.content()).not.toContain('no-wipes');
});

it.each([
  [{ ingest_token: 'ingest-aaaaaaaaaa' }, 2],
  [{}, 0],
])('puts the ingest token in the first-trace lines just when one is needed: %j', async (auth, lines) => {
  const empty = await startTestService({ rules: ACTIVE, auth });
  onTestFinished(() => empty.stop());
  const page = await open('/', { at: empty });
  await shows(page, '.notice', 'Send your first trace');
  expect(await page.locator('pre', { hasText: /Bearer.*INGEST_TOKEN/ }).count()).toBe(lines);
});

it.each(['/rnus', '/compare/shadow/x/y'])('says that there is no page at %s, and leads on', async (path) => {
  const page = await open(path);
  await shows(page, '.notice', 'There is no page at this address');
  await page.getByRole('link', { name: 'latest runs' }).click();
  await shows(page, 'h1', 'Runs');
});

describe('under a path prefix', () => {
  async function behindProxy({ strip, isConfigured }) {
    const proxy = await startProxy(() => inner.url, { strip });
    const inner = await startTestService({ rules: ACTIVE, page: isConfigured ? { url: proxy.url } : {} });
    onTestFinished(() => Promise.all([proxy.stop(), inner.stop()]));
    return { proxy, inner };
  }

  it.each([
    { strip: true, isConfigured: false, start: '/' },
    { strip: true, isConfigured: true, start: '' },
    { strip: false, isConfigured: true, start: '' },
  ])('loads, updates and links within the prefix: %j', async (setup) => {
    const { proxy } = await behindProxy(setup);
    const page = await open(setup.start, { at: proxy });
    await shows(page, '.notice', `OTEL_EXPORTER_OTLP_ENDPOINT=${proxy.url}\n`);
    await shows(page, '.live', 'Live');
    const traceId = await sendRun(
      clientOf(() => proxy.url),
      ['lookup', 'wipe'],
    );
    await page.locator('.row-link').click();
    await shows(page, '.why', 'no-wipes');
    expect(page.url()).toContain(`${proxy.url}/runs/${traceId}`);
    for (const path of [`/runs/${traceId}`, '/', '/runs', '/compare', '/compare/shadow', '/no/such/page']) {
      await page.goto(proxy.url + path);
      await page.locator('main .card').first().waitFor();
      const links = await page.locator('a').evaluateAll((all) => all.map((link) => link.href));
      expect(links.filter((link) => !link.startsWith(`${proxy.url}/`))).toEqual([]);
    }
  });

  it('still opens at the port itself, with the proxy left out', async () => {
    const { inner } = await behindProxy({ strip: true, isConfigured: true });
    await sendRun(inner, ['wipe'], { conversation: 'direct' });
    await shows(await open('/runs/direct', { at: inner }), '.why', 'no-wipes');
  });
});
