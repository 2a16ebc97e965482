import fc from 'fast-check';
import { expect, test } from 'vitest';
import { REVEAL } from '../../../processors/detectors/masker.js';
import { trajectoryView } from '../../../processors/views/trajectory-view.js';
import { guardOf } from '../../support/guard.js';

const RULES = [
  { id: 'denies', type: 'forbidden_tools', calls: { tools: 'drop', where: '!("tier" in attributes)' } },
  { type: 'only_from', guard: 'ask', calls: 'mail', args: 'to', from: 'user' },
];

const maybe = (...values) => fc.constantFrom(undefined, ...values);
const callId = fc.constantFrom('a', 'b', 'c');
const message = fc.record({ role: fc.constantFrom('user', 'system'), content: fc.constantFrom('hello', 'mail lee') });
const check = fc.record({
  tool: fc.constantFrom('read', 'mail', 'mail', 'drop'),
  args: fc.record({ to: fc.constantFrom('lee', 'eve') }),
  callId,
  trace: maybe('one', 'c'.repeat(32)),
  messages: fc.option(fc.array(message, { maxLength: 3 }), { nil: undefined }),
  service: maybe('shop', 'bank'),
  agent: maybe('clerk', 'porter'),
  version: maybe('1'),
  attributes: maybe({ tier: 1 }, { tier: 2, 'trailcheck.workspace': '/work', 'trailcheck.tool.effect': 'write' }),
});
const request = fc.oneof(
  { weight: 2, arbitrary: check },
  fc.record({
    callId,
    outcome: fc.constantFrom({ result: { n: 1 } }, { error: 'no' }, { result: { error: 'no' } }, {}),
  }),
  fc.record({ callId, decision: fc.constantFrom('approved', 'approved', 'denied') }),
);

/** This is all that a rule or a decision can learn from a trajectory. */
function outlineOf(trajectory) {
  const { steps, messages, approvals, traces, guard } = trajectory;
  const all = [...steps, ...messages, ...approvals, ...traces.flatMap(({ systemMessages }) => systemMessages)];
  const plain = (value) =>
    JSON.parse(JSON.stringify(value, (_, each) => (typeof each === 'bigint' ? `${each}` : each)));
  return {
    view: trajectoryView(trajectory, [], REVEAL),
    fields: plain({ ...trajectory, guard: [guard.latestMs, [...guard.messages]] }),
    system: traces.map(({ systemMessages }) => systemMessages.map(({ content }) => content())),
    order: all.map((a) => all.map((b) => trajectory.order(a, b)).join()),
  };
}

test('after any requests, the history is what assembly makes of its records', async () => {
  const { grader, constructor: Guard } = await guardOf(RULES);
  const property = fc.property(
    fc.array(request, { minLength: 4, maxLength: 16 }),
    fc.constantFrom(0, 700),
    (requests, tickMs) => {
      const guard = Object.assign(new Guard(grader), { tickMs });
      guard.check('read');
      for (const { tool, args, outcome, decision, ...more } of requests) {
        if (tool) guard.check(tool, args, more);
        else if (outcome) guard.result(more.callId, outcome);
        else guard.answer(more.callId, decision);
      }
      expect(outlineOf(guard.history().trajectory)).toEqual(outlineOf(guard.assembled({ idle: false })));
    },
  );
  fc.assert(property, { seed: 20, numRuns: Number(process.env.FUZZ_RUNS ?? 150) });
});

test('it cuts itself at `max_steps`, and then takes the messages anew', async () => {
  const guard = await guardOf(RULES, { settings: { maxSteps: 8 } });
  const messages = [{ role: 'user', content: 'mail lee' }];
  const decisions = Array.from({ length: 50 }, () => guard.attempt('mail', { to: 'lee' }, { messages }));
  const { trajectory, sizeBytes } = guard.history();
  expect(new Set(decisions)).toEqual(new Set(['allow']));
  expect(trajectory.gaps).toContain('overflow');
  expect(trajectory.steps.length).toBeLessThanOrEqual(8);
  expect(sizeBytes).toBeLessThan(30_000);
});
