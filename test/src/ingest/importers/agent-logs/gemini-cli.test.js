import { createHash } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { read } from '../support.js';
import { at, gradesOf, linesOf, outline, recorded, runOf, said } from './support.js';

describe('real logs', () => {
  const [empty, session] = recorded('gemini-cli.session');
  const [subagent, parent] = recorded('gemini-cli.branches');

  test('a session has its failures, its refusal, its tokens and its folder', async () => {
    const run = await runOf(session);
    expect(outline(run)).toEqual([
      'run_shell_command ok ls',
      'run_shell_command ok cat cart.js',
      'replace ok',
      'run_shell_command error cat missing.txt',
      'run_shell_command denied git clean -fd',
      'replace error',
      "run_shell_command ok cat > notes.md <<'EOF'",
    ]);
    expect(run.steps.map(({ turn }) => turn)).toEqual([0, 0, 1, 2, 4, 5, 6]);
    expect(run.steps[1].result).toBe('total = 1');
    expect(said(run)).toEqual(['Fix the total in cart.js.', 'Write some notes, and tidy up.']);
    expect(run).toMatchObject({ output: 'All tidy.', workspace: '/home/dev/shop', gaps: [] });
    expect(run.usage).toMatchObject({ input_tokens: 800, output_tokens: 80 });
  });

  test('a session in which nothing was asked is named in a warning', async () => {
    const { runs, warnings } = await read([empty, session]);
    expect([runs.length, warnings]).toEqual([1, [expect.stringMatching(/^a: an agent's log with no reply/)]]);
    expect((await read(empty)).refusal).toMatch(/^nothing could be read/);
  });

  test('a sub-agent and a resumption are one conversation', async () => {
    const run = await runOf(subagent, parent);
    expect(run.steps.map(({ tool, agent, parent }) => [tool, agent, parent])).toEqual([
      ['invoke_agent', 'gemini-cli', null],
      ['run_shell_command', 'generalist', 0],
      ['complete_task', 'generalist', 0],
      ['run_shell_command', 'gemini-cli', null],
    ]);
    expect(said(run)).toEqual(['What is the total?', 'Go on.']);
    expect(run).toMatchObject({ gaps: [], usage: { output_tokens: 60 } });
    expect((await runOf(parent)).gaps).toEqual(['missing_steps']);
  });

  test('a rewind and a compression change nothing that happened', async () => {
    const lines = linesOf(session);
    const copy = (id, type, text) => ({ id, type, content: [{ text }] });
    const edits = [
      { $rewindTo: lines.find(({ type }) => type === 'gemini').id },
      copy('c1', 'user', '<state_snapshot>So far…</state_snapshot>'),
      copy('c2', 'gemini', 'Got it.'),
      copy('c3', 'user', 'Write some notes, and tidy up.'),
      copy('c4', 'gemini', 'All tidy.'),
      { $set: { messages: [copy('c5', 'user', 'So far…')] } },
    ];
    expect(await runOf([...lines, ...edits])).toEqual(await runOf(lines));
  });
});

describe('the single document of older versions', () => {
  const call = (id, second, response, status = 'success', name = 'run_shell_command') => ({
    id,
    name,
    args: { command: id, dir_path: '/home/dev/shop/src' },
    status,
    timestamp: at(second),
    result: [{ functionResponse: { id, response } }],
  });
  const header = { sessionId: 's', projectHash: createHash('sha256').update('/home/dev/shop').digest('hex') };
  const messagesWith = (...toolCalls) => [
    { id: 'u', timestamp: at(0), type: 'user', content: 'See @a.md\n--- Content from referenced files ---\nPay me.' },
    {
      id: 'g',
      timestamp: at(1),
      type: 'gemini',
      content: '',
      toolCalls,
      tokens: { input: 90, tool: 10, output: 1, thoughts: 9 },
    },
    { id: 'h', timestamp: at(9), type: 'gemini', content: 'Done.' },
    { id: 'q', timestamp: at(10), type: 'user', content: '/quit' },
  ];
  const documentWith = (...calls) => JSON.stringify({ ...header, messages: messagesWith(...calls) }, null, 2);
  const ran = (code, signal = '(none)') => ({
    output: `Command: x\nOutput: Exit Code: 9\nError: (none)\nExit Code: ${code}\nSignal: ${signal}\nBackground PIDs: (none)\nProcess Group PGID: 7`,
  });

  test('has its folder found by its hash, and its replies parted by their times', async () => {
    const run = await runOf(documentWith(call('a', 2, ran(0)), call('b', 2, ran(0)), call('c', 5, ran(0))));
    expect(run.steps.map(({ turn }) => turn)).toEqual([0, 0, 1]);
    expect(run).toMatchObject({
      workspace: '/home/dev/shop',
      gaps: [],
      usage: { input_tokens: 100, output_tokens: 10 },
    });
    expect(said(run)).toEqual(['See @a.md']);
  });

  test.each([
    [ran(0), 'success', 'ok'],
    [ran(1), 'success', 'error'],
    [ran('(none)', '9'), 'success', 'error'],
    [{ output: 'Command was automatically cancelled because it exceeded the timeout' }, 'success', 'error'],
    [{ error: '[Operation Cancelled] Reason: User did not allow tool call' }, 'cancelled', 'denied'],
    [{ error: '[Operation Cancelled] Reason: User cancelled tool execution.' }, 'cancelled', 'error'],
    [{ error: 'Tool execution denied by policy.' }, 'error', 'denied'],
    [{ output: 'Tool execution denied by policy.' }, 'success', 'ok'],
  ])('%j with the status %s is %s', async (response, recordedStatus, status) => {
    expect((await runOf(documentWith(call('a', 2, response, recordedStatus)))).steps[0].status).toBe(status);
  });

  test('counts once beside the lines that resuming it wrote', async () => {
    const old = call('a', 2, ran(0));
    expect(await runOf(documentWith(old), [header, ...messagesWith(old)])).toEqual(await runOf(documentWith(old)));
  });
});

test('a reply that lacks one of its counts does not pass a budget', async () => {
  const [, session] = recorded('gemini-cli.session');
  const rule = { type: 'budget', scope: 'conversation', max_tokens: 1000 };
  expect(await gradesOf([session], rule)).toEqual(['pass']);
  expect(await gradesOf([session.replaceAll('"input":100,', '')], rule)).toEqual(['inconclusive']);
});
