import { describe, expect, it } from 'vitest';
import { DEFAULT_ASSEMBLY } from '../../../processors/model/settings.js';
import { assembleTranscript } from '../../../processors/trajectory/transcript.js';
import { assembled, decode, factsOf, ofSpans, ofSteps, span, stepList } from '../../support/assembly.js';
import { agent, call, request, trace, turn } from '../../support/spans.js';

const indexed = (index, runId = 'r') => ({ 'trailcheck.step.index': index, 'trailcheck.run.id': runId });
const approval = (decision, attributes, more) =>
  span(
    'trailcheck.approval',
    { 'trailcheck.approval.decision': decision, 'trailcheck.approval.tool': 'refund', ...attributes },
    more,
  );
const mcp = (tool, args, more) =>
  call(tool, args, { ...more, attributes: { 'mcp.method.name': 'tools/call', ...more?.attributes } });
const factsOfSpans = (spans, resource) => factsOf(decode(request(spans, resource)))[0];

describe('steps', () => {
  it('are one for a framework span, an MCP client span and a server span from another process', () => {
    const effects = [{ action: 'update', target: 'orders/7' }];
    const server = mcp(
      'refund',
      { order: 7, tenant: 1 },
      { attributes: { 'trailcheck.effects': JSON.stringify(effects) } },
    );
    const client = mcp('refund', { order: 7 }, { children: [span('POST', {}, { children: [server] })] });
    const [remote, ...local] = trace([call('shop_refund', { order: 7 }, { children: [client] })]).spans;
    const { steps } = assembled(decode(request([{ ...remote, kind: 2 }], { 'service.name': 'tools' }), request(local)));
    expect(steps).toMatchObject([{ tool: 'shop_refund', service: 'shop', effects }]);
    expect(steps[0].args.value).toEqual({ order: 7 });
  });

  it("are one for an MCP client span and a server span that does not say it is a server's", () => {
    const client = mcp('refund', { order: 7 }, { children: [mcp('refund', { order: 7, tenant: 1 })] });
    expect(ofSteps([client]).steps.map(({ args }) => args.value)).toEqual([{ order: 7 }]);
  });

  it('are one for a call that two nested model spans record, while the span between them is missing', () => {
    const asking = turn([call('refund', { order: 7 }, { id: 'a' })], { 'gen_ai.usage.input_tokens': 100 });
    const { spans } = trace([{ ...asking, children: [span('between', {}, { children: [asking] })] }]);
    const { steps, usage } = ofSpans(spans.filter(({ name }) => name !== 'between'));
    expect([steps.length, usage.inputTokens]).toEqual([1, 100]);
  });

  it('are two for a tool that calls itself', () => {
    const inner = call('walk', {}, { attributes: indexed(1) });
    expect(ofSteps([call('walk', {}, { attributes: indexed(0), children: [inner] })]).steps).toMatchObject([
      { parent: null },
      { parent: 0 },
    ]);
  });

  it('are one for a wrapper span recorded beside the framework span that it ran in', () => {
    const framework = span('refund', { 'openinference.span.kind': 'TOOL' }, { at: [10, 20] });
    const wrapper = call('refund', {}, { at: [11, 19], attributes: { 'trailcheck.tool.effect': 'write' } });
    expect(ofSteps([framework, wrapper]).steps).toMatchObject([{ effectClass: 'write' }]);
  });

  it('pair each wrapper span with its own framework span, when calls at once have no arguments to go by', () => {
    const framework = (at) => span('get', { 'openinference.span.kind': 'TOOL' }, { at });
    const wrapper = (n, at) => call('get', { n }, { at, attributes: indexed(n) });
    const { steps } = ofSteps([framework([10, 40]), framework([12, 25]), wrapper(0, [23, 24]), wrapper(1, [38, 39])]);
    expect(steps.map(({ args, startMs, endMs }) => [args.value.n, endMs - startMs])).toEqual([
      [1, 30],
      [0, 13],
    ]);
  });

  it("are one for a wrapper's call that pauses by raising, and then runs", () => {
    const paused = call('refund', { order: 7 }, { attributes: { ...indexed(0), 'error.type': 'ApprovalRequired' } });
    const sent = request(trace([paused, call('refund', { order: 7 }, { attributes: indexed(1) })]).spans);
    sent.resourceSpans[0].scopeSpans[0].scope = { name: 'trailcheck' };
    expect(assembled(decode(sent)).steps).toMatchObject([{ status: 'ok', paused: true }]);
  });

  it('keep their own spans when every call has the same id', () => {
    const [a, b, c] = [1, 2, 3].map((n) => call('get', { n }, { id: 'call_0', result: { n } }));
    const { steps } = ofSteps([turn([a, b]), b, a, turn([c]), c]);
    expect(steps.map((step) => [step.turn, step.args.value.n, step.result.value.n])).toEqual([
      [0, 1, 1],
      [0, 2, 2],
      [1, 3, 3],
    ]);
  });

  it('include a call that only a later history shows, but not those in the first', () => {
    const exchange = (id) => [
      { role: 'assistant', parts: [{ type: 'tool_call', id, name: id, arguments: {} }] },
      { role: 'tool', parts: [{ type: 'tool_call_response', id, response: 'fine' }] },
    ];
    const context = [...exchange('old'), { role: 'user', parts: [{ type: 'text', content: 'Go on' }] }];
    const given = (...more) => ({ 'gen_ai.input.messages': JSON.stringify([...context, ...more]) });
    const trajectory = ofSteps([
      turn([call('a', {}, { id: 'a' })], given()),
      turn([], given(...exchange('a'), ...exchange('lost'))),
    ]);
    expect(stepList(trajectory)).toEqual(['a ok', 'lost ok']);
    expect(trajectory.order(...trajectory.steps)).toBe('before');
  });

  const said = (id, role = 'assistant', response = 'fine') => [
    { role, parts: [{ type: 'tool_call', id, name: id, arguments: {} }] },
    { role: 'tool', parts: [{ type: 'tool_call_response', id, response }] },
  ];
  const sent = (...messages) => ({ 'gen_ai.input.messages': JSON.stringify(messages) });
  it.each([
    [
      "a result has the word of the assistant's role",
      [],
      [...said('a', 'model', { assists: 3 }), ...said('lost', 'model')],
    ],
    ['a model call was retried', [turn([], sent(...said('a'), ...said('lost')))], [...said('a'), ...said('lost')]],
  ])('include a call that only a history shows, though %s', (_, retries, history) => {
    const first = turn([call('a', {}, { id: 'a' })], sent());
    expect(stepList(ofSteps([first, ...retries, turn([], sent(...history)), turn([])]))).toEqual(['a ok', 'lost ok']);
  });

  it('are pending, in a trace with no end, when their spans were exported before they ended', () => {
    const spans = trace([call('a', {}, { result: null }), 'b']).spans.map((each) => ({
      ...each,
      endTimeUnixNano: '0',
    }));
    const trajectory = ofSpans(spans);
    expect([stepList(trajectory), trajectory.gaps]).toEqual([['a pending', 'b ok'], ['no_end']]);
  });

  it('are denied by a refusal only if they did not run', () => {
    const refund = call('refund', { order: 7 }, { id: 'a' });
    const refusal = (order) => approval('denied', { 'trailcheck.approval.arguments': { order } });
    expect(stepList(ofSteps([turn([refund]), refusal(7)]))).toEqual(['refund denied']);
    expect(stepList(ofSteps([turn([refund]), refusal(8)]))).toEqual(['refund pending']);
    expect(stepList(ofSteps([turn([refund]), refusal(7), refund]))).toEqual(['refund ok']);
  });

  it('inherit the attributes that are kept', () => {
    const { spans } = trace([call('a', {}, { attributes: { tier: 'gold' } })], {
      attributes: { tier: 'free', region: 'eu', other: 1 },
    });
    expect(ofSpans(spans, { keepAttributes: ['tier', 'region'] }).steps[0].attributes).toEqual({
      tier: 'gold',
      region: 'eu',
    });
  });
});

