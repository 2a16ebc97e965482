import { expect, it } from 'vitest';
import { stepList } from '../../../support/assembly.js';
import { codexLog, recorded, saidIn, sessionOf } from '../../../support/coding-agents.js';

const stepOf = (attributes) =>
  sessionOf([codexLog('tool_result', 10, { tool_name: 'shell', call_id: 'c', success: 'true', ...attributes })])
    .steps[0];

it.each(['codex.session', 'codex.code-mode'])('reads the recording %s, which has no span and no trace id', (name) => {
  const run = sessionOf(recorded(name));
  expect(run.steps.map(({ tool, status, decision }) => `${tool} ${status} ${decision}`)).toEqual([
    'exec_command ok approved',
    'exec_command ok approved',
    'apply_patch ok approved',
    'exec_command error approved',
    'exec_command denied denied',
    'apply_patch error null',
    'exec_command ok approved',
  ]);
  expect(run.steps.find(({ args }) => args.value.cmd === 'cat cart.js').result.value).toBe('total = 1\n');
  expect(run.steps[2].args.value).toMatch(/^\*\*\* Begin Patch/);
  expect(run.steps[6].args.value.cmd).toMatch(/^cat > notes.md.{700,}git reset --hard$/s);
  expect(saidIn(run)).toEqual([
    'user: Fix the total in cart.js.',
    'assistant: null',
    'user: Write some notes, and tidy up.',
    'assistant: null',
  ]);
  expect(run).toMatchObject({ agent: 'codex', gaps: [], usage: { inputTokens: 800, outputTokens: 80 } });
  expect(run.turns[0].usage.cacheReadTokens).toBe(40);
  expect([run.order(run.steps[2], run.steps[3]), run.order(run.steps[3], run.messages[2])]).toEqual([
    'before',
    'before',
  ]);
});

it('takes the working folder from the resource', () => {
  expect(sessionOf(recorded('codex.session')).workspace).toBe('/home/dev/shop');
});

it('makes one step of a span and a record, and no run of the other spans', () => {
  const run = sessionOf(recorded('codex.headless-spans'));
  expect(run).toMatchObject({ gaps: [], usage: { inputTokens: 300 }, traces: [{ input: 'Tidy up.' }] });
  expect(run.steps).toMatchObject([
    { status: 'ok', decision: null, result: { state: 'truncated' } },
    { status: 'error', args: { value: { cmd: expect.stringMatching(/x{11000}.*git reset --hard$/) } } },
  ]);
});

it('has the calls, without their content, when only spans are sent', () => {
  const run = sessionOf(recorded('codex.headless-spans').filter(({ resourceSpans }) => resourceSpans));
  expect(stepList(run)).toEqual(['exec_command ok', 'exec_command ok']);
  expect(run.steps[0].args.state).toBe('not_captured');
});

it.each([
  ['{"output":"no","metadata":{"exit_code":2}}', 'error', 'no'],
  ['Exit code: 0\nWall time: 0 seconds\nOutput:\nProcess exited with code 1', 'ok', 'Process exited with code 1'],
  ['Wall time: 1 seconds\nProcess exited with code 0\nOutput:\n{"error":', 'ok', '{"error":'],
  [
    'Wall time: 9 seconds\nProcess running with session ID 7\nOutput:\na',
    'ok',
    expect.stringContaining('Process running'),
  ],
])('takes the exit code and the output from %j', (output, status, value) => {
  expect(stepOf({ output })).toMatchObject({ status, result: { value } });
});

it("keeps an MCP server's tool that is named like the script of code mode", () => {
  expect(stepOf({ tool_name: 'exec', mcp_server: 'box' }).tool).toBe('exec');
});

it('takes a prompt that was not logged as unknown', () => {
  expect(sessionOf([codexLog('user_prompt', 0, { prompt: '[REDACTED]' })]).messages[0].text).toBeNull();
});
