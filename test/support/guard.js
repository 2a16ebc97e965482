import { keepingAttributes } from '../../processors/grading/kept-attributes.js';
import { Decider } from '../../processors/guard/decider.js';
import { History } from '../../processors/guard/history.js';
import { definedIn, hexOf, spanOf } from '../../processors/guard/records.js';
import { ShareLedger } from '../../processors/guard/share-ledger.js';
import { DEFAULT_ASSEMBLY } from '../../processors/model/settings.js';
import { getOrCreate } from '../../processors/util/lists.js';
import { assembled as assembledSpans } from './assembly.js';
import { graderOf } from './rules.js';

export const START_MS = Date.UTC(2026, 0, 1);
export const TRACE_ID = 'a'.repeat(32);
export const ROOT_ID = 'b'.repeat(16);

/** Assembles spans, and records in their plain form, as one conversation. */
export function assembled(items, { settings = DEFAULT_ASSEMBLY, idle = true } = {}) {
  return assembledSpans(
    items.map((item) => ('type' in item ? item : spanOf(item))),
    { ...settings, idle },
  );
}

/** A tool span, from `startMs` to `endMs` on the guard's clock. */
export const toolSpan = ({ tool, args, callId, result, error, startMs, endMs, traceId = TRACE_ID, attributes }) => ({
  ...spanOf({
    name: `execute_tool ${tool}`,
    traceId,
    spanId: hexOf(16, tool, callId, startMs),
    atUs: Math.round(endMs * 1000),
    attributes: definedIn({
      'gen_ai.operation.name': 'execute_tool',
      'gen_ai.conversation.id': 'c',
      'gen_ai.tool.name': tool,
      'gen_ai.tool.call.id': callId,
      'gen_ai.tool.call.arguments': JSON.stringify(args),
      'gen_ai.tool.call.result': JSON.stringify(result),
      ...attributes,
    }),
  }),
  parentSpanId: ROOT_ID,
  startMs,
  ...(error && { status: 'error', statusMessage: error }),
});

/** The span around the others. Its trace has ended once it is there. */
export const agentSpan = (input, endMs, attributes = {}) => ({
  ...spanOf({
    name: 'invoke_agent clerk',
    traceId: TRACE_ID,
    spanId: ROOT_ID,
    atUs: Math.round(endMs * 1000),
    attributes: definedIn({
      'gen_ai.operation.name': 'invoke_agent',
      'gen_ai.conversation.id': 'c',
      'gen_ai.input.messages': input && JSON.stringify([{ role: 'user', parts: [{ type: 'text', content: input }] }]),
      ...attributes,
    }),
  }),
  startMs: START_MS,
});

/**
 * A guard for tests, whose clock moves by `tickMs` with each request. Like the service, it decides on the whole
 * conversation once `spans` has any.
 */
export class TestGuard {
  records = [];
  spans = [];
  nowMs = START_MS;
  tickMs = 10;
  #histories = new Map();
  #ledger = new ShareLedger();
  #calls = 0;

  constructor(grader, settings = {}) {
    this.grader = grader;
    this.settings = keepingAttributes({ ...DEFAULT_ASSEMBLY, ...settings }, grader.attributes);
    this.decider = new Decider(grader, this.settings);
  }

  history(conversation = 'c') {
    return getOrCreate(this.#histories, conversation, () => new History(this.settings));
  }

  assembled({ conversation = 'c', idle = true } = {}) {
    const own = this.records.filter(({ attributes }) => attributes['gen_ai.conversation.id'] === conversation);
    return assembled([...own, ...this.spans], { settings: this.settings, idle });
  }

  /** Gives the ruling, with the `callId` that was used. */
  check(tool, args = {}, { conversation = 'c', callId = `call-${this.#calls++}`, ...more } = {}) {
    const check = { conversation, callId, tool, args, ...more };
    const ruling = this.decider.check(this.#known(conversation), check, this.#tick(), this.#ledger);
    this.#keep(conversation, ruling.entry);
    return { ...ruling, callId };
  }

  result(callId, outcome = { result: { ok: true } }, conversation = 'c') {
    const request = { conversation, callId, ...outcome };
    return this.#keep(conversation, this.decider.result(this.#known(conversation), request, this.#tick()));
  }

  answer(callId, decision = 'approved', conversation = 'c') {
    const request = { conversation, callId, decision, approver: 'on-call' };
    return this.#keep(conversation, this.decider.approval(this.#known(conversation), request, this.#tick()));
  }

  /** Checks a call, and runs it if it may. Gives the decision. */
  attempt(tool, args, { result = { ok: true }, error, ...more } = {}) {
    const { decision, callId } = this.check(tool, args, more);
    if (decision === 'allow') this.result(callId, error ? { error } : { result }, more.conversation);
    return decision;
  }

  #tick() {
    this.nowMs += this.tickMs;
    return this.nowMs * 1000;
  }

  #known(conversation) {
    if (this.spans.length > 0) return this.assembled({ conversation, idle: false });
    return this.history(conversation).trajectory;
  }

  #keep(conversation, entry) {
    if (!entry) return undefined;
    this.records.push(entry.record);
    this.history(conversation).add(entry.record);
    this.#ledger.put(entry.call, entry.shares);
    return entry;
  }
}

/** Each rule gets `guard: deny` and its type as its id, unless it says otherwise. `set` holds further keys of the set. */
export async function guardOf(rules, { settings, ...set } = {}) {
  const entries = [rules].flat().map((rule) => ({ id: rule.type, guard: 'deny', ...rule }));
  return new TestGuard(await graderOf({ name: 'policy', ...set, rules: entries }), settings);
}
