// Builds OTLP/JSON in the GenAI conventions from short descriptions of runs.
import { createHash } from 'node:crypto';

export const EPOCH_MS = Date.now() - 600_000;
let idsMade = 0;
const newId = (digits) => createHash('sha256').update(`id ${idsMade++}`).digest('hex').slice(0, digits);
const nanos = (ms) => String(BigInt(EPOCH_MS) * 1_000_000n + BigInt(Math.round(ms * 1e6)));
const asText = (value) => (value == null ? undefined : typeof value === 'string' ? value : JSON.stringify(value));
const said = (role, content) => asText(content == null ? null : [{ role, parts: [{ type: 'text', content }] }]);

function otlpValue(value) {
  if (typeof value === 'number') return Number.isInteger(value) ? { intValue: `${value}` } : { doubleValue: value };
  return typeof value === 'boolean' ? { boolValue: value } : { stringValue: value };
}

export const keyValues = (map) =>
  Object.entries(map).flatMap(([key, value]) => (value === undefined ? [] : [{ key, value: otlpValue(value) }]));

export const attributeOf = (owner, key) =>
  Object.values(owner.attributes?.find((pair) => pair.key === key)?.value ?? {})[0];

export const request = (spans, resource = { 'service.name': 'shop' }) => ({
  resourceSpans: [{ resource: { attributes: keyValues(resource) }, scopeSpans: [{ scope: { name: 'test' }, spans }] }],
});

/** A tool span. Content that is `null` is left out, and a string is sent as it is. */
export const call = (tool, args = {}, { id, result = { ok: true }, error, attributes, ...placing } = {}) => ({
  name: `execute_tool ${tool}`,
  asked: { type: 'tool_call', id, name: tool, arguments: args },
  attributes: {
    'gen_ai.operation.name': 'execute_tool',
    'gen_ai.tool.name': tool,
    'gen_ai.tool.call.id': id,
    'gen_ai.tool.call.arguments': asText(args),
    'gen_ai.tool.call.result': error ? undefined : asText(result),
    ...attributes,
  },
  error,
  ...placing,
});

/** A model span that asks for `calls`. */
export const turn = (calls, attributes) => ({
  name: 'chat scripted',
  attributes: {
    'gen_ai.operation.name': 'chat',
    'gen_ai.output.messages': asText([{ role: 'assistant', parts: calls.map((each) => each.asked) }]),
    ...attributes,
  },
});

export const agent = (name, children, { input = 'Help me', output = 'Done.', attributes } = {}) => ({
  name: `invoke_agent ${name}`,
  attributes: {
    'gen_ai.operation.name': 'invoke_agent',
    'gen_ai.agent.name': name,
    'gen_ai.input.messages': said('user', input),
    'gen_ai.output.messages': said('assistant', output),
    ...attributes,
  },
  children,
});

/**
 * One trace, its spans in the order an SDK exports them, so the root is last. A step is a tool's name or
 * `{name, attributes, error?, children?, at?: [startMs, endMs]}`; steps without `at` follow one another.
 * The conversation id is on every span, or with `idOnRoot` on the root alone.
 */
export function trace(steps, { conversation, idOnRoot = false, ended = true, startMs = 0, ...rootOptions } = {}) {
  const traceId = newId(32);
  const spans = [];
  let clockMs = 0;
  const emit = (step, parentSpanId) => {
    const { name, attributes, error, children = [], at } = typeof step === 'string' ? call(step) : step;
    const spanId = newId(16);
    clockMs += 10;
    const from = at?.[0] ?? clockMs;
    for (const child of children) emit(child, spanId);
    clockMs += 10;
    spans.push({
      traceId,
      spanId,
      ...(parentSpanId && { parentSpanId }),
      name,
      kind: 1,
      startTimeUnixNano: nanos(startMs + from),
      endTimeUnixNano: nanos(startMs + (at?.[1] ?? clockMs)),
      attributes: keyValues({
        'gen_ai.conversation.id': idOnRoot && parentSpanId ? undefined : conversation,
        ...attributes,
      }),
      status: error ? { code: 2, message: error === true ? 'failed' : error } : {},
    });
  };
  emit(agent('support', steps, rootOptions));
  return { traceId, root: spans.at(-1), spans: ended ? spans : spans.slice(0, -1) };
}
