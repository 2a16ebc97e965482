import { expect, test } from 'vitest';
import { read } from '../support.js';
import { gradesOf, outline, runOf, said } from './support.js';

const document = (steps, fields) => ({
  schema_version: 'ATIF-v1.7',
  session_id: 's',
  agent: { name: 'solver', version: '1', model_name: 'gpt-4o', extra: { cwd: '/app' } },
  steps: steps.map((step, i) => ({ step_id: i + 1, message: '', ...step })),
  ...fields,
});
const text = (...args) => JSON.stringify(document(...args));
const USER = { source: 'user', message: [{ type: 'text', text: 'Go.' }] };
const DONE = { source: 'agent', message: 'Done.' };
const calls = (tool, result = { content: 'ok' }) => ({
  source: 'agent',
  tool_calls: [{ tool_call_id: 'c', function_name: tool, arguments: {} }],
  observation: { results: [{ source_call_id: 'c', ...result }] },
  metrics: { prompt_tokens: 100, cached_tokens: 40, completion_tokens: 10 },
});

test('a trajectory has its steps, messages, tokens and folder', async () => {
  const run = await runOf(text([{ source: 'system', message: 'Be good.' }, USER, calls('test'), DONE]));
  expect(run).toMatchObject({ id: 's', agent: 'solver', workspace: '/app', input: 'Go.', output: 'Done.', gaps: [] });
  expect(run).toMatchObject({
    steps: [{ tool: 'test', result: 'ok' }],
    usage: { input_tokens: 100 },
    started_at: null,
  });
});

test.each([
  ['Bash', { content: 'no', extra: { tool_result_is_error: true } }, 'error'],
  ['Bash', { content: "The user doesn't want to proceed with this tool use.", extra: { is_error: true } }, 'denied'],
  ['shell', { content: '{"output":"","metadata":{"exit_code":1}}' }, 'error'],
  ['apply_patch', { content: 'apply_patch verification failed: no such line' }, 'error'],
  ['run_shell_command', { content: 'Output: no\nExit Code: 1' }, 'error'],
  ['execute_bash', { content: 'no\n[The command completed with exit code 1.]' }, 'error'],
  ['bash', { content: '<returncode>0</returncode>' }, 'ok'],
  ['bash_command', { source_call_id: null, content: 'the terminal' }, 'ok'],
])('%s with the result %j is %s', async (tool, result, status) => {
  expect(outline(await runOf(text([USER, calls(tool, result)])))).toEqual([`${tool} ${status}`]);
});

test('a sub-agent works inside its call, whether it is embedded or in another file', async () => {
  const helper = document([USER, calls('test')], { trajectory_id: 't', agent: { name: 'helper' } });
  const main = (reference, fields) =>
    text([USER, calls('delegate', { subagent_trajectory_ref: [reference] }), calls('push'), DONE], fields);
  const embedded = main({ trajectory_id: 't' }, { subagent_trajectories: [helper] });
  for (const run of [await runOf(embedded), await runOf(JSON.stringify(helper), main({ trajectory_path: './a' }))]) {
    expect(run.steps.map(({ tool, parent }) => `${tool} ${parent}`)).toEqual(['delegate null', 'test 0', 'push null']);
    expect([run.steps[1].agent, run.gaps, said(run)]).toEqual(['helper', [], ['Go.']]);
  }
  expect(await gradesOf([embedded], { type: 'only_after', calls: 'push', after: 'test' })).toEqual(['pass']);
  expect((await runOf(main({ trajectory_path: 'gone.json' }))).gaps).toEqual(['missing_steps']);
});

test('a continuation joins its first part, without the steps that it copied', async () => {
  const first = text([USER, calls('test')], { continued_trajectory_ref: 'a' });
  const copied = [USER, calls('test')].map((step) => ({ ...step, is_copied_context: true }));
  const second = text([...copied, calls('push'), DONE]);
  expect(await runOf(second, first)).toMatchObject({ steps: [{ tool: 'test' }, { tool: 'push' }], gaps: [] });
  expect([(await runOf(first)).gaps, (await runOf(second)).gaps]).toEqual([['no_end'], ['missing_traces']]);
});

test('runs that only share a session id stay apart', async () => {
  expect((await read([text([USER, calls('test')]), text([USER, calls('push')])])).runs).toHaveLength(2);
});

test('results with no calls are a gap, and a call with no name is an error', async () => {
  expect((await runOf(text([USER, { ...calls('x'), tool_calls: null }]))).gaps).toEqual(['missing_steps']);
  expect((await read(text([calls(null)]))).problems).toEqual([
    expect.stringContaining('steps[0].tool_calls[0].function_name'),
  ]);
});
