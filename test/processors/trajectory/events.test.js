import { describe, expect, it } from 'vitest';
import { stepList } from '../../support/assembly.js';
import { claudeLog, codexLog, geminiLog, saidIn, sessionOf, spanned } from '../../support/coding-agents.js';

const traceId = 'a'.repeat(32);
const idOf = (number) => `${number}`.padStart(16, '0');

describe.each([
  ['name its trace', { traceId, spanId: idOf(1) }],
  ['name no trace', {}],
])("Claude Code's spans, and records that %s", (_name, ids) => {
  const span = (name, number, times, attributes) =>
    spanned(
      'claude-code',
      `claude_code.${name}`,
      times,
      { 'session.id': 's1', ...attributes },
      { traceId, spanId: idOf(number), parentSpanId: number > 1 ? idOf(1) : undefined },
    );
  const call = { tool_name: 'Bash', tool_use_id: 't1' };
  const tokens = { input_tokens: 5, output_tokens: 1 };
  const spans = [
    span('llm_request', 2, [10, 100], tokens),
    span('tool', 3, [110, 200], { ...call, full_command: 'the whole command' }),
    span('llm_request', 4, [210, 300], tokens),
    span('interaction', 1, [0, 400], { user_prompt: 'Go' }),
  ];
  const records = [
    claudeLog('user_prompt', 1, { prompt: 'Go' }, ids),
    claudeLog('api_request', 100, { ...tokens, duration_ms: 90 }, ids),
    claudeLog('tool_decision', 120, { ...call, decision: 'accept', source: 'user_temporary' }, ids),
    claudeLog(
      'tool_result',
      200,
      { ...call, duration_ms: 70, success: 'false', tool_input: '{"command":"the…[900 chars]"}' },
      ids,
    ),
    claudeLog('api_request', 300, { ...tokens, duration_ms: 90 }, ids),
    claudeLog('assistant_response', 301, { response: 'Done.' }, ids),
  ];

  it('are one step, one turn and one prompt each', () => {
    const run = sessionOf([...records, ...spans]);
    expect(run.steps).toMatchObject([
      {
        traceId,
        spanId: idOf(3),
        status: 'error',
        decision: 'approved',
        args: { value: { command: 'the whole command' } },
      },
    ]);
    expect([run.turns.length, run.usage.inputTokens, run.gaps]).toEqual([2, 10, []]);
    expect(saidIn(run)).toEqual(['user: Go', 'assistant: Done.']);
  });

  it('only ever add to the identities of a step', () => {
    const arriving = [...records.slice(2), ...spans];
    const identities = arriving.map((_, at) => sessionOf(arriving.slice(0, at + 1)).steps[0].identities);
    for (const [at, later] of identities.slice(1).entries())
      expect(later).toEqual(expect.arrayContaining(identities[at]));
  });

  it('still lack an end when the root is lost', () => {
    expect(sessionOf([...records, ...spans.slice(0, -1)]).gaps).toEqual(['no_end']);
  });
});

describe('a session with no root span', () => {
  const prompt = codexLog('user_prompt', 0, { prompt: 'Go' });
  const turn = (atMs) => codexLog('sse_event', atMs, { input_token_count: 1, output_token_count: 1 });
  const decision = (atMs, said = 'approved') =>
    codexLog('tool_decision', atMs, { tool_name: 'a', call_id: 'c', decision: said });
  const result = (atMs, success = 'true') => codexLog('tool_result', atMs, { tool_name: 'a', call_id: 'c', success });

  it('ends once it is quiet, and not before', () => {
    const records = [prompt, turn(10), result(20), turn(30)];
    expect([false, true].map((idle) => sessionOf(records, { idle }).traces[0].ended)).toEqual([false, true]);
  });

  it.each([
    ['a call has no result', [prompt, decision(20)]],
    ['the model was not told the last result', [prompt, turn(10), result(20)]],
  ])('has no end if %s', (_name, records) => {
    expect(sessionOf(records).gaps).toEqual(['no_end']);
  });

  it('keeps apart the calls of a model that uses one id again', () => {
    const records = [decision(0), result(10), decision(2000, 'denied'), result(2010, 'false'), decision(4000)];
    expect(stepList(sessionOf(records))).toEqual(['a ok', 'a denied', 'a pending']);
  });

  it('makes one step of a call that is decided twice', () => {
    expect(stepList(sessionOf([decision(0), decision(10, 'denied')]))).toEqual(['a denied']);
  });

  it('counts a record once, however often it comes', () => {
    expect(sessionOf([prompt, result(20), prompt, result(20)]).telemetry.spans).toBe(2);
  });
});

it('gives each record with no call id its own span, and leaves a refusal without one', () => {
  const tool = { 'gen_ai.operation.name': 'tool_call', 'gen_ai.conversation.id': 's1', 'gen_ai.tool.name': 'a' };
  const span = (number, times) =>
    spanned(
      'gemini-cli',
      'tool_call',
      times,
      { ...tool, 'gen_ai.tool.call_id': `c${number}` },
      { traceId, spanId: idOf(number) },
    );
  const record = (atMs, duration_ms, n, more) =>
    geminiLog('tool_call', atMs, {
      function_name: 'a',
      function_args: `{"n":${n}}`,
      duration_ms,
      success: true,
      ...more,
    });
  const { steps } = sessionOf([
    ...[span(1, [10, 90]), span(2, [12, 40])],
    ...[record(91, 82, 1), record(41, 30, 2), record(30, 5, 3, { success: false, decision: 'reject' })],
  ]);
  expect(steps.map(({ callId, args, status }) => `${callId} ${args.value.n} ${status}`)).toEqual([
    'c1 1 ok',
    'c2 2 ok',
    'null 3 denied',
  ]);
});
