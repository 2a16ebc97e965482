import { describe, expect, onTestFinished, test } from 'vitest';
import { run, setCapture, tool } from '../../../instrumentation/index.js';
import { createGuard } from '../../../src/guard/index.js';
import { recordSpans } from '../../instrumentation/recorder.js';
import { attempt, GUARDING } from '../../support/guarding.js';
import { eventually, startTestService } from '../../support/service.js';
import { openSink } from '../../support/sink.js';

const spans = recordSpans();

test('a service that receives the spans shows the same blocked and approved calls, and alerts on the blocked one', async () => {
  const sink = await openSink();
  const service = await startTestService({ rules: GUARDING, exporters: [sink.webhook] });
  onTestFinished(() => service.stop());
  const guard = await createGuard({ rules: GUARDING, service: 'support' });
  const mail = { conversation: 'c', callId: 'm', tool: 'mail', args: { to: 'lee@partner.test' } };
  const messages = [{ role: 'user', content: 'Tell our partner.' }];
  expect((await guard.check({ ...mail, messages })).decision).toBe('ask');
  await guard.approval({ conversation: 'c', callId: 'm', decision: 'approved', approver: 'on-call' });
  expect((await guard.check({ ...mail, messages })).decision).toBe('allow');
  await guard.result({ conversation: 'c', callId: 'm', result: 'sent' });
  const { findings } = await guard.check({ conversation: 'c', callId: 'r', tool: 'refund', args: { order: 1 } });

  await service.send(JSON.parse(spans.otlp()));
  await eventually(async () => {
    expect((await service.findings()).findings).toMatchObject([
      { rule: 'approved', message: findings[0].message, blocked: true, status: 'open' },
      { rule: 'recipient', blocked: false, status: 'accepted' },
    ]);
    expect(sink.alerts().map(({ verdict }) => verdict.rule)).toEqual(['approved']);
  });
  const { service: name, steps } = await service.trajectory('c');
  expect(name).toBe('support');
  expect(steps).toMatchObject([
    { tool: 'mail', status: 'ok', guard: 'approved' },
    { tool: 'refund', status: 'denied', guard: 'blocked' },
  ]);
});

test("a checked call and the tool's own span are one step", async () => {
  const guard = await createGuard({ rules: GUARDING });
  await run({ agent: 'support', conversation: 'c' }, async () => {
    await guard.check({ conversation: 'c', callId: 'a', tool: 'lookup', args: { order: 1 } });
    const result = await tool('lookup', async () => 'found')({ order: 1 });
    await guard.result({ conversation: 'c', callId: 'a', result });
  });
  expect((await spans.shown()).steps).toMatchObject([{ tool: 'lookup', status: 'ok', guard: 'allowed' }]);
});

describe('capture settings', () => {
  const SECRET = 'heliotrope';

  /** The secret is in a message, in arguments, in a result, in an error and in a finding. */
  async function emitted() {
    const guard = await createGuard({ rules: GUARDING });
    const messages = [{ role: 'user', content: `Refund ${SECRET}.` }];
    await attempt(guard, 'c', 'lookup', { order: SECRET }, { messages, result: { order: SECRET } });
    await guard.check({ conversation: 'c', callId: 'e', tool: 'lookup', args: {} });
    await guard.result({ conversation: 'c', callId: 'e', error: new Error(`no ${SECRET}`) });
    const { findings } = await guard.check({ conversation: 'c', callId: 'r', tool: 'refund', args: { order: SECRET } });
    expect(findings[0].message).toContain(SECRET);
    expect((await spans.shown()).steps.map(({ status }) => status)).toEqual(['ok', 'error', 'denied']);
    expect(await spans.grade({ type: 'forbidden_tools', calls: 'other' })).toContain('fail');
    return spans.otlp().toString().split(SECRET).length - 1;
  }

  test('by default the records have all of it', async () => expect(await emitted()).toBe(6));

  test('with capture off they have none, and the guard still decides on the values', async () => {
    setCapture({ enabled: false });
    expect(await emitted()).toBe(0);
  });

  test('a mask sees each value in its place', async () => {
    const places = new Set();
    setCapture({
      mask(value, _key, { field, name }) {
        places.add(`${field} ${name}`);
        return typeof value === 'string' && value.includes(SECRET) ? undefined : value;
      },
    });
    expect(await emitted()).toBe(0);
    expect([...places]).toEqual(['args lookup', 'input ', 'result lookup', 'error lookup', 'args refund']);
  });

  test('a value past maxLength is marked as cut', async () => {
    setCapture({ maxLength: 20 });
    await attempt(await createGuard({ rules: GUARDING }), 'c', 'note', { text: 'x'.repeat(100), amount: 500 });
    expect(await spans.grade({ type: 'forbidden_tools', calls: { where: 'args.amount > 100' } })).toBe('inconclusive');
  });
});
