import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { createGuard } from '../../../src/guard/index.js';
import { attempt, GUARDING } from '../../support/guarding.js';
import { scratch } from '../../support/scratch.js';

const wire = { conversation: 'c', callId: 'a', tool: 'wire', args: { amount: 1 } };

describe('options', () => {
  test('rules are a file, a folder, a pack, an object or a list of these', async () => {
    const { path, write } = scratch();
    const file = write('shop.json', GUARDING);
    for (const rules of [file, path, GUARDING, ['pack:coding-agent', GUARDING]]) {
      expect(await attempt(await createGuard({ rules }), 'c', 'refund', { order: 1 })).toBe('deny');
    }
  });

  test.each([
    [undefined, 'either rules or a url'],
    [{ rules: GUARDING, url: 'http://127.0.0.1:1' }, 'either rules or a url'],
    [{ rules: [] }, 'given no rules'],
    [{ rules: 'no-such-rules.yaml' }, 'no-such-rules.yaml'],
    [{ rules: { rules: [{ id: 'r', type: 'must_call', calls: 'x', guard: 'deny' }] } }, 'guard'],
    [{ rules: GUARDING, idleMs: 0 }, 'idleMs must be a number above 0'],
    [{ rules: GUARDING, maxBytes: '1MB' }, 'maxBytes must be a number above 0'],
    [{ url: 'localhost:4318' }, "the guard's url"],
  ])('a mistake is named: %#', (options, message) => expect(createGuard(options)).rejects.toThrow(message));

  test('rules that stop nothing draw a warning', async () => {
    const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
    onTestFinished(() => warn.mockRestore());
    const guard = await createGuard({ rules: { ...GUARDING, mode: 'shadow' } });
    expect(await attempt(guard, 'c', 'refund', { order: 1 })).toBe('allow');
    expect(warn.mock.calls).toEqual([[expect.stringContaining('allows every call'), 'TrailcheckWarning']]);
  });
});

describe('what the caller hands over', () => {
  test.each([
    [undefined, 'expected object'],
    [{ ...wire, conversation: '' }, 'conversation'],
    [{ ...wire, callId: 7 }, 'callId'],
    [{ ...wire, tool: undefined }, 'tool'],
    [{ ...wire, args: undefined, arguments: { amount: 500 } }, 'arguments'],
    [{ ...wire, messages: [{ role: 'assistant', content: 'Hi' }] }, 'messages.0.role'],
    [{ ...wire, attributes: { tenant: {} } }, 'attributes.tenant'],
  ])('a check that is malformed is denied, with the cause: %#', async (check, cause) => {
    const guard = await createGuard({ rules: GUARDING });
    expect(await guard.check(check)).toEqual({
      decision: 'deny',
      reason: expect.stringContaining(cause),
      findings: [],
    });
  });

  test('a malformed result or approval is rejected', async () => {
    const guard = await createGuard({ rules: GUARDING });
    await expect(guard.result({ conversation: 'c', call_id: 'a' })).rejects.toThrow(/guard.result: callId/);
    await expect(guard.approval({ conversation: 'c', callId: 'a', decision: 'yes' })).rejects.toThrow(/decision/);
  });

  test('arguments that cannot be held whole are not passed on a part', async () => {
    const guard = await createGuard({ rules: GUARDING, maxConversationBytes: 40_000 });
    const throwing = Object.defineProperty({}, 'amount', { enumerable: true, get: () => expect.unreachable() });
    for (const args of [throwing, { amount: 1, note: 'x'.repeat(20_000) }, { amount: Number.POSITIVE_INFINITY }]) {
      expect(await attempt(guard, 'c', 'wire', args)).toBe('deny');
    }
    expect(await attempt(guard, 'c', 'wire', { amount: 1 })).toBe('allow');
  });

  test('arguments are copied at the check, and large integers stay exact', async () => {
    const guard = await createGuard({ rules: GUARDING });
    const args = { order: 2n ** 60n };
    const checked = guard.check({ conversation: 'c', callId: 'a', tool: 'approve', args });
    args.order += 1n;
    await checked;
    await guard.result({ conversation: 'c', callId: 'a' });
    expect(await attempt(guard, 'c', 'refund', args)).toBe('deny');
    expect(await attempt(guard, 'c', 'refund', { order: 2n ** 60n })).toBe('allow');
  });

  test('a call that threw counts for no other', async () => {
    const guard = await createGuard({ rules: GUARDING });
    await guard.check({ conversation: 'c', callId: 'a', tool: 'approve', args: { order: 1 } });
    await guard.result({ conversation: 'c', callId: 'a', error: new Error('') });
    expect(await attempt(guard, 'c', 'refund', { order: 1 })).toBe('deny');
  });
});

test('checks at once take turns', async () => {
  const guard = await createGuard({ rules: GUARDING });
  const decisions = await Promise.all(
    Array.from({ length: 9 }, (_, at) => attempt(guard, `c${at}`, 'pay', { amount: 30 })),
  );
  expect(decisions.filter((decision) => decision === 'allow')).toHaveLength(3);
});

describe('in a process of its own', () => {
  const printed = async (code) =>
    (await promisify(execFile)(process.execPath, ['--input-type=module', '-e', code], { timeout: 50_000 })).stdout;

  test('a guard does not keep it alive', async () => {
    const code = `const { createGuard } = await import('trailcheck/guard');
      const guard = await createGuard({ rules: ${JSON.stringify(GUARDING)} });
      console.log((await guard.check(${JSON.stringify(wire)})).decision);`;
    expect(await printed(code)).toBe('allow\n');
  });

  test('with a url, the rule engine is not loaded', async () => {
    const code = `const { createGuard } = await import('trailcheck/guard');
      const hasEngine = () => Object.keys(cache).some((file) => file.includes('ajv'));
      const { cache } = (await import('node:module')).createRequire(process.cwd() + '/');
      await createGuard({ url: 'http://127.0.0.1:4318' });
      console.log(hasEngine());
      await createGuard({ rules: 'pack:coding-agent' });
      console.log(hasEngine());`;
    expect(await printed(code)).toBe('false\ntrue\n');
  });
});
