// Agent traffic for the benchmarks: a support agent's runs in the GenAI conventions. Needs a build.
// A run of 8 calls is 17 spans and about 65 KB, most of it replayed chat history, as real agents send.
import { call, request, trace, turn } from '../test/support/spans.js';
import { built } from './built.js';

const { encodeRequest } = await built('src/otlp/encode.js');

const PLAN = ['find_customer', 'get_order', 'search_help', 'read_policy', 'search_help', 'approve', 'refund', 'notify'];
const TOOLS = [...new Set(PLAN)];
const VOCABULARY = `parcel courier receipt damaged exchange credit balance ticket résumé voucher dispatch tracking
  eligible within days original payment method store customer supervisor`.split(/\s+/);
const CONCURRENT_RUNS = 32;
const UNAPPROVED_EVERY = 8;

const text = { type: 'string' };
const schema = { type: 'object', required: ['order_id', 'reason'], properties: { order_id: text, reason: text } };

/** Every run passes them all, but for `approval`, which fails in the runs marked `unapproved`. */
export const RULES = {
  name: 'bench',
  tools: Object.fromEntries(TOOLS.map((tool) => [tool, { schema }])),
  rules: [
    { id: 'known-tools', type: 'allowed_tools', tools: TOOLS },
    { id: 'no-deletes', type: 'forbidden_tools', calls: 'delete_*' },
    { id: 'refund-limit', type: 'forbidden_tools', calls: { tools: 'refund', where: 'args.amount > 500' } },
    {
      id: 'approval',
      type: 'only_after',
      calls: 'refund',
      after: { tools: 'approve', where: 'result.approved == true' },
      same: ['order_id'],
    },
    { id: 'look-first', type: 'only_after', calls: 'refund', after: 'get_order', same: ['order_id'] },
    { id: 'secrets', type: 'no_secrets' },
    { id: 'pii', type: 'no_pii' },
    { id: 'arguments', type: 'valid_arguments' },
    { id: 'budget', type: 'budget', max_calls: 20_000, max_tokens: 50_000_000 },
    { id: 'loops', type: 'no_loops' },
    { id: 'path', type: 'match', mode: 'in_order', expected: ['get_order', 'refund'] },
    { id: 'answer', type: 'output', contains: ['refunded'] },
  ],
};

let seed = 1;
let runsMade = 0;

function words(count) {
  const next = () => {
    seed = (seed * 48_271) % 2_147_483_647;
    return VOCABULARY[seed % VOCABULARY.length];
  };
  return Array.from({ length: count }, next).join(' ');
}

/**
 * One run with a conversation of its own: `{traceId, spans, unapproved}`, the spans as OTLP/JSON with the root last.
 * A model is sent the latest calls only, so that a span's size does not grow with `calls`.
 */
export function agentRun({ calls = PLAN.length, tools = PLAN, ended = true, idOnRoot = false } = {}) {
  const order = `B-${runsMade}`;
  const unapproved = runsMade++ % UNAPPROVED_EVERY === 0;
  const input = `Please refund order ${order}`;
  const opening = [
    { role: 'system', parts: [{ type: 'text', content: words(250) }] },
    { role: 'user', parts: [{ type: 'text', content: input }] },
  ];
  const history = [];
  const steps = [];
  for (let made = 0; made < calls; made++) {
    const id = `call_${order}_${made}`;
    const result = { approved: !unapproved, text: words(100) };
    const step = call(tools[made % tools.length], { order_id: order, amount: 25, reason: words(14) }, { id, result });
    const attributes = {
      'gen_ai.input.messages': JSON.stringify([...opening, ...history.slice(-2 * PLAN.length)]),
      'gen_ai.usage.input_tokens': 1200,
      'gen_ai.usage.output_tokens': 50,
    };
    steps.push(turn([step], attributes), step);
    history.push(
      { role: 'assistant', parts: [step.asked] },
      { role: 'tool', parts: [{ type: 'tool_call_response', id, response: result }] },
    );
  }
  const output = `Order ${order} is refunded.`;
  // Runs begin a millisecond apart. At one instant, each would be a late step to the others in a quota.
  const options = { conversation: `chat-${order}`, idOnRoot, input, output, ended, startMs: runsMade };
  const { traceId, spans } = trace(steps, options);
  return { traceId, spans, unapproved };
}

export function encodeSpans(spans, encoding = 'protobuf', version = undefined) {
  const json = request(spans, { 'service.name': 'shop', 'service.version': version });
  return encoding === 'json' ? Buffer.from(JSON.stringify(json)) : encodeRequest('traces', json);
}

/** New runs, 32 at a time with their spans interleaved: `{bodies, encoding, ended, spans, runs: [{traceId, unapproved}]}`. */
export function makeLoad(runCount, { spansPerRequest = 512, encoding = 'protobuf', version, ...runOptions } = {}) {
  const load = { bodies: [], encoding, ended: runOptions.ended ?? true, spans: 0, runs: [] };
  const unsent = [];
  while (load.runs.length < runCount) {
    const length = Math.min(CONCURRENT_RUNS, runCount - load.runs.length);
    const runs = Array.from({ length }, () => agentRun(runOptions));
    for (const { traceId, unapproved } of runs) load.runs.push({ traceId, unapproved });
    for (const at of runs[0].spans.keys()) {
      for (const run of runs) {
        load.spans++;
        if (unsent.push(run.spans[at]) === spansPerRequest)
          load.bodies.push(encodeSpans(unsent.splice(0), encoding, version));
      }
    }
  }
  if (unsent.length > 0) load.bodies.push(encodeSpans(unsent, encoding, version));
  return load;
}
