import { expect, it } from 'vitest';
import { stepList } from '../../../support/assembly.js';
import { geminiLog, itemsOf, recorded, saidIn, sessionOf } from '../../../support/coding-agents.js';

const only = (key, name) => recorded(name).filter((request) => request[key]);

it.each([
  ['with its spans', recorded('gemini-cli.session')],
  ['without its spans', only('resourceLogs', 'gemini-cli.session')],
])('reads a recorded session %s', (_name, requests) => {
  const run = sessionOf(requests);
  expect(stepList(run)).toEqual([
    'run_shell_command ok',
    'run_shell_command ok',
    'replace ok',
    'run_shell_command error',
    'run_shell_command denied',
    'replace error',
    'run_shell_command ok',
  ]);
  expect(run.steps.slice(0, 2)).toMatchObject([
    { turn: 0, args: { value: { command: 'ls' } }, result: { value: 'cart.js' } },
    { turn: 0, args: { value: { command: 'cat cart.js' } }, result: { value: 'total = 1' } },
  ]);
  expect(saidIn(run)).toEqual([
    'user: Fix the total in cart.js.',
    'assistant: The total is fixed.',
    'user: Write some notes, and tidy up.',
    'assistant: All tidy.',
  ]);
  expect(run).toMatchObject({ workspace: '/home/dev/shop', gaps: [], usage: { inputTokens: 800, outputTokens: 80 } });
  expect([run.traces.length, run.turns.length]).toEqual([1, 8]);
});

it.each(['gemini-cli.headless', 'gemini-cli.headless-traces'])('has the whole of a long command in %s', (name) => {
  const run = sessionOf(recorded(name));
  expect(run).toMatchObject({ input: 'Tidy up.', output: 'All tidy.', gaps: [], usage: { inputTokens: 300 } });
  expect(run.steps).toMatchObject([
    { result: { state: 'present' } },
    {
      args: { value: { command: expect.stringMatching(/x{11000}.*git reset --hard$/) } },
      result: { state: 'present' },
    },
  ]);
});

it('takes no `accept` for an approval, since it writes that when nobody was asked', () => {
  expect(sessionOf(recorded('gemini-cli.headless')).steps[0].decision).toBe('unrecorded');
  const call = (decision) =>
    geminiLog('tool_call', 0, { function_name: 'a', success: decision !== 'reject', decision });
  expect(['auto_accept', 'reject'].map((each) => sessionOf([call(each)]).steps[0].decision)).toEqual([null, 'denied']);
});

it('has a shortened copy of a long command in its spans alone, and anchors a step in the trace that they name', () => {
  const spans = only('resourceSpans', 'gemini-cli.headless-traces');
  const { steps, gaps } = sessionOf(spans);
  expect([steps.map(({ args }) => args.state), gaps]).toEqual([['present', 'truncated'], []]);
  const { telemetry } = itemsOf(...spans).find((item) => item.telemetry.name === 'tool_call');
  expect(steps[0].anchor).toMatchObject({ traceId: telemetry.traceId, spanId: telemetry.spanId });
});

it("joins the chunks of an answer, and leaves out thoughts and the program's own questions", () => {
  const chunks = (...parts) => JSON.stringify(parts.map((part) => ({ candidates: [{ content: { parts: [part] } }] })));
  const run = sessionOf([
    geminiLog('user_prompt', 0, { prompt: 'Hi' }),
    geminiLog('api_response', 10, {
      response_text: chunks({ text: 'Hm', thought: true }, { text: 'Hel' }, { text: 'lo' }),
    }),
    geminiLog('api_response', 20, { role: 'utility_next_speaker', response_text: chunks({ text: 'user' }) }),
  ]);
  expect(run.output).toBe('Hello');
});