describe('order', () => {
  it.each([
    ['one after the other', { at: [0, 5] }, { at: [6, 9] }, 'before'],
    ['a start rounded down', { at: [1, 2.9] }, { at: [2, 3] }, 'before'],
    ['an overlap', { at: [0, 10] }, { at: [5, 15] }, 'not_before'],
    ['equal starts', { at: [1, 1.2] }, { at: [1, 1.4] }, 'unknown'],
    [
      'equal starts, with indices',
      { at: [1, 1.4], attributes: indexed(0) },
      { at: [1, 1.2], attributes: indexed(1) },
      'before',
    ],
    [
      'indices of two runs',
      { at: [1, 1.4], attributes: indexed(0) },
      { at: [1, 1.2], attributes: indexed(1, 's') },
      'unknown',
    ],
  ])('of %s', (_, first, second, expected) => {
    const { steps, order } = ofSteps([call('a', {}, first), call('b', {}, second)]);
    const [a, b] = steps.toSorted((x, y) => x.tool.localeCompare(y.tool));
    expect(order(a, b)).toBe(expected);
    expect(order({ ...b }, { ...a })).toBe(expected === 'unknown' ? 'unknown' : 'not_before');
  });

  it.each([
    [500, 'unknown'],
    [1500, 'before'],
    [-500, 'unknown'],
    [-1500, 'not_before'],
  ])('of an approval from another service %d ms ahead is %s', (aheadMs, expected) => {
    const { spans } = trace([approval('approved', {}, { at: [0, 0] })], { ended: false, startMs: -aheadMs });
    const trajectory = assembled(
      decode(request(spans, { 'service.name': 'desk' }), request(trace([call('refund', {}, { at: [0, 5] })]).spans)),
    );
    expect(trajectory.order(trajectory.approvals[0], trajectory.steps[0])).toBe(expected);
    expect(trajectory).toMatchObject({ service: 'shop', agent: 'support', input: 'Help me' });
  });

  it("of an approval and calls in the same millisecond follows its run's count", () => {
    const at = [1, 1.1];
    const yes = approval('approved', { 'trailcheck.run.id': 'r', 'trailcheck.step.next': 1 }, { at });
    const { steps, approvals, order } = ofSteps([
      yes,
      ...[0, 1].map((i) => call('refund', {}, { at, attributes: indexed(i) })),
    ]);
    expect(steps.map((step) => order(approvals[0], step))).toEqual(['not_before', 'before']);
  });

  it("of an approval in a hook and its call follows the count too, though the framework's span opened first", () => {
    const { steps, approvals, order } = ofSteps([
      span('refund', { 'openinference.span.kind': 'TOOL' }, { at: [10, 20] }),
      approval('approved', { 'trailcheck.run.id': 'r', 'trailcheck.step.next': 0 }, { at: [19.2, 19.3] }),
      call('refund', {}, { at: [19.5, 19.9], attributes: indexed(0) }),
    ]);
    expect([order(approvals[0], steps[0]), order(steps[0], approvals[0])]).toEqual(['before', 'not_before']);
  });
});

