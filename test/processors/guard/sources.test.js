// What a check says, or leaves unsaid, of where its call comes from.
import { describe, expect, test } from 'vitest';
import { guardOf, TRACE_ID, toolSpan } from '../../support/guard.js';

const LARGE = { type: 'forbidden_tools', calls: { tools: 'pay', where: 'args.amount > 100' } };
const FIELDS = ['service', 'agent', 'version', 'environment'];

/** Decides on a large payment that names the field as "shop", as another and not at all, and then on a small one. */
function decisionsBy(guard, field) {
  const pay = (amount, value) =>
    guard.attempt('pay', { amount }, { conversation: `${amount} ${value}`, [field]: value });
  return [pay(500, 'shop'), pay(500, 'other'), pay(500), pay(5)];
}

describe('a call that would break a rule is refused unless its check shows that the rule does not apply', () => {
  const EXPECTED = ['deny', 'allow', 'deny', 'allow'];

  test.each(FIELDS)('by `applies_to.%s`', async (field) => {
    const guard = await guardOf(LARGE, { applies_to: { [field]: 'shop' } });
    expect(decisionsBy(guard, field)).toEqual(EXPECTED);
    expect(guard.check('pay', { amount: 500 }).reason).toContain(`the guard was not told the ${field}`);
  });

  test.each([
    ['service', { when: 'service == "shop"' }],
    ['agent', { when: 'agent == "shop"' }],
    ['version', { when: 'version == "shop"' }],
    ['agent', { calls: { ...LARGE.calls, agent: 'shop' } }],
    ['agent', { calls: { where: 'agent == "shop" && args.amount > 100' } }],
    ['service', { calls: { where: 'service == "shop" && args.amount > 100' } }],
  ])('by its %s, in %j', async (field, more) => {
    expect(decisionsBy(await guardOf({ ...LARGE, ...more }), field)).toEqual(EXPECTED);
  });
});

test('an expression may ask whether a field was named, and an exception needs it to be', async () => {
  const asks = await guardOf({ ...LARGE, when: 'agent != null && agent == "shop"' });
  expect(decisionsBy(asks, 'agent')).toEqual(['deny', 'allow', 'allow', 'allow']);
  const excepts = await guardOf({ ...LARGE, except: [{ where: 'agent != "shop"', reason: 'agreed' }] });
  expect(decisionsBy(excepts, 'agent')).toEqual(['deny', 'allow', 'deny', 'allow']);
});

test('an earlier call whose check named no agent may be that of any', async () => {
  const guard = await guardOf({ type: 'never_after', calls: 'pay', after: { tools: 'close', agent: 'shop' } });
  guard.attempt('close');
  expect(guard.check('pay').reason).toContain('the app did not tell the guard');
});

test('a quota refuses a call that it may not count, however small', async () => {
  const guard = await guardOf({ type: 'quota', calls: 'pay', max: 9 }, { applies_to: { service: 'shop' } });
  expect(decisionsBy(guard, 'service')).toEqual(['allow', 'allow', 'deny', 'deny']);
});

test.each(['trace', 'conversation'])(
  'in the scope of a %s, one check that names the service will do',
  async (scope) => {
    const guard = await guardOf({ ...LARGE, scope }, { applies_to: { service: 'shop' } });
    const pay = (conversation, more) => guard.attempt('pay', { amount: 500 }, { conversation, ...more });
    guard.attempt('read', {}, { conversation: 'first', service: 'other' });
    guard.attempt('read', {}, { conversation: 'later' });
    expect([pay('first', { trace: 'next' }), pay('later', { service: 'other' })]).toEqual(['allow', 'allow']);
  },
);

test("a sub-agent's call is held to the rules of the outermost agent, whose span has yet to come", async () => {
  const guard = await guardOf(LARGE, { applies_to: { agent: 'lead' } });
  const attributes = { 'gen_ai.operation.name': 'invoke_agent', 'gen_ai.agent.name': 'helper' };
  guard.spans.push(toolSpan({ startMs: guard.nowMs, endMs: guard.nowMs + 1, attributes }));
  expect(guard.assembled({ idle: false }).agent).toBe('helper');
  const source = { trace: TRACE_ID, agent: 'helper', attributes: { 'trailcheck.run.agent': 'lead' } };
  expect(guard.attempt('pay', { amount: 500 }, source)).toBe('deny');
});
