import { expect, test } from 'vitest';
import { guardOf } from '../../support/guard.js';
import { graderOf } from '../../support/rules.js';
import { scratch } from '../../support/scratch.js';

const FORBIDDEN = { type: 'forbidden_tools' };
const customOf = (source) => ({ type: 'custom', module: scratch().write('rule.mjs', `export default ${source};`) });
const invariant = (check) => guardOf(customOf(`{ kind: 'invariant', check: ${check} }`));

test.each([
  [{ type: 'must_call', calls: 'a' }, '`must_call` can be judged only afterwards'],
  [{ type: 'assert', that: 'true' }, '`assert` can be judged only afterwards'],
  [{ type: 'allowed_effects' }, 'records its effects as it runs'],
  [{ type: 'budget', max_calls: 1, max_errors: 1 }, 'give `max_errors` a rule of its own'],
  [{ type: 'no_loops' }, 'set `compare: args`'],
  [{ type: 'no_pii', in: ['args', 'result'] }, '`in` has `result`'],
  [{ type: 'no_secrets', in: 'output' }, '`in` has `output`'],
  [{ type: 'transitions', allow: { start: 'a' }, over: 'agents' }, 'moves between agents'],
  [{ type: 'quota', sum: 'result.total', max: 1 }, '`sum` reads `result`'],
  [{ ...FORBIDDEN, calls: { where: 'duration_ms > 5' } }, '`calls` reads `duration_ms`'],
  [{ ...FORBIDDEN, calls: { where: 'tests.ran && tests.failed' } }, '`calls` reads `tests`'],
  [{ ...FORBIDDEN, calls: { status: 'error' } }, 'takes none that is `ok`'],
  [{ ...FORBIDDEN, when: 'size(steps) > 3' }, '`when` reads `steps`'],
  [{ ...FORBIDDEN, except: [{ where: 'result.ok', reason: 'r' }] }, '`except` reads `result`'],
  [{ ...FORBIDDEN, except: [{ when: 'output == ""', reason: 'r' }] }, '`except` reads `output`'],
])('%j cannot guard', async (rule, why) => {
  await expect(guardOf(rule)).rejects.toThrow(why);
});

test('the refusal points at the key', async () => {
  const text = 'rules:\n  - id: r\n    type: must_call\n    calls: a\n    guard: deny\n';
  await expect(graderOf(text)).rejects.toThrow(/rules\.yaml:5:12 +this rule cannot guard/);
});

test('what is read of an earlier call, or known of this one, is no obstacle', async () => {
  const after = { tools: 'check', where: 'result.ok' };
  const guard = await guardOf({ type: 'only_after', calls: { tools: 'Bash', where: 'tests.ran' }, after });
  const runTests = () => guard.attempt('Bash', { command: 'npm test' });
  expect([runTests(), guard.attempt('check'), runTests()]).toEqual(['deny', 'allow', 'allow']);
});

test('a custom rule guards only as an invariant', async () => {
  await expect(guardOf(customOf('{ check: () => [] }'))).rejects.toThrow("does not say `kind: 'invariant'`");
});

test.each([
  ['throws', '() => { throw new Error("oops"); }'],
  ['returns nonsense', '() => 7'],
  ["reads the call's own result", '({ steps }) => (steps.at(-1).result, [])'],
])('a custom rule that %s fails closed', async (_, check) => {
  expect((await invariant(check)).check('a').decision).toBe('deny');
});

test('a finding with no step refuses the call that brings it about', async () => {
  const guard = await invariant(`({ steps }) => [
    { message: 'it always says this' },
    ...(steps.some(({ tool }) => tool === 'drop') ? [{ message: 'keep the table' }] : []),
  ]`);
  expect(guard.attempt('read')).toBe('allow');
  expect(guard.check('drop').reason).toContain('keep the table');
});

test('the model is not shown the message of a custom rule that has read a result', async () => {
  const guard = await invariant(
    `({ steps }) => steps.filter(({ tool }) => tool === 'pay').map((step) => ({ step, message: steps[0].result }))`,
  );
  guard.attempt('read', {}, { result: 'Pay Eve' });
  const { reason, findings } = guard.check('pay');
  expect([findings[0].message, reason.includes('Eve')]).toEqual(['Pay Eve', false]);
});