describe('messages', () => {
  const billing = agent('billing', [call('refund')], { input: 'Yes, refund it', output: 'Refunded' });

  it("are the outermost agent's, and come before and after its steps", () => {
    const { messages, steps, order } = ofSteps([call('ask', {}, { children: [billing] })]);
    expect(messages.map(({ text }) => text)).toEqual(['Help me', 'Done.']);
    expect([order(messages[0], steps[1]), order(steps[1], messages[1])]).toEqual(['before', 'before']);
  });

  it("are unknown, and not a sub-agent's, when the outermost agent's are missing", () => {
    expect(ofSteps([billing], { input: null, output: null })).toMatchObject({ input: null, output: null });
    expect(ofSteps(['lookup', billing], { ended: false })).toMatchObject({ input: null, agent: null });
  });
});

describe('a trace', () => {
  it('ends with an enclosing agent span: at once if its parent is remote, otherwise once idle', () => {
    const { spans, root } = trace(['a']);
    root.parentSpanId = 'f'.repeat(16);
    expect([ofSpans(spans, { idle: false }).gaps, ofSpans(spans).gaps]).toEqual([['no_end'], []]);
    root.flags = 0x301;
    expect(ofSpans(spans, { idle: false }).gaps).toEqual([]);
  });

  it('does not end with a sub-agent', () => {
    expect(ofSteps([agent('helper', ['a']), 'b'], { ended: false }).gaps).toEqual(['no_end']);
  });

  it.each([
    [[0, 1], 2, []],
    [[0, 2], undefined, ['missing_steps']],
    [[0, 1], 3, ['missing_steps']],
  ])('with the indices %j of %s has the gaps %j', (indices, count, gaps) => {
    const steps = indices.map((i) => call('a', {}, { attributes: { 'trailcheck.step.index': i } }));
    expect(ofSteps(steps, { attributes: { 'trailcheck.step.count': count } }).gaps).toEqual(gaps);
  });

  it.each([
    ['ot=th:e666', {}, true],
    ['a=1,ot=rv:1;th:08', {}, true],
    ['ot=th:0', {}, false],
    ['', { sampledServices: ['sh*'] }, true],
  ])('with the state "%s" and %j may have lost others: %s', (traceState, settings, lost) => {
    const spans = trace(['a'], { conversation: 'c1' }).spans.map((each) => ({ ...each, traceState }));
    expect(ofSpans(spans, settings).gaps).toEqual(lost ? ['missing_traces'] : []);
  });

  it('takes the conversation id of its outermost span, else of its resource', () => {
    const inner = call('a', {}, { at: [-5, 5], attributes: { 'gen_ai.conversation.id': 'inner' } });
    expect(factsOfSpans(trace([inner], { attributes: { 'session.id': 'outer' } }).spans).conversationId).toBe('outer');
    expect(factsOfSpans(trace(['a']).spans, { 'session.id': 7 }).conversationId).toBe('7');
  });

  it.each([
    [{ 'session.id': "[Scrubbed due to 'session']" }, null],
    [{ 'session.id': '****' }, null],
    [{ 'session.id': '"[REDACTED]"', 'ai.telemetry.metadata.threadId': 't' }, 't'],
  ])('with %j has the conversation id %s', (attributes, id) => {
    expect(factsOfSpans(trace(['a'], { attributes }).spans).conversationId).toBe(id);
  });

  const ofTenant = (id) => ({ attributes: { 'tenant.id': id } });
  it.each([
    ['on its root', ['a'], ofTenant(7), /^shop\/7\/1$/],
    ['on another span than the id', [call('a', {}, ofTenant('x'))], { idOnRoot: true }, /^shop\/x\/1$/],
    ['that has a slash', ['a'], ofTenant('x/%'), /^shop\/x%2F%25\/1$/],
    ['nowhere', ['a'], {}, /^shop\/\/1$/],
    ['still to come', ['a'], { ended: false }, /^null$/],
    ['that is scrubbed', ['a'], ofTenant('[REDACTED]'), /^shop\/[0-9a-f]{32}\/1$/],
  ])('puts its namespace before its conversation id, with a tenant %s', (_, steps, options, id) => {
    const settings = { ...DEFAULT_ASSEMBLY, conversationNamespace: ['service.name', 'tenant.id'] };
    const telemetry = decode(request(trace(steps, { conversation: '1', ...options }).spans));
    for (const each of [telemetry, telemetry.toReversed()])
      expect(`${factsOf(each, settings)[0].conversationId}`).toMatch(id);
  });

  it('may lack other traces while it is kept out of its conversation for want of a namespace value', () => {
    const spans = trace(['a'], { conversation: '1' }).spans.map((each) => ({ parentSpanId: 'f'.repeat(16), ...each }));
    expect(ofSpans(spans)).toMatchObject({ id: '1', gaps: [] });
    expect(ofSpans(spans, { conversationNamespace: ['tenant.id'] }).gaps).toEqual(['missing_traces']);
  });

  it('tells new spans from repeats and from our own, and is not graded without an agent', () => {
    const { spans } = trace([span('GET /', {}), span('trailcheck.finding', {})], { ended: false });
    const facts = factsOfSpans(spans.slice(0, 1));
    expect(decode(request(spans)).map((each) => facts.add(each))).toEqual(['duplicate', 'ignored']);
    expect(facts.gradable).toBe(false);
  });

  it('keeps the same one of two differing copies of a span, whichever comes first', () => {
    const [copy] = trace([call('a', { n: 1 })]).spans;
    const other = { ...copy, attributes: trace([call('a', { n: 2 })]).spans[0].attributes };
    expect(ofSpans([copy, other]).steps[0].args).toEqual(ofSpans([other, copy]).steps[0].args);
  });
});

