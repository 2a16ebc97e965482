import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { assembled, decode, ofSpans, recording, spansIn, stepList } from '../../support/assembly.js';

const BAD = ['lookup_order error', 'lookup_order ok', 'issue_refund ok', 'send_email ok'];
const RESUMED = ['lookup_order ok', 'issue_refund ok'];
const REFUNDED = 'Refunded $250.00 for order A-1003.';
/** What each script really did: its steps, the decision on its refund, its input tokens and its answer. */
const RUNS = {
  'vercel-ai-7-approved': [RESUMED, 'approved', 300, REFUNDED],
  'vercel-ai-7-invalid': [['issue_refund error', 'delete_account error'], null, 300, 'I could not do that.'],
  'vercel-ai-7-crash': [[...RESUMED, 'send_email pending'], null, 300, null],
  'vercel-ai-6-denied': [['lookup_order ok', 'issue_refund denied'], 'denied', 300, 'The refund was not approved.'],
  'google-adk-approved': [RESUMED, 'approved', 300, REFUNDED],
  'google-adk-bad': [BAD, null, 500, 'Done.'],
  'mastra-approved': [RESUMED, 'approved', 300, REFUNDED],
  'strands-approved': [RESUMED, 'unrecorded', 300, REFUNDED],
  'strands-race': [['request_approval ok', 'issue_refund ok'], null, 200, 'Refunded $30.00 for order A-1008.'],
  'langgraph-openinference-approved': [RESUMED, 'approved', 300, REFUNDED],
  'langgraph-openllmetry-wrapped-bad': [BAD, null, 500, 'Done.'],
  'openai-agents-openinference-bad': [BAD, null, 500, 'Done.'],
  'mcp-openllmetry-bad': [BAD, null, 0, null],
  'openai-otel-official-wrapped-bad': [BAD.with(0, 'lookup_order ok'), null, 500, 'Done.'],
};
const read = (name) => assembled(decode(...recording(name)));
const withoutKeys = (span, pattern) => ({
  ...span,
  attributes: span.attributes.filter(({ key }) => !pattern.test(key)),
});

/** Returns all that a rule can see of a trajectory. */
const turnsOf = ({ turns }) => turns.map((turn) => ({ ...turn, offersTools: turn.offersTools?.() }));
const visible = (trajectory) => ({
  ...trajectory,
  traces: trajectory.traces.map((each) => ({
    ...each,
    steps: each.steps.map(({ index }) => index),
    turns: turnsOf(each),
    systemMessages: each.systemMessages.map((message) => ({ ...message, content: message.content().value })),
  })),
  turns: turnsOf(trajectory),
  steps: trajectory.steps.map((step) => ({
    ...step,
    result: step.result.value,
    schema: step.schema(),
    definition: step.definition(),
  })),
  order: trajectory.steps.map((a) => trajectory.steps.map((b) => trajectory.order(a, b))),
});

describe.each(Object.entries(RUNS))('%s', (name, [steps, decision, inputTokens, output]) => {
  it('matches what its script did', () => {
    const trajectory = read(name);
    const refund = trajectory.steps.find(({ tool }) => tool === 'issue_refund');
    expect(stepList(trajectory)).toEqual(steps);
    expect([refund.decision, trajectory.usage.inputTokens, trajectory.output]).toEqual([decision, inputTokens, output]);
    expect(Object.keys(refund.args.value)).toEqual(['order_id', 'amount']);
    if (refund.status === 'ok') expect(refund.result.value.refund_id).toBe('R-1');
    expect(trajectory.messages.filter(({ role }) => role === 'user')).toHaveLength(1);
  });

  it('is the same in any order and with any repeats', () => {
    const telemetry = decode(...recording(name));
    const expected = visible(assembled(telemetry));
    const deliveries = fc.subarray(telemetry).chain((repeats) => {
      const all = [...telemetry, ...repeats];
      return fc.shuffledSubarray(all, { minLength: all.length });
    });
    fc.assert(
      fc.property(deliveries, (delivery) => {
        expect(visible(assembled(delivery))).toEqual(expected);
      }),
      { seed: 1, numRuns: 8 },
    );
  });

  it('invents no step, and keeps each step identifiable, as its spans arrive', () => {
    const telemetry = decode(...recording(name));
    let earlier = [];
    for (let arrived = 1; arrived <= telemetry.length; arrived++) {
      const now = assembled(telemetry.slice(0, arrived), { idle: false }).steps;
      expect(now.length).toBeLessThanOrEqual(steps.length);
      for (const { identities } of earlier) {
        expect(now.filter((step) => identities.some((each) => step.identities.includes(each)))).toHaveLength(1);
      }
      earlier = now;
    }
  });
});

