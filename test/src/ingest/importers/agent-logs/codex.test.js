import { describe, expect, test } from 'vitest';
import { read } from '../support.js';
import { at, gradesOf, linesOf, outline, recorded, runOf, said } from './support.js';

describe('real logs', () => {
  const [parent, subagent, fork] = recorded('codex.branches');
  const [codeMode] = recorded('codex.code-mode');

  test('a session has its failures, its refusal, its tokens and its folder', async () => {
    const run = await runOf(...recorded('codex.session'));
    expect(outline(run)).toEqual([
      'exec_command ok ls',
      'exec_command ok cat cart.js',
      'apply_patch ok',
      'exec_command error cat missing.txt',
      'exec_command denied git clean -fd',
      'apply_patch error',
      "exec_command ok cat > notes.md <<'EOF'",
    ]);
    expect(run.steps.map(({ turn }) => turn)).toEqual([0, 0, 1, 2, 4, 5, 6]);
    expect(run.steps[1].result).toBe('total = 1\n');
    expect(run.steps[2].args).toMatch(/^\*\*\* Begin Patch\n\*\*\* Update File: cart.js/);
    expect(said(run)).toEqual(['Fix the total in cart.js.', 'Write some notes, and tidy up.']);
    expect(run).toMatchObject({ output: 'All tidy.', workspace: '/home/dev/shop', version: '0.177.4', gaps: [] });
    expect(run.usage).toMatchObject({ input_tokens: 800, output_tokens: 80 });
  });

  test('cached tokens are priced as such', async () => {
    // Each of 8 replies has 60 tokens at $5 a million, 40 at $0.50 and 10 at $30.
    const within = (max_cost) =>
      gradesOf(recorded('codex.session'), { type: 'budget', scope: 'conversation', max_cost });
    expect([await within(0.00496), await within(0.00495)]).toEqual([['pass'], ['fail']]);
  });

  test("in code mode, a script's calls are steps beneath it, in their order", async () => {
    const run = await runOf(codeMode);
    expect(outline({ steps: run.steps.filter(({ parent }) => parent !== null) })).toEqual([
      'exec_command ok ls',
      'exec_command ok cat cart.js',
      'apply_patch ok',
      'exec_command error cat missing.txt',
      'exec_command denied git clean -fd',
      "exec_command ok cat > notes.md <<'EOF'",
    ]);
    expect(run.steps[1]).toMatchObject({ parent: 0, args: { cmd: 'ls', workdir: '/home/dev/shop' } });
    expect(run.steps[4].args).toContain(
      '*** Update File: /home/dev/shop/cart.js\n@@ -1 +1 @@\n-total = 1\n+total = 2\n',
    );
    expect(run.steps[9]).toMatchObject({ tool: 'exec', error: expect.stringContaining('verification failed') });
    expect(run.gaps).toEqual([]);
    const command = (cmd) => ({ tools: 'exec_command', where: `args.cmd == "${cmd}"` });
    const rule = { type: 'only_after', calls: command('cat cart.js'), after: command('ls') };
    expect(await gradesOf([codeMode], rule)).toEqual(['pass']);
  });

  test('a script whose calls were not recorded is a gap', async () => {
    const lines = linesOf(codeMode).filter(({ payload }) => payload.item?.command?.[2] !== 'cat cart.js');
    expect((await runOf(lines)).gaps).toEqual(['missing_steps']);
  });

  test('a sub-agent, a compaction, a resumption and a fork are one conversation', async () => {
    const run = await runOf(fork, subagent, parent);
    expect(outline(run)).toEqual([
      'exec_command error sleep 2; echo 1 failed; exit 1',
      'write_stdin error',
      'spawn_agent ok',
      'wait_agent ok',
      'exec_command ok cat cart.js',
      'exec_command ok echo resumed',
      'exec_command ok echo forked',
    ]);
    expect(run.steps[4]).toMatchObject({ parent: 2, agent: 'Hegel' });
    expect(run.messages.map(({ text }) => text)).toEqual([
      'Run the tests.',
      'One test fails.',
      'Go on.',
      'Resumed.',
      'Try another way.',
      'Forked.',
    ]);
    expect(run).toMatchObject({ id: linesOf(parent)[0].payload.id, gaps: [], usage: { output_tokens: 120 } });
    expect(await runOf(subagent + parent + parent + fork)).toEqual(run);
  });

  test('each of those logs alone says what it lacks', async () => {
    const { warnings } = await read(fork);
    expect(warnings).toEqual([expect.stringMatching(/^a: the conversation began in a log that was not read/)]);
    expect((await runOf(fork)).gaps).toEqual(['missing_traces']);
    expect((await runOf(parent)).gaps).toEqual(['missing_steps']);
  });

  test('a command that fails in a later poll has failed, also where no item says so', async () => {
    const lines = linesOf(parent).filter(({ payload }) => payload.item?.type !== 'CommandExecution');
    expect((await runOf(lines)).steps[0]).toMatchObject({ status: 'error', result: '1 failed\n' });
  });
});

