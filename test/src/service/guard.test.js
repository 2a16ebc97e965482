import { writeFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Embedded } from '../../../src/backends/embedded/embedded.js';
import { Journal } from '../../../src/backends/embedded/journal.js';
import { GUARDED, guardOver } from '../../support/guarded.js';
import { launchService } from '../../support/process.js';
import { eventually } from '../../support/service.js';
import { openShop } from '../../support/shop.js';
import { call, request, trace } from '../../support/spans.js';
import { flipBitOf, holds, loseIndex } from '../../support/store.js';
import { describedBy } from '../read/api/traffic.js';

async function open(settings) {
  const shop = await openShop({ rules: GUARDED, ...settings });
  return { ...shop, guard: guardOver(shop.service) };
}

const pay = (amount) => ({ vendor: 'V', amount });
const statusesOf = async (service, id) => (await service.trajectory(id)).steps.map(({ status }) => status);

describe('the routes', () => {
  const auth = { ingest_token: 'ingest-0123456789abcdef', read_token: 'read-0123456789abcdef' };
  const asked = { conversation: 'c', call_id: 'a' };
  const check = { ...asked, tool: 'search', args: {} };

  test('take the ingest token, and refuse what is not for them with its cause', async () => {
    const { service } = await open({ auth, receivers: { max_request_size: '64KiB' } });
    const send = async (verb, body, more) => {
      const headers = { 'content-type': 'application/json', authorization: `Bearer ${auth.ingest_token}`, ...more };
      const text = typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body);
      const reply = await fetch(`${service.url}/api/v1/guard/${verb}`, { method: 'POST', headers, body: text });
      return `${reply.status} ${(await reply.json()).message}`;
    };
    for (const verb of ['check', 'result', 'approval']) {
      expect(await send(verb, check, { authorization: '' })).toMatch(/^401 send the ingest token/);
      expect(await send(verb, check, { authorization: `Bearer ${auth.read_token}` })).toMatch(/^403/);
      expect(await send(verb, check, { origin: 'http://elsewhere.test' })).toMatch(/^403 .*another site/);
      expect(await send(verb, check, { 'content-type': 'text/plain' })).toMatch(/^415/);
      expect(await send(verb, { ...check, args: 'x'.repeat(70_000) })).toMatch(/^413 .*max_request_size/);
      expect(await send(verb, '{')).toMatch(/^400 the body is not JSON/);
      expect(await send(verb, '[]')).toBe('400 the body must be a JSON object');
    }
    expect(await send('check', { ...check, call_id: '' })).toBe('400 call_id: expected text that is not empty');
    expect(await send('check', { ...check, callId: 'a' })).toMatch(/^400 .*callId/);
    expect(await send('check', { ...check, conversation: '__REDACTED__' })).toMatch(/^400 conversation: /);
    expect(await send('check', { ...check, messages: [{ role: 'tool', content: '' }] })).toMatch(/^400 messages: /);
    expect(await send('approval', { ...asked, decision: 'yes' })).toMatch(/^400 decision: /);
    const nested = `${'['.repeat(5000)}${']'.repeat(5000)}`;
    expect(await send('result', `{"conversation":"c","call_id":"a","result":${nested}}`)).toMatch(/^400 result: nests/);
    expect(await send('check', gzipSync(JSON.stringify(check)), { 'content-encoding': 'gzip' })).toMatch(/^200/);
    expect(await send('check', { ...check, trace: null, attributes: null })).toMatch(/^200/);
  });

  test('answer as OpenAPI says, and a result that no call waits for, or an approval that is sent again, changes nothing', async () => {
    const { service } = await open();
    const { described, description } = await describedBy(service);
    const send = async (verb, body) =>
      described(await service.post(body, `/api/v1/guard/${verb}`), `/guard/${verb}`, 'post');
    const unknown = { recorded: false, reason: expect.stringContaining('no call') };
    expect(await send('result', asked)).toEqual(unknown);
    expect((await service.get('/api/v1/trajectories/c')).status).toBe(404);
    expect(await send('check', check)).toEqual({ decision: 'allow', reason: null, findings: [] });
    expect([await send('result', asked), await send('result', asked)]).toEqual([
      { recorded: true, reason: null },
      unknown,
    ]);
    expect(await send('check', { ...check, call_id: 'b', tool: 'refund' })).toMatchObject({ decision: 'deny' });
    const approval = { ...asked, call_id: 'unchecked', decision: 'approved' };
    expect([await send('approval', approval), await send('approval', approval)]).toMatchObject([
      { recorded: true },
      { recorded: false },
    ]);
    expect(description.paths['/api/v1/guard/check'].post.security).toEqual([{ ingest_token: [] }]);
    const { rules } = await described(await service.get('/api/v1/rules'), '/rules');
    expect(rules.map(({ guard }) => guard)).toEqual(GUARDED.rules.map(({ guard = null }) => guard));
  });

  test('keep large integers exact', async () => {
    const { service } = await open();
    const send = async (verb, rest) => {
      const [headers, body] = [{ 'content-type': 'application/json' }, `{"conversation":"c",${rest}}`];
      return (await fetch(`${service.url}/api/v1/guard/${verb}`, { method: 'POST', headers, body })).json();
    };
    await send('check', '"call_id":"a","tool":"approve","args":{"order":9007199254740993}');
    await send('result', '"call_id":"a","result":{}');
    const refund = async (order) =>
      (await send('check', `"call_id":"${order}","tool":"refund","args":{"order":${order}}`)).decision;
    expect([await refund('9007199254740992'), await refund('9007199254740993')]).toEqual(['deny', 'allow']);
  });
});