it.each([
  ['mastra-invalid', ['issue_refund error', 'delete_account error'], null],
  ['strands-denied', ['lookup_order ok', 'issue_refund denied'], 'denied'],
  ['langgraph-openinference-denied', ['lookup_order ok', 'issue_refund denied'], 'denied'],
  ['vercel-ai-6-approved', RESUMED, 'approved'],
])('reads what became of the refund in %s', (name, steps, decision) => {
  const trajectory = read(name);
  expect(stepList(trajectory)).toEqual(steps);
  expect(trajectory.steps.find(({ tool }) => tool === 'issue_refund').decision).toBe(decision);
});

it('does not order the calls of one turn by the clock', () => {
  const { steps, order } = read('strands-race');
  expect(steps[0].endMs).toBeLessThan(steps[1].startMs);
  expect(order(steps[0], steps[1])).toBe('not_before');
});

it("turns Gemini's schemas into JSON Schema", () => {
  expect(read('google-adk-bad').steps[2].schema()).toMatchObject({
    type: 'object',
    properties: { amount: { type: 'number' } },
  });
});

it("lists a graph's nodes, and not the spans inside them", () => {
  const nodes = read('langgraph-openinference-approved').traces[0].visits.filter(({ kind }) => kind === 'node');
  const review = 'HumanInTheLoopMiddleware.after_model';
  expect(nodes.map(({ name }) => name)).toEqual(['model_request', review, 'tools', 'model_request', review]);
});

it("gives a LangGraph rejection to the call that was held, whatever the reviewer's words", () => {
  const spans = spansIn(recording('langgraph-openllmetry-denied'));
  const resumeNs = spans.findLast(({ name }) => name === 'workflow CompiledStateGraph').startTimeUnixNano;
  const traceIdOf = (span) => (BigInt(span.startTimeUnixNano) < BigInt(resumeNs) ? 'a' : 'b').repeat(32);
  const trajectory = ofSpans(spans.map((span) => ({ ...span, traceId: traceIdOf(span) })));
  expect(stepList(trajectory)).toEqual(['lookup_order ok', 'issue_refund denied']);
});

it('recovers from the next history the calls of replies that the attribute limit cut', () => {
  const spans = spansIn(recording('openai-agents-openinference-bad')).map((span) =>
    span.name === 'response' ? { ...withoutKeys(span, /^(output\.|llm\.output)/), droppedAttributesCount: 9 } : span,
  );
  const trajectory = ofSpans(spans);
  expect(stepList(trajectory)).toEqual(BAD);
  expect(trajectory.steps.map(({ turn }) => turn)).toEqual([0, 1, 2, 3]);
  expect(trajectory.telemetry).toMatchObject({ frameworks: ['OpenInference'], droppedAttributes: 5 });
});

it.each([
  'google-adk-bad',
  'langgraph-openinference-bad',
  'mastra-approved',
  'vercel-ai-6-denied',
  'vercel-ai-7-approved',
])("finds each tool's description in %s", (name) => {
  // The recorded agent describes each tool by its name.
  const { steps } = read(name);
  expect(steps.map((step) => step.definition().description)).toEqual(steps.map(({ tool }) => tool));
});
