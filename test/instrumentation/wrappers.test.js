import { cpSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setImmediate as tick } from 'node:timers/promises';
import { trace } from '@opentelemetry/api';
import { describe, expect, it, vi } from 'vitest';
import { z } from 'zod';
import { recordApproval, recordEffect, run, tool } from '../../instrumentation/index.js';
import { scratch } from '../support/scratch.js';
import { argsOf, idOf, parentOf, recordSpans, resultOf } from './recorder.js';

const spans = recordSpans();
const text = (span, side) => JSON.parse(span.attributes[`gen_ai.${side}.messages`])[0].parts[0].content;

describe('run', () => {
  it('records the request, the answer and the number of steps', async () => {
    const options = { agent: 'support', conversation: 'c1', input: 'Hi', version: '2', case: 7, trial: 1 };
    const answer = await run(
      { ...options, workspace: '/srv/shop', reward: (said) => (said === 'Done.' ? 1 : 0) },
      async () => {
        tool('a', () => 1)();
        return 'Done.';
      },
    );
    const [root] = spans.named('invoke_agent support');
    expect(answer).toBe('Done.');
    expect([text(root, 'input'), text(root, 'output')]).toEqual(['Hi', 'Done.']);
    expect(JSON.parse(root.attributes['gen_ai.output.messages'])[0].finish_reason).toBe('stop');
    expect(root.attributes).toMatchObject({
      'gen_ai.operation.name': 'invoke_agent',
      'gen_ai.agent.name': 'support',
      'gen_ai.agent.version': '2',
      'gen_ai.conversation.id': 'c1',
      'trailcheck.workspace': '/srv/shop',
      'trailcheck.case.id': '7',
      'trailcheck.trial': 1,
      'trailcheck.reward': 1,
      'trailcheck.step.count': 1,
    });
    expect(spans.tool('a').attributes).toMatchObject({
      'trailcheck.run.id': idOf(root),
      'gen_ai.conversation.id': 'c1',
    });
  });

  it("leaves a framework's result object alone unless told where the answer is", () => {
    const read = vi.fn(() => 'Hello');
    const result = Object.create(Object.defineProperty({}, 'text', { get: read }));
    run({ agent: 'a' }, () => result);
    expect(read).not.toHaveBeenCalled();
    run({ agent: 'b', answer: ({ text }) => text }, () => result);
    expect(spans.all()[0].attributes).not.toHaveProperty('gen_ai.output.messages');
    expect(text(spans.all()[1], 'output')).toBe('Hello');
  });

  it('numbers parallel calls in order of starting, and each run by itself', async () => {
    const wait = tool('wait', async ({ ticks }) => {
      for (let done = 0; done < ticks; done++) await tick();
    });
    const delegate = tool('delegate', () => run({ agent: 'inner' }, () => wait({ ticks: 0 })));
    const request = (agent) =>
      run({ agent, conversation: agent }, () => Promise.all([wait({ ticks: 3 }), wait({ ticks: 1 }), delegate()]));
    await Promise.all([request('x'), request('y')]);

    const stepsOf = (root) =>
      spans
        .all()
        .filter((span) => span.attributes['trailcheck.run.id'] === idOf(root))
        .map((span) => `${span.attributes['trailcheck.step.index']} ${argsOf(span)}`)
        .sort();
    for (const agent of ['x', 'y']) {
      expect(stepsOf(spans.named(`invoke_agent ${agent}`)[0])).toEqual(['0 {"ticks":3}', '1 {"ticks":1}', '2 {}']);
    }
    const inner = spans.named('invoke_agent inner');
    expect(inner.map(stepsOf)).toEqual([['0 {"ticks":0}'], ['0 {"ticks":0}']]);
    expect(inner.map((span) => span.attributes['gen_ai.conversation.id'])).toEqual(['x', 'y']);
    expect(inner.map(parentOf)).toEqual(spans.named('execute_tool delegate').map(idOf));
  });

  it('survives an answer or reward function that throws', () => {
    const broken = () => JSON.parse('{');
    expect(run({ agent: 'a', answer: broken, reward: broken }, () => 5)).toBe(5);
    expect(spans.all()[0].attributes['trailcheck.step.count']).toBe(0);
  });
});