describe('on the record', () => {
  test('a blocked call alerts at once and once, and stays through its span, a reload and a lost index', async () => {
    const { service, sink, guard, alerted } = await open({ assembly: { settle: '1h' } });
    await guard.attempt('c', 'search');
    expect(await guard.attempt('c', 'refund', { order: 1 }, { callId: 'r' })).toBe('deny');
    await eventually(() => expect(alerted().sort()).toEqual(['firing approved', 'firing watched']));
    expect(sink.alerts().find(({ verdict }) => verdict.rule === 'approved').finding.blocked).toBe(true);
    const blocked = async () => (await service.findings('blocked=true')).findings;
    const [{ id }] = await blocked();

    await service.send(request(trace([call('refund', { order: 1 }, { id: 'r' })], { conversation: 'c' }).spans));
    const allowing = { ...GUARDED.rules[0], calls: 'other' };
    for (const rules of [[allowing], [{ id: 'loops', type: 'no_loops' }]]) {
      writeFileSync(service.ruleFiles[0], JSON.stringify({ name: 'test', rules }));
      await service.reload();
      await service.restart();
    }
    expect(await blocked()).toMatchObject([{ id, rule: 'approved', tool: 'refund', blocked: true, status: 'open' }]);
    expect(alerted().filter((each) => each.endsWith('approved'))).toEqual(['firing approved']);
    await service.restart(() => loseIndex(service.storePath));
    expect(await blocked()).toMatchObject([{ rule: 'approved', status: 'open' }]);
    expect((await statusesOf(service, 'c')).sort()).toEqual(['denied', 'ok']);
  });

  test('a call that waits raises nothing, an approved one starts as accepted, and a refused one alerts', async () => {
    const { service, guard, alerted } = await open({ assembly: { idle: '300ms' } });
    const mail = (callId) =>
      guard.attempt(
        'c',
        'mail',
        { to: `${callId}@else.test` },
        { callId, messages: [{ role: 'user', content: 'Hi' }] },
      );
    expect([await mail('yes'), await mail('no')]).toEqual(['ask', 'ask']);
    await eventually(async () => expect(await service.metric('trailcheck_verdicts_total')).toBeGreaterThan(0));
    expect((await service.findings()).total).toBe(0);

    await guard.approval({ conversation: 'c', callId: 'yes', decision: 'approved', approver: 'on-call' });
    expect(await mail('yes')).toBe('allow');
    await eventually(async () =>
      expect((await service.findings()).findings).toMatchObject([{ status: 'accepted', blocked: false }]),
    );
    await guard.approval({ conversation: 'c', callId: 'no', decision: 'denied' });
    expect(await mail('no')).toBe('deny');
    await eventually(async () =>
      expect((await service.findings('status=open')).findings).toMatchObject([{ blocked: true }]),
    );
    await eventually(() => expect(alerted()).toEqual(['firing recipient']));
  });

  test('records are not forwarded, and an erasure takes them with their share of a quota', async () => {
    const { service, sink, guard } = await open({ auth: { admin_token: 'admin-0123456789abcdef' } });
    const messages = [{ role: 'user', content: 'words of mallory' }];
    await guard.attempt('c', 'pay', { ...pay(100), note: 'argument of mallory' }, { messages });
    const { spans } = trace(['lookup']);
    await service.send(request(spans));
    await eventually(() => expect(sink.spans().map(({ spanId }) => spanId)).toContain(spans[0].spanId));
    expect(JSON.stringify(sink.spans())).not.toContain('mallory');
    expect([holds(service.storePath, 'mallory'), await guard.attempt('d', 'pay', pay(1))]).toEqual([true, 'deny']);
    expect((await service.erase('c')).status).toBe(200);
    expect([holds(service.storePath, 'mallory'), await guard.attempt('d', 'pay', pay(100))]).toEqual([false, 'allow']);
  });

  test('each decision is counted once, under the rule that made it, and timed', async () => {
    const { service, guard } = await open();
    const count = (...labels) => service.metric('trailcheck_guard_decisions_total', ...labels);
    expect(await (await service.get('/metrics')).text()).toContain('{decision="deny",ruleset="test",rule="daily"} 0');
    for (const amount of [60, 60, 60]) await guard.attempt('c', 'pay', pay(amount));
    expect([await count(), await count('"allow"'), await count('"deny"', '"daily"')]).toEqual([3, 1, 2]);
    expect(await service.metric('trailcheck_guard_decision_seconds_count')).toBe(3);
  });
});

