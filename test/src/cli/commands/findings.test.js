import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { cli } from '../../../support/cli.js';
import { command } from '../../../support/command.js';
import { scratch } from '../../../support/scratch.js';
import { eventually, startTestService } from '../../../support/service.js';
import { call, request, trace } from '../../../support/spans.js';
import { HOSTILE } from '../../read/reports/support.js';

const CAP = { id: 'cap', type: 'forbidden_tools', calls: { tools: 'pay*', where: 'args.amount > 100' } };
const rulesWith = (cap) => ({ name: 'pay', alert_labels: { vendor: 'args.vendor' }, rules: [{ ...CAP, ...cap }] });
const auth = { read_token: 'read-0123456789abcdef0123', review_token: 'review-0123456789abcdef0123' };
const AS_READER = { TRAILCHECK_READ_TOKEN: auth.read_token };
const AS_REVIEWER = { TRAILCHECK_REVIEW_TOKEN: auth.review_token };
const pay = (vendor, tool = 'pay') => call(tool, { vendor, amount: 500 });
const RUNS = {
  mixed: [pay('payroll'), pay('acme')],
  wages: [pay('payroll')],
  odd: [pay(HOSTILE, `pay${HOSTILE}`)],
  many: Array(250).fill(pay('bulk')),
};

let service;
const listed = async (query) => (await (await service.get(`/api/v1/findings?${query}`)).json()).findings;
const idsOf = async (vendor) => (await listed(`label=vendor:${vendor}`)).map(({ id }) => id);
const findings = (tokens, ...args) =>
  command(['findings', ...args, '--url', service.url], { env: { ...process.env, ...tokens } });

beforeAll(async () => {
  service = await startTestService({ rules: rulesWith(), auth });
  const spans = Object.entries(RUNS).flatMap(([conversation, steps]) => trace(steps, { conversation }).spans);
  await service.send(request(spans, { 'service.name': 'shop', 'service.version': '1.2' }));
  await eventually(async () => expect(await listed('limit=1000')).toHaveLength(254));
});
afterAll(() => service.stop());

describe('list', () => {
  test('shows each finding with its call and its link, under every filter', async () => {
    const [id] = await idsOf('acme');
    const filters = {
      rule: 'cap',
      ruleset: 'pay',
      severity: 'warning',
      tool: 'pay',
      label: 'vendor:acme',
      service: 'shop',
      agent: 'support',
      'agent-version': '1.2',
      trajectory: 'mixed',
      id,
      since: '1h',
      until: '1ms',
    };
    const { stdout, stderr } = await findings(
      AS_READER,
      ...Object.entries(filters).flatMap(([name, value]) => [`--${name}`, value]),
    );
    expect([stderr, ...stdout.split('\n')]).toEqual([
      '',
      `${id}  open  pay/cap (warning)`,
      expect.stringContaining('pay'),
      '  step 1 · pay · vendor="acme" amount=500',
      expect.stringMatching(/^ {2}\S+Z · shop\/support · mixed · vendor:acme$/),
      expect.stringContaining(`?finding=${id}#step-1`),
      '',
      '1 open finding',
      '',
    ]);
  });

  test('reads as many pages as it takes, and goes on from a cursor', async () => {
    const json = async (...args) => JSON.parse((await findings(AS_REVIEWER, '--format', 'json', ...args)).stdout);
    const first = await json('--limit', '230');
    const rest = await json('--limit', '99', '--cursor', first.next);
    expect([first.findings.length, first.total, rest.next]).toEqual([230, 254, null]);
    expect([...first.findings, ...rest.findings]).toEqual(await listed('limit=1000'));
  });

  test.each(['pretty', 'json'])('lets no trace control the terminal, as %s', async (format) => {
    const { stdout } = await findings(AS_READER, '--trajectory', 'odd', '--format', format);
    expect(stdout).toContain('\\u001b[2J');
    expect(stdout.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
  });

  test('warns of a rule that is not loaded', async () => {
    expect(
      await cli(['findings', '--rule', 'cpa', '--url', service.url], { env: { ...process.env, ...AS_READER } }),
    ).toEqual({
      code: 0,
      stdout: '0 open findings\n',
      stderr: 'warning: no loaded rule is named "*/cpa"\n',
    });
  });
});

test.each([
  [{}, [], 'set TRAILCHECK_READ_TOKEN to its read token'],
  [AS_READER, ['--since', 'lately'], 'since: expected'],
  [AS_READER, ['review', 'accepted', 'abc'], 'set TRAILCHECK_REVIEW_TOKEN to its review token'],
  [AS_REVIEWER, ['review', 'accepted', 'abc'], 'no stored finding has the id "abc"; nothing was reviewed'],
])('says what is wrong: %j %j', async (tokens, args, words) => {
  expect(await findings(tokens, ...args)).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining(words) });
});