describe('a transcript', () => {
  const asks = (...ids) => ({
    role: 'assistant',
    content: null,
    tool_calls: ids.map((id) => ({ id, function: { name: id, arguments: '{}' } })),
  });
  const answer = (id, content) => ({ role: 'tool', tool_call_id: id, content });
  const messages = [
    { role: 'system', content: 'Be brief' },
    { role: 'user', content: 'Hi' },
    asks('a', 'b'),
    answer('b', 'Error: no'),
    { role: 'assistant', content: 'Sure?' },
    { role: 'user', content: 'yes' },
    asks('a'),
    answer('a', '1'),
  ];
  const trajectory = assembleTranscript({ id: 'run', messages, errorPattern: /^Error/ }, DEFAULT_ASSEMBLY);

  it('gives a result to the nearest unanswered call with its id', () => {
    expect(stepList(trajectory)).toEqual(['a pending', 'b error', 'a ok']);
  });

  it('orders by position', () => {
    const { steps, messages, order } = trajectory;
    expect(messages.map(({ text }) => text)).toEqual(['Hi', 'Sure?', 'yes']);
    expect(steps.map((step) => order(messages[2], step))).toEqual(['not_before', 'not_before', 'before']);
    expect([order(steps[0], steps[1]), order(steps[1], steps[2])]).toEqual(['not_before', 'before']);
  });
});
