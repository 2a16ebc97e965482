// The recordings of Python frameworks have the calls that were held. These calls only look like them.
import { describe, expect, it } from 'vitest';
import { assembled, decode, stepList } from '../../support/assembly.js';
import { call, request, trace, turn } from '../../support/spans.js';

function read(scope, ...traces) {
  const spans = traces.flatMap((steps, at) => trace(steps, { conversation: 'c', startMs: at * 1000 }).spans);
  const body = request(spans);
  body.resourceSpans[0].scopeSpans[0].scope.name = scope;
  return assembled(decode(body));
}

describe('a span with no result', () => {
  const pay = call('pay', { amount: 5 }, { id: 'a', result: null });
  const told = (response) =>
    turn([], {
      'gen_ai.input.messages': JSON.stringify([
        { role: 'assistant', parts: [pay.asked] },
        { role: 'tool', parts: [{ type: 'tool_call_response', id: 'a', response }] },
      ]),
    });

  it.each([
    ['ran, if its agent went on', 'openai_agents', [[turn([pay]), pay, turn([])]], 'ok'],
    [
      'ran, if the model was later told that it returned nothing',
      'openai_agents',
      [[turn([pay]), pay], [told('')]],
      'ok',
    ],
    ['ran, if no model calls are recorded', 'openai_agents', [[pay]], 'ok'],
    ['ran, in a framework that writes no span for a held call', 'other', [[turn([pay]), pay]], 'ok'],
    ['may have run, if the run ended there', 'openai_agents', [[turn([pay]), pay]], 'pending'],
  ])('%s', (_, scope, traces, status) => {
    expect(stepList(read(scope, ...traces))).toEqual([`pay ${status}`]);
  });

  it('is not excused as paused while it may have run', () => {
    expect(read('openai_agents', [turn([pay]), pay]).steps).toMatchObject([{ paused: false, decision: null }]);
  });
});

describe('with no content', () => {
  const unrecorded = { name: 'chat', attributes: { 'gen_ai.operation.name': 'chat' } };
  const bare = (tool, id) => call(tool, null, { id, result: null });

  it('puts calls with ids in the turn before them, whatever the reason for its stop', () => {
    const { steps, order } = read('test', [unrecorded, bare('ask', 'a'), bare('pay', 'b'), unrecorded]);
    expect(order(...steps)).toBe('not_before');
  });

  it('orders by the clock the calls that code made, and takes none for a resumption', () => {
    const { steps, order } = read('test', [bare('load'), unrecorded, bare('ask'), bare('pay')]);
    expect([steps[0].decision, order(steps[1], steps[2])]).toEqual([null, 'before']);
  });
});