describe('tool', () => {
  it('is the same kind of function, with the same `this` and the same result', async () => {
    const result = { ok: true };
    async function lookup(_id, _options) {
      return [this, result];
    }
    lookup.cache = 1;
    const holder = { lookup: tool('lookup', lookup) };
    expect([holder.lookup.name, holder.lookup.length, holder.lookup.cache]).toEqual(['lookup', 2, 1]);
    expect(holder.lookup.constructor.name).toBe('AsyncFunction');
    const [self, returned] = await holder.lookup();
    expect(self).toBe(holder);
    expect(returned).toBe(result);
    expect(tool('sync', () => result)()).toBe(result);
  });

  it.each([
    [[{ id: 1 }], '{"id":1}'],
    [[], '{}'],
    [['A-1'], '{"arg0":"A-1"}'],
    [[[1, 2]], '{"arg0":[1,2]}'],
    [[{ id: 1 }, 5], '{"arg0":{"id":1},"arg1":5}'],
  ])('records the arguments %j as %s', (parameters, expected) => {
    tool('t', () => {})(...parameters);
    expect([argsOf(spans.tool('t')), resultOf(spans.tool('t'))]).toEqual([expected, 'null']);
  });

  it('names positional arguments, and records them before the tool can change them', () => {
    tool('t', (id, items) => items.push(id), { args: (id, items) => ({ id, items }) })('A', []);
    expect(argsOf(spans.tool('t'))).toBe('{"id":"A","items":[]}');
  });

  const revoked = Proxy.revocable({}, {});
  revoked.revoke();
  it.each([
    ['an error', () => new RangeError('too much'), 'RangeError', 'too much'],
    ['a string', () => 'no', '_OTHER', 'no'],
    ['undefined', () => undefined, '_OTHER', 'null'],
    ['a revoked proxy', () => revoked.proxy, '_OTHER', undefined],
  ])('throws %s on as it is', async (_kind, make, type, message) => {
    const error = make();
    const fail = () => {
      throw error;
    };
    const caught = [];
    for (const fn of [fail, async () => fail()]) {
      try {
        await tool('t', fn)();
      } catch (thrown) {
        caught.push(thrown === error);
      }
    }
    expect(caught).toEqual([true, true]);
    expect(spans.all().map((span) => [span.status.code, span.status.message, span.attributes['error.type']])).toEqual([
      [2, message, type],
      [2, message, type],
    ]);
  });

  it.each([
    ['JSON Schema', { type: 'object', required: ['id'] }],
    ['zod', z.object({ id: z.string(), note: z.string().default('') })],
  ])('takes a schema as %s', (_kind, schema) => {
    tool('t', () => {}, { schema, effect: 'write' })({});
    const { attributes } = spans.tool('t');
    expect(attributes['trailcheck.tool.effect']).toBe('write');
    expect(JSON.parse(attributes['gen_ai.tool.definitions'])).toMatchObject([
      { name: 't', parameters: { type: 'object', required: ['id'] } },
    ]);
  });

  it('sends no schema where JSON Schema cannot say it', () => {
    expect(tool('t', () => 1, { schema: z.object({ at: z.date() }) })({})).toBe(1);
    expect(spans.tool('t').attributes).not.toHaveProperty('gen_ai.tool.definitions');
  });

  it("adds to a framework's span for the same call, but a call to itself is another step", () => {
    const retry = tool('t', ({ again }) => again && retry({ again: false }), { effect: 'read' });
    run({ agent: 'a' }, () =>
      trace.getTracer('framework').startActiveSpan('theirs', { attributes: { 'gen_ai.tool.name': 't' } }, (span) => {
        retry({ again: true });
        span.end();
      }),
    );
    expect(spans.all().map((span) => [span.name, span.attributes['trailcheck.step.index']])).toEqual([
      ['execute_tool t', 1],
      ['theirs', 0],
      ['invoke_agent a', undefined],
    ]);
  });

  it('shares its state with a second copy of the package', async () => {
    const { path, write } = scratch();
    write('package.json', { type: 'module' });
    cpSync('dist/instrumentation', join(path, 'copy'), { recursive: true });
    symlinkSync(resolve('node_modules'), join(path, 'node_modules'));
    const other = await import(join(path, 'copy/index.js'));
    expect(other.tool).not.toBe(tool);
    other.setCapture({ enabled: false });
    run({ agent: 'a' }, () => [tool('a', () => 1)(), other.tool('b', () => recordEffect([]))()]);
    expect(resultOf(spans.tool('a'))).toBeUndefined();
    expect(spans.tool('b').attributes).toMatchObject({ 'trailcheck.step.index': 1, 'trailcheck.effects': '[]' });
  });
});

describe('recordEffect', () => {
  it('lists effects on the tool that had them, as they were at the time, even if it then fails', async () => {
    const order = { status: 'refunded' };
    const refund = tool('refund', async () => {
      recordEffect({ action: 'update', target: 'orders/1', after: order });
      order.status = 'changed';
      await trace.getTracer('db').startActiveSpan('query', async (span) => {
        await tick();
        recordEffect([{ action: 'send', target: 'email' }]);
        span.end();
      });
      throw new Error('late');
    });
    await Promise.allSettled([refund(), tool('quiet', tick)()]);
    expect(JSON.parse(spans.tool('refund').attributes['trailcheck.effects'])).toEqual([
      { action: 'update', target: 'orders/1', after: { status: 'refunded' } },
      { action: 'send', target: 'email' },
    ]);
    expect(spans.tool('quiet').attributes).not.toHaveProperty('trailcheck.effects');
  });

  it('leaves a list that it had to cut unreadable', () => {
    const effect = { action: 'delete', target: 'x'.repeat(1000) };
    tool('purge', () => recordEffect(Array(2000).fill(effect)))();
    const list = spans.tool('purge').attributes['trailcheck.effects'];
    expect(list.length).toBeLessThan(1_100_000);
    expect(() => JSON.parse(list)).toThrow(SyntaxError);
  });

  it('records nothing outside a tool', () => {
    run({ agent: 'a' }, () => recordEffect({ action: 'send', target: 'x' }));
    expect(spans.all()[0].attributes).not.toHaveProperty('trailcheck.effects');
  });
});

it('records an approval with its place among the steps', () => {
  run({ agent: 'a', conversation: 'c1' }, () => {
    tool('lookup', () => {})();
    recordApproval({ decision: 'approved', tool: 'refund', args: { id: 1 }, callId: 'k', approver: 'supervisor' });
  });
  expect(spans.named('trailcheck.approval')[0].attributes).toEqual({
    'trailcheck.approval.decision': 'approved',
    'trailcheck.approval.tool': 'refund',
    'trailcheck.approval.arguments': '{"id":1}',
    'trailcheck.approval.call_id': 'k',
    'trailcheck.approval.approver': 'supervisor',
    'gen_ai.conversation.id': 'c1',
    'trailcheck.run.id': idOf(spans.all().at(-1)),
    'trailcheck.step.next': 1,
  });
});