describe('it fails closed', () => {
  test('while the journal is being read back', async () => {
    const { service } = await open();
    const { start } = Embedded.prototype;
    let early;
    const spy = vi.spyOn(Embedded.prototype, 'start').mockImplementationOnce(function (stop) {
      early = this.guard.check({ conversation: 'c', callId: 'a', tool: 'search', args: {} }).catch((error) => error);
      return start.call(this, stop);
    });
    onTestFinished(() => spy.mockRestore());
    await service.restart();
    expect(await early).toMatchObject({ name: 'Overloaded', message: expect.stringContaining('being read back') });
  });

  test('when a record cannot be written, and then keeps no share', async () => {
    const { service, guard } = await open();
    const append = vi.spyOn(Journal.prototype, 'append').mockRejectedValueOnce(new Error('ENOSPC'));
    onTestFinished(() => append.mockRestore());
    await expect(guard.attempt('c', 'pay', pay(100))).rejects.toThrow('503 cannot write to the store');
    expect(await service.metric('trailcheck_guard_failures_total', 'disk_full')).toBe(1);
    expect([await guard.attempt('d', 'pay', pay(100)), await guard.attempt('c', 'pay', pay(1))]).toEqual([
      'allow',
      'deny',
    ]);
  });

  const update = { conversation: 'c', callId: 'u', tool: 'update', args: { order: 1 } };

  test("when the conversation's start has expired", async () => {
    const { service, guard } = await open({ storage: { retention: '1s' }, assembly: { idle: '300ms' } });
    await guard.attempt('c', 'cancel', { order: 1 });
    await eventually(async () => expect(await service.metric('trailcheck_expired', '"retention"')).toBe(1));
    expect(await guard.check(update)).toMatchObject({ decision: 'deny', findings: [{ rule: 'final' }] });
    expect([await guard.attempt('c', 'search'), await guard.attempt('new', 'update', { order: 1 })]).toEqual([
      'allow',
      'allow',
    ]);
  });

  test('when a record of the conversation is damaged', async () => {
    const { service, guard } = await open();
    await guard.attempt('c', 'cancel', { order: 1, note: 'to be damaged' });
    await guard.attempt('other', 'search');
    await service.restart(() => flipBitOf(service.storePath, 'to be damaged'));
    expect(await guard.check(update)).toMatchObject({ decision: 'deny', findings: [{ rule: 'final' }] });
  });
});

test('decisions outlast kills and a lost index, and are not made again by stricter rules', async () => {
  const service = await launchService({ rules: GUARDED });
  const guard = guardOver(service);
  const payments = (round) =>
    Promise.all([1, 2, 3].map((i) => guard.attempt(`c${i}`, 'pay', pay(20), { callId: `${round}` })));
  expect(await payments(1)).toEqual(['allow', 'allow', 'allow']);
  await service.stop();
  await service.start();
  expect((await payments(2)).sort()).toEqual(['allow', 'allow', 'deny']);
  await service.stop();
  loseIndex(service.storePath);
  const rules = [...GUARDED.rules, { id: 'no-pay', type: 'forbidden_tools', guard: 'deny', calls: 'pay' }];
  writeFileSync(service.ruleFiles[0], JSON.stringify({ name: 'test', rules }));
  await service.start();
  const statuses = await Promise.all(['c1', 'c2', 'c3'].map((id) => statusesOf(service, id)));
  expect(statuses.flat().sort()).toEqual(['denied', 'ok', 'ok', 'ok', 'ok', 'ok']);
  const { findings } = await guard.check({ conversation: 'd', callId: 'p', tool: 'pay', args: pay(1) });
  expect(findings.map(({ rule }) => rule).sort()).toEqual(['daily', 'no-pay']);
});
