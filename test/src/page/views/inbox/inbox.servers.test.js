import { writeFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { startProxy } from '../../../../support/proxy.js';
import { eventually } from '../../../../support/service.js';
import { call } from '../../../../support/spans.js';
import { startNats } from '../../../backends/cluster/rig.js';
import { SECRET } from '../../../read/api/traffic.js';
import { BROWSERS, openTab, shows, textsOf } from '../../puppeteer.js';
import { MARKUP } from '../../runs.js';
import { findingsOf, PAYABLES, pay, reviewAs, sendRun, startWithFindings } from './traffic.js';

const TOKENS = { read_token: 'read-0123456789abcdef', review_token: 'review-0123456789abcdef' };
const ADMIN_TOKEN = 'admin-0123456789abcdef';

const hasRows = (page, count) => eventually(async () => expect(await page.$$('.inbox-row')).toHaveLength(count));
const cursorIsAt = (page, text) => shows(page, '.inbox-row[aria-current="true"]', text);
const click = (page, selector, text) => page.locator(text ? `${selector}::-p-text(${text})` : selector).click();
const placesOfRows = (page) => page.$$eval('.inbox-row', (rows) => rows.map((row) => [row.id, row.offsetTop]));
const fitsWindow = (page) => page.evaluate(() => document.documentElement.scrollWidth <= innerWidth);

async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

/** Waits until the service has these statuses, by vendor. */
const hasStatuses = (service, statuses) =>
  eventually(async () => {
    const { findings } = await findingsOf(service, 'rule=cap');
    expect(Object.fromEntries(findings.map(({ args, status }) => [args.vendor, status]))).toEqual(statuses);
  });

/** Reviews the first payment by the keyboard, as someone who has not given a name yet. */
async function reviewFirstPayment(page, key) {
  await press(page, 'j', 'j');
  await cursorIsAt(page, 'acme');
  await press(page, key);
  await shows(page, '.signature', 'Give your name');
  await page.keyboard.type('on-call\n');
  await shows(page, '.toast', 'Undo');
}

describe.each(Object.keys(BROWSERS))('the inbox in %s', (name) => {
  let browser;
  beforeAll(async () => {
    browser = await BROWSERS[name]();
  }, 120_000);
  afterAll(() => browser?.close());

  async function open(at, path = '/inbox', rows = 4) {
    const page = await openTab(browser, at.url, path);
    await hasRows(page, rows);
    return page;
  }

  it('groups findings by rule, shows each call, and keeps its filters in the address', async () => {
    const page = await open(await startWithFindings());
    await shows(page, '.rule-group > header', /^no-wipes\s+critical[\s\S]*1 open[\s\S]*cap\s+warning[\s\S]*3 open/);
    await shows(page, '.invocation', /wipe path: "\/srv"\s+pay vendor: "acme" amount: 500\s+pay vendor: "payroll"/);
    const choose = async (label, value) => {
      const select = `::-p-xpath(//label[span="${label}"]/select[option="${value}"])`;
      await page.locator(select).fill(value);
      await shows(page, '.field.chosen > span', label);
    };
    await choose('Tool', 'pay');
    await hasRows(page, 3);
    await click(page, '.inbox-row a.chip', 'payroll');
    await hasRows(page, 1);
    await page.type('[list="labels"]', 'vendor:acme\n');
    await shows(page, '.notice', 'No finding matches');
    await click(page, '.removable', 'payroll');
    await choose('Severity', 'warning');
    expect(await page.evaluate(() => location.search)).toBe('?tool=pay&label=vendor%3Aacme&severity=warning');
    await page.reload();
    await shows(page, '.invocation', /^pay vendor: "acme" amount: 500$/);
    await click(page, '.top nav a', 'Inbox');
    await choose('Agent', 'janitor');
    await shows(page, '.invocation', /^wipe path: "\/srv"$/);
  });

  it('reviews by the keyboard, with a note, a history and an undo, and counts what was true', async () => {
    const service = await startWithFindings();
    const page = await open(service);
    await reviewFirstPayment(page, 'c');
    await cursorIsAt(page, 'payroll');
    await press(page, 'm');
    await page.keyboard.type('A fair cause\n');
    // No key waits for the service's answer to the one before.
    await press(page, 'f', 'c', 'u', 'a');
    await hasStatuses(service, { acme: 'confirmed', payroll: 'false_alarm', globex: 'accepted' });
    await shows(page, '[aria-label="cap"] .counts', /0 open\s+2 of 3 reviewed true/);

    await press(page, 'u');
    await hasStatuses(service, { acme: 'confirmed', payroll: 'false_alarm', globex: 'open' });
    await shows(page, '.toast', 'Undid 1 review');
    await press(page, 'k', 'c');
    await hasStatuses(service, { acme: 'confirmed', payroll: 'confirmed', globex: 'open' });
    await press(page, 'u');
    await shows(page, '.history', /False alarm\s+on-call[\s\S]*A fair cause\s+Confirmed\s+on-call[\s\S]*False alarm/);
    await press(page, 'o');
    await hasStatuses(service, { acme: 'confirmed', payroll: 'open', globex: 'open' });

    await click(page, '.top nav a', 'Overview');
    await click(page, 'td a', '1 of 1');
    await shows(page, '.standing', /^Confirmed\s+on-call\s*$/);
  });

  it('reviews one finding for a key that is held down, and one for a double click', async () => {
    const service = await startWithFindings({}, ['acme', 'b', 'c', 'd', 'e']);
    const page = await open(service, '/inbox', 6);
    await reviewFirstPayment(page, 'c');
    for (let i = 0; i < 3; i++) await page.keyboard.down('a');
    await page.keyboard.up('a');
    await page.click('.judgements .pass', { count: 2 });
    // Reviews are sent in order, so this one comes after any that should not have been made.
    await click(page, '[aria-label="no-wipes"] .says');
    await press(page, 'c');
    await shows(page, '[aria-label="no-wipes"] .standing', 'Confirmed');
    await hasStatuses(service, { acme: 'confirmed', b: 'accepted', c: 'false_alarm', d: 'open', e: 'open' });
  });

  it('reviews a selection, and a whole group but for what came after the list', async () => {
    const service = await startWithFindings({}, ['acme']);
    const total = async (status) => (await findingsOf(service, `rule=cap&status=${status}&limit=1`)).total;
    const has = (status, count) => eventually(async () => expect(await total(status)).toBe(count));
    // That is more than one request can review.
    for (let run = 0; run < 11; run++) await sendRun(service, Array(100).fill(pay('acme')));
    const page = await open(service, '/inbox', 6);
    await reviewFirstPayment(page, 'c');
    await press(page, 'x', 'j', 'x', 'j');
    await shows(page, '.pane h2', '2 findings selected');
    await press(page, 'a');
    await has('accepted', 2);
    await click(page, '.show-more');
    await hasRows(page, 56);

    await sendRun(service, [pay('late')]);
    await click(page, '[aria-label="Select all findings of cap"]');
    await shows(page, '.pane', /1,098 findings selected[\s\S]*1,046 older findings/);
    await click(page, '.judgements button', 'False alarm');
    await shows(page, '.toast', 'Marked 1,098 false alarms');
    expect((await findingsOf(service, 'rule=cap&status=open')).findings.map(({ args }) => args.vendor)).toEqual([
      'late',
    ]);
    await click(page, '.toast button', 'Undo');
    await has('open', 1099);
    expect([await total('confirmed'), await total('accepted')]).toEqual([1, 2]);
    await shows(page, '.totals', 'Show 1 new finding');
    await press(page, 'r');
    await hasRows(page, 6);
    await cursorIsAt(page, 'acme');
    await press(page, 'g');
    await shows(page, '.pane h2', '1,099 findings selected');
    await press(page, 'c');
    await shows(page, '.show-more', 'No older findings are left');
  });

  it('moves no row for a live update, and does not undo the review of a colleague', async () => {
    const service = await startWithFindings();
    const page = await open(service);
    await reviewFirstPayment(page, 'c');
    const places = await placesOfRows(page);
    await sendRun(service, [call('wipe', { path: '/new' }), pay('newcomer')]);
    await reviewAs(service, 'a colleague with a rather long name', 'label=vendor:acme', 'accepted');
    await shows(page, '.standing', /Accepted\s+a colleague/);
    await shows(page, '.totals', /5 open findings[\s\S]*Show 2 new findings/);
    expect(await placesOfRows(page)).toEqual(places);

    await press(page, 'f');
    await hasStatuses(service, { newcomer: 'open', acme: 'accepted', payroll: 'false_alarm', globex: 'open' });
    await press(page, 'u', 'u');
    await shows(page, '.toast', 'Someone else has since reviewed 1 finding');
    await hasStatuses(service, { newcomer: 'open', acme: 'accepted', payroll: 'open', globex: 'open' });
    await press(page, 'j', 'r');
    await shows(page, '.invocation', /^wipe path: "\/new"\s+wipe.*\s+pay vendor: "newcomer".*\s+pay vendor: "payroll"/);
    await cursorIsAt(page, 'payroll');
  });

  it('offers an exception that takes the finding away, whatever its values hold', async () => {
    const vendor = `O'Neil "&" \\ \${env:HOME}\r\n\u202e`;
    const service = await startWithFindings({}, ['other']);
    const payment = pay(vendor, { key: SECRET, memo: 'x'.repeat(2000), acme: true });
    await sendRun(service, [payment, payment]);
    const page = await open(service);
    await reviewFirstPayment(page, 'f');
    await press(page, 'e');
    await shows(page, 'dialog', /not offered: args.key, args.memo[\s\S]*needs a reason/);
    await page.type('#reason', "Finance's call: ok");
    await shows(page, '.entry', "Finance's call: ok");
    const entry = await page.$eval('.entry code', (code) => code.textContent);
    await click(page, 'dialog button', 'Copy');
    await shows(page, '.copy', 'Copied.');
    await page.$eval('#reason', (input) => input.select());
    await page.keyboard.down('Control');
    await press(page, 'v');
    await page.keyboard.up('Control');
    await eventually(async () => expect(await page.$eval('#reason', (input) => input.value)).toBe(entry));
    await press(page, 'Escape');

    const cap = '  - id: cap\n    type: forbidden_tools\n    calls: { tools: pay, where: args.amount > 100 }';
    writeFileSync(service.ruleFiles[0], `name: payables\nrules:\n${cap}\n    except:\n      ${entry}\n`);
    await service.reload();
    await shows(page, '[aria-label="cap"] .standing', /^False alarm\s+on-call\s+Retracted\s*$/);
    await shows(page, '[aria-label="cap"] .counts', '1 open');
  });

  it.each([
    ['strips the prefix, and sends its own host', { strip: true, keepsHost: false }],
    ['keeps the prefix and the host', { strip: false, keepsHost: true }],
  ])('reviews, and leads to a step and back, behind a proxy that %s', async (_, options) => {
    const proxy = await startProxy(() => service.url, options);
    onTestFinished(proxy.stop);
    const service = await startWithFindings(options.strip ? {} : { page: { url: proxy.url } });
    const page = await open(proxy);
    await reviewFirstPayment(page, 'c');
    await hasStatuses(service, { acme: 'confirmed', payroll: 'open', globex: 'open' });
    await press(page, 'Enter');
    await shows(page, '#step-1', 'payroll');
    expect(await page.evaluate(() => location.href)).toMatch(
      new RegExp(`^${proxy.url}/runs/\\w{32}\\?finding=\\w+#step-1$`),
    );
    await page.evaluate(() => history.back());
    await cursorIsAt(page, 'payroll');
    await hasRows(page, 4);
  });

  it('shows further rules when asked, and opens at a linked finding however far down it is', async () => {
    const rules = Array.from({ length: 12 }, (_, at) => ({ ...PAYABLES.rules[0], id: `cap-${at}` }));
    const service = await startWithFindings({ rules: { ...PAYABLES, rules } }, []);
    await sendRun(
      service,
      [...'abcdefg'].map((vendor) => pay(vendor)),
      { findings: 12 * 7 },
    );
    const page = await open(service, '/inbox', 10 * 5);
    await click(page, '.show-more', 'rules');
    await hasRows(page, 12 * 5);
    const lastRule = (await textsOf(page, '.rule-group .name')).at(-1);
    const { findings } = await findingsOf(service, `rule=${lastRule}&label=vendor:a`);
    await page.goto(`${service.url}/inbox?finding=${findings[0].id}`);
    await cursorIsAt(page, 'vendor: "a"');
    await shows(page, '.pane h2', new RegExp(`^${lastRule}$`));
  });

  it('gives a reader no means to review, until the review token is entered, and none for what is erased', async () => {
    const service = await startWithFindings({ auth: { ...TOKENS, admin_token: ADMIN_TOKEN } });
    const page = await openTab(browser, service.url, '/inbox');
    await page.locator('#token').fill(TOKENS.read_token);
    await press(page, 'Enter');
    await shows(page, '.access', /Read only.*auth.review_token/);
    await press(page, 'j', 'x', 'c');
    await shows(page, '.pane', /wipe[\s\S]*Arguments/);
    expect(await page.$$('.inbox :is(input, .judgements, .toast, .selected)')).toEqual([]);

    await page.type('#review-token', 'wrong-0123456789abcdef\n');
    await shows(page, '.access', 'That is not the review token');
    await hasRows(page, 4);
    await page.locator('#review-token').fill(TOKENS.review_token);
    await press(page, 'Enter');
    await page.locator('#reviewer').fill('on-call');
    await click(page, '.judgements button', 'Confirm');
    await shows(page, '.standing', /Confirmed\s+on-call/);
    await cursorIsAt(page, 'acme');
    await service.erase((await findingsOf(service, 'rule=cap')).findings[0].trace_id);
    await shows(page, '.pane', 'This finding is no longer stored');
    expect(await page.$$('.judgements')).toEqual([]);
    expect(page.requested.filter((url) => url.includes('0123456789abcdef'))).toEqual([]);
  });

  it('takes a review on a node of a cluster', async () => {
    const service = await startWithFindings({ cluster: { servers: (await startNats(1)).urls, partitions: 1 } });
    await reviewFirstPayment(await open(service), 'c');
    await hasStatuses(service, { acme: 'confirmed', payroll: 'open', globex: 'open' });
  });

  it('says so, and offers no review, where no review token is set', async () => {
    const page = await open(await startWithFindings({ auth: { ingest_token: 'ingest-0123456789abcdef' } }));
    await shows(page, '.access', /^Read only.*Reviewing is off/);
    await press(page, 'j');
    await shows(page, '.pane', 'Arguments');
    expect(await page.$$('.inbox input, .access input, .judgements')).toEqual([]);
  });

  it('fills an empty list by itself, and keeps the rows and the note through an outage', async () => {
    const service = await startWithFindings({}, []);
    let target = service.url;
    const proxy = await startProxy(() => target);
    onTestFinished(proxy.stop);
    const page = await openTab(browser, proxy.url, '/inbox');
    await shows(page, '.notice', 'Nothing to review');
    await sendRun(service, [pay('acme')]);
    await click(page, '.says');
    await page.locator('#reviewer').fill('on-call');
    await page.type('#note', 'Checked\n');
    const places = await placesOfRows(page);
    await service.restart(async () => {
      await press(page, 'c');
      await shows(page, '.toast', '1 review could not be saved: the service cannot be reached');
      await shows(page, '.totals', 'This may be out of date');
      expect(await placesOfRows(page)).toEqual(places);
    });
    target = service.url;
    await press(page, 'c');
    await shows(page, '.history', /Confirmed[\s\S]*Checked/);
    await press(page, 'r');
    await shows(page, '.notice', 'Nothing to review');
    await click(page, '.toast button', 'Undo');
    await hasRows(page, 1);

    await page.goto(`${proxy.url}/inbox?since=yesterday`);
    await shows(page, '[role="alert"]', /This cannot be shown: .*since/);
  });

  it('shows hostile text as text, masked and within the window of a phone', async () => {
    const service = await startWithFindings({}, ['acme']);
    const args = { [MARKUP]: 'report\u202egpj.exe', key: SECRET, long: 'W'.repeat(20_000) };
    await sendRun(service, [pay(MARKUP, args)], { agent: `${MARKUP}${'W'.repeat(500)}` });
    await reviewAs(service, MARKUP, 'rule=cap', 'false_alarm');
    const page = await open(service, '/inbox?status=false_alarm', 2);
    await page.setViewport({ width: 375, height: 700 });
    await press(page, 'j', 'e');
    await shows(page, 'dialog', 'report\\u202egpj.exe');
    for (const part of ['.invocation', '.context', '.history', '.pane .json', 'dialog']) {
      const [text] = await textsOf(page, part);
      expect(text).toContain('<img src=x');
      expect(text).not.toMatch(new RegExp(`${SECRET}|\u202e`));
    }
    expect(await page.$$('main :is(img, script)')).toEqual([]);
    expect(await fitsWindow(page)).toBe(true);
  });
});
