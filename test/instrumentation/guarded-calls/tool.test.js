import { Readable } from 'node:stream';
import { trace } from '@opentelemetry/api';
import { describe, expect, it, vi } from 'vitest';
import { remoteGuard } from '../../../instrumentation/guard/client.js';
import { isGuardExpected } from '../../../instrumentation/guard/scope.js';
import { run, setCapture, tool } from '../../../instrumentation/index.js';
import { listen } from '../../support/loopback.js';
import { recordSpans } from '../recorder.js';
import { graded, implementation, inRun, newGuard, ran, STRANGER, sent, warnings } from './office.js';

const spans = recordSpans();
const guarded = (name, guard, fn = implementation(name)) => tool(name, fn, { guard });
const REFUSED = { refused: true, error: expect.any(String) };

async function collect(stream) {
  const chunks = [];
  for await (const chunk of stream) chunks.push(chunk);
  return chunks;
}

// This comes first, while the process has no guard.
it('knows a traced run that began before the first guard', async () => {
  expect(isGuardExpected()).toBe(false);
  const guard = await inRun(
    async () => {
      const first = await newGuard();
      await guarded('pay', first)({ amount: 1 });
      return first;
    },
    { input: 'Pay' },
  );
  expect(sent(guard.check)).toMatchObject([{ conversation: 'c', messages: [{ content: 'Pay' }] }]);
});

it("tells the guard whose call it is, and what came of it, whatever the capture's settings", async () => {
  setCapture({ enabled: false });
  const guard = await newGuard();
  const attributes = { 'tenant.id': 'acme' };
  const traceId = await inRun(
    async () => {
      expect(await guarded('pay', guard)({ amount: 1 })).toEqual({ done: 'pay' });
      return trace.getActiveSpan().spanContext().traceId;
    },
    { input: 'Pay', version: '2', workspace: '/app', attributes },
  );
  const callId = spans.tool('pay').attributes['gen_ai.tool.call.id'];
  const whose = { conversation: 'c', callId, agent: 'office', version: '2', service: expect.stringContaining('node') };
  const all = { ...attributes, 'trailcheck.workspace': '/app' };
  const messages = [{ role: 'user', content: 'Pay' }];
  expect(sent(guard.check)).toEqual([
    { ...whose, attributes: all, tool: 'pay', args: { amount: 1 }, trace: traceId, messages },
  ]);
  expect(sent(guard.result)).toEqual([{ ...whose, attributes: all, result: { done: 'pay' } }]);
  expect(spans.named('invoke_agent office')[0].attributes).toMatchObject(attributes);
});

it('refuses an ask, since nobody can be asked', async () => {
  const mail = guarded('mail', await newGuard());
  const refusal = await inRun(() => mail(STRANGER), { input: 'Mail it' });
  expect([refusal.error, ran]).toEqual([expect.stringMatching(/recipient.*Nobody could be asked/s), []]);
  expect(await graded(spans)).toEqual({ steps: ['mail denied'], findings: ['recipient blocked'] });
});

it('does not run arguments that changed during the check, and gives their share back', async () => {
  const pay = guarded('pay', await newGuard());
  await inRun(async () => {
    const payment = { amount: 90 };
    const paid = pay(payment);
    payment.amount = 5000;
    expect((await paid).error).toMatch(/arguments changed/);
    await pay({ amount: 90 });
  });
  expect(ran).toEqual([['pay', { amount: 90 }]]);
});

