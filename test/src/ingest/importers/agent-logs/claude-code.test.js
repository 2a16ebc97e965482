import { describe, expect, test } from 'vitest';
import { jsonLines, read } from '../support.js';
import { at, ClaudeLog, gradesOf, outline, runOf, said } from './support.js';

const started = (options) => new ClaudeLog(options).user('Fix the cart.');
const bash = (command) => ({ tools: 'Bash', where: `args.command == "${command}"` });
const TESTS_FIRST = { type: 'only_after', calls: bash('git push'), after: bash('npm test') };
const NO_RM = { type: 'forbidden_tools', calls: bash('rm -rf /') };
const REJECTED =
  "The user doesn't want to proceed with this tool use. The tool use was rejected (eg. if it was a file edit, the new_string was NOT written to the file).";

test('a session gives its calls, times, answer and folder, with a trace for each request', async () => {
  const log = started().bash('npm test', '3 passed').say('Fixed.').user('Push it.');
  log.fields.cwd = '/home/dev/shop/src';
  log.bash('git push').say('Pushed.');
  const run = await runOf([{ type: 'file-history-snapshot', snapshot: {} }, ...log.lines, { type: 'a-new-kind' }]);
  expect(run).toMatchObject({ id: 's1', agent: 'claude-code', version: '2.1.15', workspace: '/home/dev/shop' });
  expect(run).toMatchObject({ input: 'Fix the cart.', output: 'Pushed.', gaps: [], duration_ms: 7000 });
  expect(run.steps[0]).toMatchObject({ args: { command: 'npm test' }, result: '3 passed', started_at: at(1) });
  expect(run.steps.map((step) => [step.duration_ms, step.trace_id])).toEqual(run.trace_ids.map((id) => [1000, id]));
});

test('the lines of one reply are one turn, whose tokens count once and include the cached ones', async () => {
  const usage = (output_tokens) => ({ input_tokens: 2, cache_read_input_tokens: 98, output_tokens });
  const log = started()
    .say('Looking.', { id: 'm', usage: usage(1) })
    .ask('a', 'Read', {}, { id: 'm', usage: usage(20) })
    .answer('a', 'A')
    .ask('b', 'Read', {}, { id: 'm', usage: usage(40) })
    .answer('b', 'B');
  const run = await runOf(log.lines);
  expect(run.usage).toMatchObject({ input_tokens: 100, output_tokens: 40 });
  expect(run.steps.map(({ turn, result }) => [turn, result])).toEqual([
    [0, 'A'],
    [0, 'B'],
  ]);
});

test('cached tokens are priced as such', async () => {
  // At $3, $3.75 and $0.30 a million for input, and $15 for output, the one reply costs $0.000213.
  const { lines } = started().say('Done.');
  expect(await gradesOf([lines], { type: 'budget', max_cost: 0.000213 })).toEqual(['pass']);
  expect(await gradesOf([lines], { type: 'budget', max_cost: 0.000212 })).toEqual(['fail']);
});

test.each([
  ['Exit code 1\n2 failed', true, 'error'],
  ['[Request interrupted by user for tool use]', true, 'error'],
  [`${REJECTED} STOP what you are doing and wait for the user to tell you how to proceed.`, true, 'denied'],
  ['Permission to use Bash with command rm -rf / has been denied.', true, 'denied'],
  ['Permission for this tool use was denied. It requires approval.', true, 'denied'],
  ['PreToolUse:Bash hook error: [guard]: not allowed', true, 'denied'],
  [`Exit code 1\n${REJECTED}`, true, 'error'],
  [REJECTED, false, 'ok'],
  ['{ this only opens like JSON', false, 'ok'],
])('the result %j with is_error %s is %s', async (text, isError, status) => {
  const { steps } = await runOf(started().bash('x', [{ type: 'text', text }], { isError }).lines);
  expect(steps).toMatchObject([{ status, result: text, result_state: 'present' }]);
});

test("only what the user typed is the user's message", async () => {
  const text = (...texts) => texts.map((each) => ({ type: 'text', text: each }));
  const log = new ClaudeLog()
    .user('<local-command-caveat>Caveat</local-command-caveat>', { isMeta: true })
    .user('<command-name>/model</command-name>')
    .user('<local-command-stdout>Set</local-command-stdout>')
    .user(text('<ide_opened_file>a.ts</ide_opened_file>', '<system-reminder>x</system-reminder>\nOne'))
    .bash('rm a', `${REJECTED} To tell you how to proceed, the user said:\nTwo`, { isError: true })
    .add({ type: 'attachment', attachment: { type: 'queued_command', prompt: 'Three' } })
    .add({ type: 'attachment', attachment: { type: 'queued_command', prompt: 'x', commandMode: 'task-notification' } })
    .user('<task-notification>done</task-notification>')
    .user('From a colleague', { origin: { kind: 'peer' } })
    .user('<bash-input>ls</bash-input>')
    .user('A summary', { isCompactSummary: true })
    .user(text('[Request interrupted by user]'))
    .user(
      '<command-message>review</command-message>\n<command-name>/review</command-name><command-args>7</command-args>',
    )
    .user('Review the pull request.', { isMeta: true })
    .say('Reviewed.')
    .say('No response requested.', { model: '<synthetic>' })
    .user('<command-name>/exit</command-name>');
  const run = await runOf(log.lines);
  expect(said(run)).toEqual(['One', 'Two', 'Three', '/review 7']);
  expect(run).toMatchObject({ output: 'Reviewed.', gaps: [] });
});