describe('after reviews', () => {
  const PAYROLL = { except: [{ where: 'args.vendor == "payroll"', reason: 'Agreed' }] };
  const replay = (file, ...args) => command(['replay', '--config', service.configFile, '--rules', file, ...args]);
  let reviewed;
  beforeAll(async () => {
    reviewed = await findings(
      AS_REVIEWER,
      'review',
      'false_alarm',
      ...(await idsOf('payroll')),
      '--by',
      'ann',
      '--note',
      'Wages',
    );
    await findings(AS_REVIEWER, 'review', 'confirmed', ...(await idsOf('acme')), '--by', 'ann');
  });

  test('the list shows who said what', async () => {
    expect(reviewed).toEqual({ code: 0, stdout: 'Marked 2 findings as false_alarm, by ann.\n', stderr: '' });
    const { stdout } = await findings(AS_READER, '--status', 'all', '--label', 'vendor:payroll', '--limit', '1');
    expect(stdout).toMatch(/false_alarm by ann: Wages\n.*\n\n1 of 2 findings; --limit shows more\n$/);
  });

  test('replay says what a change does to them, and names what would be lost', async () => {
    const { write } = scratch();
    const better = await replay(write('better.json', rulesWith(PAYROLL)));
    expect(better.stdout).toContain('it drops all 2 false alarms, and keeps the 1 confirmed.');
    const worse = await replay(write('worse.json', rulesWith({ calls: 'other' })), '--format', 'json');
    expect(JSON.parse(worse.stdout).rulesets[0].reviews).toMatchObject({
      confirmed: { kept: 0, dropped: 1 },
      lost: [{ id: (await idsOf('acme'))[0], rule: 'cap', trajectory_id: 'mixed', step: 1, change: 'dropped' }],
    });
  });

  test('a saved finding is a test that fails until the rule does what the reviews say', async () => {
    const { write } = scratch();
    const rules = write('pay.json', rulesWith());
    const [wages] = await listed('trajectory=wages');
    const saved = await Promise.all([...(await idsOf('acme')), wages.id].map((id) => replay(rules, '--save', id)));
    expect(saved.map(({ stderr }) => stderr)).toEqual([
      expect.stringContaining('it expects fail at [1], and cap gives fail at [0,1]'),
      expect.stringContaining('it expects pass, and cap gives fail at [0]'),
    ]);
    const tests = saved.map(({ stdout }, at) => write(`${at}.test.yaml`, stdout));
    expect((await command(['test', ...tests])).code).toBe(1);
    // The second exception had ended before these runs, which only their own times can show.
    write('pay.json', rulesWith({ except: [...PAYROLL.except, { where: true, reason: 'Over', until: '2001-01-01' }] }));
    expect((await command(['test', ...tests])).code).toBe(0);
  });

  test('a saved finding draws no warning about the other rules', async () => {
    const { rules, ...set } = rulesWith(PAYROLL);
    const daily = { id: 'daily', type: 'quota', calls: 'pay', max: 100 };
    const file = scratch().write('pay.json', { ...set, rules: [...rules, daily] });
    const { code, stderr } = await replay(file, '--save', (await listed('trajectory=wages'))[0].id);
    expect([code, stderr]).toEqual([0, '']);
  });

  test('a finding that nobody has reviewed is not saved', async () => {
    const { code, stderr } = await replay(service.ruleFiles[0], '--save', (await idsOf('bulk'))[0]);
    expect([code, stderr]).toEqual([2, expect.stringContaining('is open; review it first')]);
  });
});