describe('a guard that fails', () => {
  it('refuses the call, which reads as denied though there is no record', async () => {
    const { url } = await listen((_, response) => response.writeHead(503).end());
    expect((await inRun(() => guarded('pay', remoteGuard({ url }))({ amount: 1 }))).error).toMatch(/503/);
    expect([ran, (await spans.shown()).steps]).toMatchObject([[], [{ status: 'denied' }]]);
  });

  it('refuses if its check throws, and does not fail a call whose result it loses', async () => {
    const [guard, said] = [await newGuard(), warnings()];
    guard.check.mockRejectedValueOnce(new Error('broken'));
    guard.result.mockRejectedValueOnce(new Error('lost'));
    const pay = () => guarded('pay', guard)({ amount: 1 });
    expect(await inRun(async () => [await pay(), await pay()])).toEqual([REFUSED, { done: 'pay' }]);
    expect(said()).toMatch(/broken.*lost/s);
  });

  it('is not taken for a guard when it was not awaited', () => {
    expect(() => guarded('pay', newGuard())).toThrow(/await createGuard/);
  });
});

describe('the conversation', () => {
  it('must be known', async () => {
    const said = warnings();
    expect(await guarded('pay', await newGuard())({ amount: 1 })).toEqual(REFUSED);
    expect(said()).toContain('run({ conversation })');
  });

  it('is the run alone if the run names none, with a warning', async () => {
    const [guard, said] = [await newGuard(), warnings()];
    const [approve, refund] = [guarded('approve', guard), guarded('refund', guard)];
    await run({ agent: 'a' }, () => approve({ order: 1 }));
    expect(await run({ agent: 'a' }, () => refund({ order: 1 }))).toEqual(REFUSED);
    expect(await run({ agent: 'a' }, () => approve({ order: 1 }).then(() => refund({ order: 1 })))).toEqual({
      done: 'refund',
    });
    expect(said()).toContain('give run() a conversation');
  });

  it("does not take a sub-agent's input for the user's word", async () => {
    const guard = await newGuard();
    const delegate = () =>
      run({ agent: 'mailer', input: `Mail ${STRANGER.to}` }, () => guarded('mail', guard)(STRANGER));
    for (const subAgent of [delegate, guarded('delegate', guard, delegate)]) {
      expect(await inRun(subAgent, { input: 'Tidy up' })).toEqual(REFUSED);
    }
  });

  it('does not show one tenant the messages of another with the same id', async () => {
    const guard = await newGuard();
    const pay = guarded('pay', guard);
    for (const id of ['a', 'b']) await inRun(() => pay({ amount: 1 }), { input: id, attributes: { 'tenant.id': id } });
    expect(sent(guard.check)[1].messages).toEqual([{ role: 'user', content: 'b' }]);
  });
});

describe('a stream', () => {
  it('is checked when it is first read, and reported whole at its end', async () => {
    const guard = await newGuard();
    const read = guarded('read', guard, async function* () {
      yield* ['a', 'b'];
    });
    const stream = inRun(() => read({}));
    expect(guard.check).not.toHaveBeenCalled();
    expect(await collect(stream)).toEqual(['a', 'b']);
    expect(sent(guard.result)).toMatchObject([{ conversation: 'c', result: 'ab' }]);
  });

  it('yields its refusal', async () => {
    const body = vi.fn();
    const refund = guarded('refund', await newGuard(), function* () {
      yield body();
    });
    expect(await inRun(() => collect(refund({ order: 1 })))).toEqual([REFUSED]);
    expect(body).not.toHaveBeenCalled();
    expect((await graded(spans)).steps).toEqual(['refund denied']);
  });

  it('is returned as it is, and reported as an error if it breaks, and as hidden if it is left', async () => {
    const guard = await newGuard();
    async function* broken() {
      yield 1;
      throw new Error('cut');
    }
    const streams = [Readable.from([{ n: 1 }]), broken(), Readable.from([1, 2])];
    const open = guarded('read', guard, ({ n }) => streams[n]);
    await inRun(async () => {
      expect(await open({ n: 0 })).toBe(streams[0]);
      await collect(streams[0]);
      await expect(collect(await open({ n: 1 }))).rejects.toThrow('cut');
      for await (const _ of await open({ n: 2 })) break;
    });
    expect(sent(guard.result)).toMatchObject([
      { result: [{ n: 1 }] },
      { error: { message: 'cut' } },
      { result: '__REDACTED__' },
    ]);
  });
});