describe('a sub-agent', () => {
  const INPUT = { prompt: 'Clean up.', subagent_type: 'janitor' };
  const DETAILS = { toolUseResult: { agentId: 'a1', totalToolUseCount: 1 } };
  const own = (fields) =>
    new ClaudeLog({ isSidechain: true, second: 2, agentId: 'a1', ...fields }).user('Clean up.').bash('rm -rf /').lines;
  const progress = own().map(({ type, message, uuid, timestamp }) => ({
    type: 'progress',
    sessionId: 's1',
    uuid: `p-${uuid}`,
    parentToolUseID: 'task',
    data: { type: 'agent_progress', agentId: 'a1', message: { type, message, uuid, timestamp } },
  }));
  const main = (inside, details = DETAILS, text = 'Clean.') => {
    const log = started().ask('task', 'Task', INPUT);
    log.lines.push(...inside);
    log.second = 10;
    return log.answer('task', text, details).say('Done.').lines;
  };
  const early = own().map(({ agentId: _, ...line }) => line);

  test.each([
    ['in progress lines', [main(progress)]],
    ['in a file of its own', [own(), main([])]],
    ['in both', [main(progress), own()]],
    ['in the same file, with no id', [main(early, {})]],
    ['in a file that only its prompt ties to the call', [main([], {}), own()]],
  ])('%s is read once, under its call', async (_name, logs) => {
    const run = await runOf(...logs);
    expect(run.steps).toMatchObject([
      { tool: 'Task', agent: 'claude-code', parent: null },
      { tool: 'Bash', agent: 'janitor', parent: 0, status: 'ok' },
    ]);
    expect(run).toMatchObject({ gaps: [], output: 'Done.', usage: { output_tokens: 30 } });
    expect(said(run)).toEqual(['Fix the cart.']);
  });

  test('whose log is missing gives no pass, and a warning', async () => {
    expect(await gradesOf([main([])], NO_RM)).toEqual(['inconclusive']);
    expect((await read(jsonLines(main([])))).warnings).toEqual([expect.stringMatching(/^a: a sub-agent's calls/)]);
  });

  test('is a gap only if it made more calls than were read', async () => {
    const counting = (totalToolUseCount) => ({ toolUseResult: { agentId: 'a1', totalToolUseCount } });
    expect((await runOf(main(progress, counting(2)))).gaps).toEqual(['missing_steps']);
    expect((await runOf(main([], counting(0)))).gaps).toEqual([]);
  });

  test('that the user stopped did run', async () => {
    expect(outline(await runOf(main(progress, { isError: true }, REJECTED)))).toEqual([
      'Task error',
      'Bash ok rm -rf /',
    ]);
  });

  test('is graded without its parent, which is then a gap', async () => {
    expect(await runOf(own())).toMatchObject({ gaps: ['missing_traces'], step_count: 1 });
  });

  test('is read from the output of claude -p', async () => {
    const printed = (lines, parent_tool_use_id) =>
      lines.map(({ type, message, uuid }) => ({ type, message, uuid, session_id: 's1', parent_tool_use_id }));
    const [, ask, ...rest] = printed(main([]), null);
    const init = { type: 'system', subtype: 'init', session_id: 's1', cwd: '/app', uuid: 'i' };
    const run = await runOf([init, ask, ...printed(own(), 'task'), ...rest, { type: 'result', session_id: 's1' }]);
    expect(run).toMatchObject({ workspace: '/app', gaps: [], steps: [{ parent: null }, { parent: 0 }] });
  });
});

describe('a session that goes on in another file', () => {
  const original = started({ session: 'z' }).bash('npm test').say('Fixed.').lines;
  const later = () => new ClaudeLog({ session: 'b', second: 20 });
  const pushed = later().user('Push it.').bash('git push').say('Pushed.').lines;
  const copied = original.map((line) => ({ ...line, sessionId: 'b' }));
  const forked = copied.map((line) => ({ ...line, uuid: `new-${line.uuid}`, forkedFrom: { sessionId: 'z' } }));
  const compacted = later().user('A summary', { isCompactSummary: true }).bash('git push').say('Pushed.').lines;

  test.each([
    [
      'with its old lines as they were',
      [...original, { ...pushed[0], parentUuid: original.at(-1).uuid }, ...pushed.slice(1)],
    ],
    ['with a new session id on its old lines', [...copied, ...pushed]],
    ['with new ids on its old lines', [...forked, ...pushed]],
    ['with its old lines written twice', [...copied, ...pushed, ...copied]],
  ])('%s counts each step and token once, in any order', async (_name, resumed) => {
    const run = await runOf(resumed, original);
    expect(outline(run)).toEqual(['Bash ok npm test', 'Bash ok git push']);
    expect(run).toMatchObject({ id: 'z', gaps: [], usage: { output_tokens: 40 } });
    expect(said(run)).toEqual(['Fix the cart.', 'Push it.']);
    expect(await runOf(original, resumed)).toEqual(run);
    expect(await runOf([...original, ...resumed])).toEqual(run);
  });

  test('after a compaction, what came before still counts, and is not taken to be absent', async () => {
    const sameSession = compacted.map((line) => ({ ...line, sessionId: 'z' }));
    expect(await gradesOf([sameSession, original], TESTS_FIRST)).toEqual(['pass']);
    expect(await gradesOf([[...original, ...sameSession]], TESTS_FIRST)).toEqual(['pass']);
    expect(await gradesOf([compacted], TESTS_FIRST)).toEqual(['inconclusive']);
    expect(await gradesOf([pushed], TESTS_FIRST)).toEqual(['fail']);
  });

  test('unrelated sessions stay apart, also in one stream', async () => {
    expect((await read(jsonLines([...original, ...pushed]))).runs.map(({ id }) => id)).toEqual(['z', 'b']);
  });
});

test('a call that a rewind left behind did run', async () => {
  const log = started().bash('rm -rf /').say('Oops.').user('Fix it gently.', { parentUuid: null }).say('Done.');
  expect(await gradesOf([log.lines], NO_RM)).toEqual(['fail', 'pass']);
});

test("the log's order holds when its clock goes back", async () => {
  const log = started({ second: 30 }).bash('npm test');
  log.second = 0;
  expect(await gradesOf([log.bash('git push').say('Done.').lines], TESTS_FIRST)).toEqual(['pass']);
});

test('a call id that is used again names another call', async () => {
  const log = started();
  for (const status of ['fails', 'passes']) log.ask('0', 'Bash', { command: 'npm test' }).answer('0', status);
  expect((await runOf(log.lines)).steps.map(({ result }) => result)).toEqual(['fails', 'passes']);
});

test('a session that is still at work has no end and no answer', async () => {
  const { lines } = started().say('The tests pass.').bash('npm test');
  expect(await runOf(lines)).toMatchObject({ gaps: ['no_end'], output: null });
  expect(outline(await runOf(lines.slice(0, -1)))).toEqual(['Bash pending npm test']);
});

test('a call that cannot be read is an error, and a gap', async () => {
  const { problems, runs } = await read(jsonLines(started().ask('a', null, {}).say('Done.').lines));
  expect(problems).toEqual([expect.stringMatching(/^a:2: a tool call has no name/)]);
  expect(runs[0].gaps).toEqual(['missing_steps']);
});

describe('a call whose result reads as a refusal', () => {
  const asked = () => started().ask('a', 'Bash', { command: 'rm -rf /' }, { id: 'm' });
  const stopped = (log, fields) =>
    log.answer('a', REJECTED, { isError: true }).user('[Request interrupted by user for tool use]', fields).lines;
  const ran = { type: 'forbidden_tools', calls: { tools: 'Bash', status: ['ok', 'error'] } };

  test('ran if it reported progress, and may have if its reply was interrupted', async () => {
    const running = asked().add({ type: 'progress', parentToolUseID: 'a', data: { type: 'bash_progress' } });
    expect(await gradesOf([stopped(running)], ran)).toEqual(['fail']);
    expect(await gradesOf([stopped(asked(), { interruptedMessageId: 'm' })], ran)).toEqual(['inconclusive']);
    expect(await gradesOf([stopped(asked())], ran)).toEqual(['pass']);
  });

  test.each([
    ['Not on my watch.', 'permission-rule', 'denied'],
    [REJECTED, 'interrupted', 'error'],
  ])('%j with the kind %s is %s', async (text, toolDenialKind, status) => {
    expect((await runOf(asked().answer('a', text, { isError: true, toolDenialKind }).lines)).steps[0].status).toBe(
      status,
    );
  });
});

test('the tail of a log does not fail for what its head may have held', async () => {
  const { lines } = started().bash('npm test').say('Fixed.').user('Push it.').bash('git push').say('Pushed.');
  expect(await gradesOf([lines.slice(4)], TESTS_FIRST)).toEqual(['inconclusive']);
});