describe('older logs', () => {
  const item = (payload) => ({ type: 'response_item', payload });
  const event = (payload) => ({ type: 'event_msg', payload });
  const meta = (id, fields) => ({ type: 'session_meta', payload: { id, cwd: '/app', ...fields } });
  const message = (role, text) => item({ type: 'message', role, content: [{ type: 'input_text', text }] });
  const typed = (text) => [message('user', text), event({ type: 'user_message', message: text })];
  const tokens = (total) => {
    const counts = (replies) => ({ input_tokens: 100 * replies, output_tokens: 10 * replies });
    return event({ type: 'token_count', info: { total_token_usage: counts(total), last_token_usage: counts(1) } });
  };
  const called = (call_id, name, output, args = { command: ['ls', call_id] }) => [
    item({ type: 'function_call', call_id, name, arguments: JSON.stringify(args) }),
    item({ type: 'function_call_output', call_id, output }),
  ];
  const exited = (exit_code, output = '') => JSON.stringify({ output, metadata: { exit_code } });
  const stamped = (second, lines) => lines.map((line) => ({ timestamp: at(second), ...line }));
  const history = [
    ...typed('Go.'),
    tokens(1),
    ...called('a', 'shell', exited(0)),
    tokens(1),
    tokens(2),
    message('assistant', 'Done.'),
  ];

  test.each([
    ['shell', exited(0, 'exec command rejected by user'), 'ok'],
    ['shell', exited(2), 'error'],
    ['shell', 'exec command rejected by user', 'denied'],
    ['shell', 'failed in sandbox MacosSeatbelt with execution error', 'error'],
    ['shell', 'aborted', 'error'],
    ['shell_command', 'Exit code: 1\nWall time: 1 seconds\nOutput:\n', 'error'],
    ['shell_command', 'Exit code: 0\nWall time: 1 seconds\nOutput:\nExit code: 1', 'ok'],
    ['apply_patch', 'patch rejected by user', 'denied'],
    ['apply_patch', 'invalid hunk at line 2', 'error'],
    ['mcp__mail__send', 'user rejected MCP tool call', 'denied'],
    ['mcp__web__fetch', 'user rejected MCP tool call, says this page', 'ok'],
  ])('%s with the output %j is %s', async (tool, output, status) => {
    expect((await runOf([meta('p'), ...called('a', tool, output)])).steps[0].status).toBe(status);
  });

  test('a fork that copies its history with new times counts it once', async () => {
    const more = (id) => [
      ...typed('Go.'),
      tokens(3),
      ...called(id, 'shell', exited(0)),
      tokens(4),
      message('assistant', 'Done.'),
    ];
    const parent = stamped(0, [meta('p'), ...history]);
    const fork = stamped(9, [meta('f', { forked_from_id: 'p' }), meta('p'), ...history, ...more('b')]);
    const run = await runOf(fork, parent);
    expect(outline(run)).toEqual(['shell ok ls,a', 'shell ok ls,b']);
    expect(run).toMatchObject({ id: 'p', gaps: [], usage: { input_tokens: 400 } });
    expect(run.steps[0].started_at).toBe(at(0));
    expect(said(run)).toEqual(['Go.', 'Go.']);
    expect(await runOf(fork)).toMatchObject({ id: 'f', gaps: [], step_count: 2 });
  });

  test('calls with the same time keep their order, and a rollback takes none away', async () => {
    const rollback = event({ type: 'thread_rolled_back', num_turns: 1 });
    const lines = [
      meta('p'),
      ...history,
      rollback,
      ...typed('More.'),
      ...called('b', 'push', 'ok'),
      message('assistant', 'Done.'),
    ];
    expect(await gradesOf([stamped(0, lines)], { type: 'only_after', calls: 'push', after: 'shell' })).toEqual([
      'pass',
    ]);
  });

  test('the first format, which has no envelopes and no events, is read', async () => {
    const items = [
      message('user', '<environment_context>\n<cwd>/app</cwd>\n</environment_context>'),
      message('user', 'Go.'),
      item({ type: 'web_search_call', status: 'completed', action: { query: 'carts' } }),
      item({ type: 'local_shell_call', call_id: 'a', action: { command: ['ls'] } }),
      item({ type: 'function_call_output', call_id: 'a', output: exited(1) }),
      message('assistant', 'Done.'),
    ].map(({ payload }) => payload);
    const run = await runOf([{ id: 'p', timestamp: at(0), instructions: null }, { record_type: 'state' }, ...items]);
    expect(outline(run)).toEqual(['web_search ok', 'local_shell error ls']);
    expect(run).toMatchObject({ input: 'Go.', workspace: '/app', gaps: [] });
  });
});
