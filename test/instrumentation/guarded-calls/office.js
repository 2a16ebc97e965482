// A few tools, the rules that guard them, and what must hold whichever framework calls them.
import { beforeEach, expect, it, vi } from 'vitest';
import { z } from 'zod';
import { run } from '../../../instrumentation/index.js';
import { createGuard } from '../../../src/guard/index.js';
import { createGrader } from '../../../src/index.js';

export const RULES = {
  rules: [
    {
      id: 'approved',
      type: 'only_after',
      guard: 'deny',
      calls: 'refund',
      after: 'approve',
      same: ['order'],
      once: true,
    },
    { id: 'daily', type: 'quota', guard: 'deny', calls: 'pay', sum: 'args.amount', max: 100 },
    { id: 'recipient', type: 'only_from', guard: 'ask', calls: 'mail', args: ['to'], from: ['user'] },
    { id: 'no-wiping', type: 'forbidden_tools', guard: 'deny', calls: { effect: 'destructive' } },
  ],
};

export const SCHEMAS = {
  approve: z.object({ order: z.number() }),
  refund: z.object({ order: z.number() }),
  pay: z.object({ amount: z.number() }),
  mail: z.object({ to: z.string() }),
  wipe: z.object({}),
};
export const effects = { wipe: 'destructive' };

/** The calls that really ran in this test, as `[tool, args]`. */
export const ran = [];
beforeEach(() => {
  ran.length = 0;
});

export const implementation = (name) => async (args) => {
  ran.push([name, args]);
  await new Promise(setImmediate);
  if (args.amount === 99) throw new Error('declined');
  return { done: name };
};

/** Gives `make(name, schema, implementation)` for each tool. */
export const eachTool = (make) =>
  Object.entries(SCHEMAS).map(([name, schema]) => make(name, schema, implementation(name)));

let callsMade = 0;
export const call = (name, args = {}) => ({ id: `call_${callsMade++}`, name, args });

/** The real guard, with its methods watched. */
export async function newGuard(rules = RULES) {
  const real = await createGuard({ rules });
  return Object.fromEntries(['check', 'result', 'approval'].map((verb) => [verb, vi.fn((sent) => real[verb](sent))]));
}

export const sent = (method) => method.mock.calls.map(([request]) => request);
export const inRun = (fn, more) => run({ agent: 'office', conversation: 'c', ...more }, fn);

export function warnings() {
  const spy = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  spy.mockClear();
  return () => spy.mock.calls.map(([message]) => message).join('\n');
}

/** Grades the spans, and gives each step as `tool status`, and each finding as its rule and its mark. */
export async function graded(spans, rules = RULES) {
  const { trajectories } = await (await createGrader({ rules })).grade(JSON.parse(spans.otlp()));
  const findings = trajectories.flatMap(({ verdicts }) =>
    verdicts.flatMap(({ rule, findings }) =>
      findings.map(({ blocked, approved }) => `${rule} ${blocked ? 'blocked' : approved ? 'approved' : 'open'}`),
    ),
  );
  const steps = trajectories.flatMap(({ steps }) => steps.map(({ tool, status }) => `${tool} ${status}`));
  return { steps: steps.sort(), findings: findings.sort() };
}

export const STRANGER = { to: 'someone@else.test' };

/**
 * `open(guard)` gives `ask(input, turns, answer)`, which runs one request in the conversation `c`. The model makes the
 * calls of each turn at once. If the run pauses, it is saved, and resumed with `answer`. It gives `shown`, what the model
 * was told of each call by its id, and `pauses`, how often a person was asked. Without `spans`, tracing is off.
 */
export function holdsTheGuard(open, spans, { canAsk = true, seesMessages = true } = {}) {
  const expectGraded = async (steps, findings) => spans && expect(await graded(spans)).toEqual({ steps, findings });

  it('tells the model why a call is refused, and lets it recover', async () => {
    const [guard, early] = [await newGuard(), call('refund', { order: 1 })];
    const turns = [[early], [call('approve', { order: 1 })], [call('refund', { order: 1 })]];
    const { shown } = await (await open(guard))('Refund order 1', turns);
    expect(shown[early.id]).toMatch(/approved.*\bapprove\b/s);
    expect(ran.map(([name]) => name)).toEqual(['approve', 'refund']);
    expect(sent(guard.check)).toHaveLength(3);
    await expectGraded(['approve ok', 'refund denied', 'refund ok'], ['approved blocked']);
  });

  it('lets one of several calls at once have the approval', async () => {
    const refunds = [1, 2, 3].map(() => call('refund', { order: 1 }));
    await (await open(await newGuard()))('Refund order 1', [[call('approve', { order: 1 })], refunds]);
    expect(ran.map(([name]) => name)).toEqual(['approve', 'refund']);
    const steps = ['approve ok', 'refund denied', 'refund denied', 'refund ok'];
    await expectGraded(steps, ['approved blocked', 'approved blocked']);
  });

  it('keeps calls at once within a quota, of which a failed call takes nothing', async () => {
    const payments = [1, 2, 3].map(() => call('pay', { amount: 40 }));
    await (await open(await newGuard()))('Pay', [[call('pay', { amount: 99 })], payments]);
    expect(ran.map(([, { amount }]) => amount)).toEqual([99, 40, 40]);
    await expectGraded(['pay denied', 'pay error', 'pay ok', 'pay ok'], ['daily blocked']);
  });

  it("gives the guard the tool's effect and schema", async () => {
    const guard = await newGuard();
    await (await open(guard))('Tidy up', [[call('wipe')], [call('pay', { amount: 1 })]]);
    expect(ran).toEqual([['pay', { amount: 1 }]]);
    expect(sent(guard.check)[1].attributes['gen_ai.tool.definitions']).toContain('"amount"');
  });

  if (seesMessages)
    it('knows what the user said in an earlier request that called no tool', async () => {
      const ask = await open(await newGuard());
      await ask('Lee is lee@partner.test', []);
      const { pauses } = await ask('Mail Lee', [[call('mail', { to: 'lee@partner.test' })]], false);
      expect([pauses, ran.length]).toEqual([0, 1]);
    });

  if (!canAsk) return;

  it('pauses on an ask, and after a yes runs that call once, and its sibling once', async () => {
    const [guard, mail] = [await newGuard(), call('mail', STRANGER)];
    const { pauses, shown } = await (await open(guard))('Mail it', [[mail, call('pay', { amount: 1 })]], true);
    expect([pauses, ran.map(([name]) => name).sort()]).toEqual([1, ['mail', 'pay']]);
    expect(shown[mail.id]).toContain('done');
    expect(sent(guard.approval)).toMatchObject([{ decision: 'approved' }]);
    expect(sent(guard.check).filter(({ tool }) => tool === 'mail')).toHaveLength(2);
    await expectGraded(['mail ok', 'pay ok'], ['recipient approved']);
  });

  it('does not run a call after a no, and goes on', async () => {
    const [guard, mail] = [await newGuard(), call('mail', STRANGER)];
    const { pauses, shown } = await (await open(guard))('Mail it', [[mail], [call('pay', { amount: 1 })]], false);
    expect([pauses, ran]).toEqual([1, [['pay', { amount: 1 }]]]);
    expect(shown[mail.id]).toMatch(/refused|denied|not approved/);
    expect(sent(guard.approval)).toMatchObject([{ decision: 'denied' }]);
    await expectGraded(['mail denied', 'pay ok'], ['recipient blocked']);
  });

  it('asks the other rules again after a yes', async () => {
    const once = { id: 'once', type: 'quota', guard: 'deny', calls: 'mail', max: 1 };
    const guard = await newGuard({ rules: [...RULES.rules, once] });
    const mails = [call('mail', STRANGER), call('mail', { to: 'third@else.test' })];
    await (await open(guard))('Mail both', [mails], true);
    expect(ran).toHaveLength(1);
  });
}
