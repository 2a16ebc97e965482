// The agents' events, put to a guard in this process. run.test.js has the real command.
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { AGENTS } from '../../../../../src/cli/commands/hook/agents.js';
import { eventOf, kindOf } from '../../../../../src/cli/commands/hook/event.js';
import { relay } from '../../../../../src/cli/commands/hook/relay.js';
import { addPrompt, updateSession } from '../../../../../src/cli/commands/hook/session.js';
import { hashOf, Store } from '../../../../../src/guard/store.js';
import { storedGuard } from '../../../../../src/guard/stored-guard.js';
import { grade } from '../../../../../src/index.js';
import { recordedText } from '../../../../support/coding-agents.js';
import { scratch } from '../../../../support/scratch.js';

const FIXTURES = resolve('test/fixtures/coding-agents');
const GUARDED = `${FIXTURES}/record/guarded.yaml`;
const eventsOf = (name) =>
  readFileSync(`${FIXTURES}/${name}.guarded.events.jsonl`, 'utf8').trim().split('\n').map(JSON.parse);

async function hookOf(name, rules) {
  const { path, write } = scratch();
  const agent = AGENTS[name];
  const store = new Store(path);
  const source = typeof rules === 'object' ? write('rules.json', { rules }) : rules;
  const guard = await storedGuard([source], store);
  async function send(given) {
    const fields = { session_id: 's', cwd: '/home/dev/shop', ...given };
    const event = eventOf(fields, kindOf(fields, agent), agent);
    if (event.kind === 'prompt') return updateSession(store, event, (session) => addPrompt(session, event));
    return (await relay(event, { agent, store, guard }))?.decision;
  }
  async function graded(session = 's', ...telemetry) {
    const records = readFileSync(join(path, 'sessions', `${hashOf(session)}.jsonl`));
    return (await grade([records, ...telemetry], { rules: source })).trajectories[0];
  }
  return { send, graded, write };
}

const bash = (hook_event_name, tool_use_id, command, more) => ({
  hook_event_name,
  tool_use_id,
  tool_name: 'Bash',
  tool_input: { command },
  ...more,
});
const prompt = (text, more) => ({ hook_event_name: 'UserPromptSubmit', prompt: text, ...more });

describe.each([
  ['codex', 'codex', 'exec_command', 'apply_patch'],
  ['gemini', 'gemini-cli', 'run_shell_command', 'replace'],
])('the real events of %s', (name, recording, shell, edit) => {
  const events = eventsOf(recording);
  const session = events[0].session_id;
  async function replay(hook) {
    const refused = [];
    onTestFinished(() => vi.useRealTimers());
    for (const event of events) {
      // With no ids, only its time ties a check to a call in the telemetry.
      if (event.timestamp) vi.useFakeTimers({ toFake: ['Date'], now: new Date(event.timestamp) });
      if (await hook.send(event)) refused.push(event.tool_input.command);
    }
    expect(refused).toEqual(['touch forbidden.txt', 'touch doubtful.txt']);
  }

  test('give the steps that its logs would, in the workspace that it began in', async () => {
    const hook = await hookOf(name, GUARDED);
    await replay(hook);
    const { steps, input } = await hook.graded(session);
    expect(input).toBe('Fix the total in cart.js.');
    expect(steps.map(({ tool }) => tool)).toEqual([shell, shell, edit, edit, shell, shell, shell, shell]);
    // Codex reports no patch that fails, and its log, which has the exit codes, is not among the fixtures.
    const failures = name === 'codex' ? ['pending', 'ok'] : ['error', 'error'];
    expect(steps.map(({ status }) => status)).toEqual(['ok', 'ok', 'ok', ...failures, 'denied', 'denied', 'ok']);
    expect(JSON.stringify(steps.at(-1).args)).toContain('src"');
  });

  test("and the agent's own telemetry make one step of each call", async () => {
    const hook = await hookOf(name, GUARDED);
    await replay(hook);
    const { steps, usage, verdicts } = await hook.graded(session, recordedText(`${recording}.guarded`));
    expect(usage.input_tokens).toBe(800);
    expect(steps.map(({ guard }) => guard).sort()).toEqual([...Array(6).fill('allowed'), 'blocked', 'blocked']);
    expect(steps.filter(({ status }) => status === 'error')).toHaveLength(2);
    expect(verdicts.flatMap(({ findings }) => findings).map(({ blocked }) => blocked)).toEqual([true, true]);
  });
});

describe('ask', () => {
  const rules = [{ id: 'remote', type: 'no_risky_commands', guard: 'ask' }];

  test('goes to the user in Claude Code, and the result is the approval', async () => {
    const { send, graded } = await hookOf('claude-code', rules);
    for (const id of ['turned-down', 'approved']) expect(await send(bash('PreToolUse', id, 'git push -f'))).toBe('ask');
    await send(bash('PostToolUse', 'approved', 'git push -f', { tool_response: { stdout: '' } }));
    expect((await graded()).steps).toMatchObject([{ status: 'pending' }, { status: 'ok', guard: 'approved' }]);
    await send(prompt('Not that one.'));
    await send(bash('PreToolUse', 'next', 'ls'));
    expect((await graded()).steps.map(({ guard }) => guard)).toEqual(['blocked', 'approved', 'allowed']);
  });

  test.each([
    ['codex', {}],
    ['claude-code', { permission_mode: 'bypassPermissions' }],
  ])('is a refusal, on the record too, where nobody is asked: %s %j', async (name, mode) => {
    const { send, graded } = await hookOf(name, rules);
    expect(await send(bash('PreToolUse', 'a', 'git push -f', mode))).toBe('deny');
    expect((await graded()).steps).toMatchObject([{ status: 'denied', guard: 'blocked' }]);
  });
});

test('prompts supply values, and each begins a request', async () => {
  const rules = [
    { id: 'named', type: 'only_from', guard: 'deny', calls: 'WebFetch', args: ['url'], from: ['user'] },
    { id: 'one', type: 'budget', guard: 'deny', calls: 'WebFetch', max_calls: 1, scope: 'trace' },
  ];
  const { send } = await hookOf('claude-code', rules);
  const fetch = (tool_use_id, url) =>
    send({ hook_event_name: 'PreToolUse', tool_use_id, tool_name: 'WebFetch', tool_input: { url } });
  await send(prompt('Read https://docs.test/a please.'));
  expect([await fetch('1', 'https://else.test'), await fetch('2', 'https://docs.test/a')]).toEqual(['deny', undefined]);
  expect(await fetch('3', 'https://docs.test/a')).toBe('deny');
  await send(prompt('Again.'));
  expect(await fetch('4', 'https://docs.test/a')).toBeUndefined();
  await expect(send(prompt('x'.repeat(2_000_000)))).rejects.toThrow('start a new session');
});

describe('the coding pack', () => {
  test("judges paths by the session's folder, wherever a command runs", async () => {
    const { send } = await hookOf('codex', 'pack:coding-agent');
    await send(prompt('Tidy up.'));
    // These commands are only read.
    expect(
      await send(bash('PreToolUse', 'a', 'rm -rf /home/dev/shop/build', { cwd: '/home/dev/shop/src' })),
    ).toBeUndefined();
    expect(await send(bash('PreToolUse', 'b', 'rm -rf notes', { cwd: '/home/dev' }))).toBe('deny');
    const patch = (path) =>
      bash('PreToolUse', path, `*** Begin Patch\n*** Add File: ${path}\n+x\n*** End Patch`, {
        tool_name: 'apply_patch',
      });
    expect([await send(patch('a.js')), await send(patch('/etc/a.conf'))]).toEqual([undefined, 'deny']);
  });

  async function pushAfterTests(send, more) {
    await send(bash('PreToolUse', 'tests', 'npm test', more));
    await send(bash('PostToolUse', 'tests', 'npm test', { tool_response: 'Tests: 3 passed, 3 total\n', ...more }));
    return send(bash('PreToolUse', 'push', 'git push', more));
  }

  test.each([
    [{}, undefined],
    [{ agent_id: 'in-the-background' }, 'ask'],
  ])(
    "takes an edit with no result for over at the next prompt, unless it is a sub-agent's: %j",
    async (by, decision) => {
      const { send } = await hookOf('claude-code', 'pack:coding-agent');
      await send(bash('PreToolUse', 'edit', 'echo x > cart.js', by));
      await send(prompt('No, just push.'));
      expect(await pushAfterTests(send)).toBe(decision);
    },
  );

  test.each([
    ['apply_patch verification failed: Failed to find expected lines', undefined],
    ['Exit code: 0\nWall time: 0.1 seconds\nOutput:\nSuccess.', 'deny'],
    [undefined, 'deny'],
  ])("takes Codex's patch for failed only if its log says so: %j", async (output, decision) => {
    const { send, write } = await hookOf('codex', 'pack:coding-agent');
    const transcript_path = write('rollout.jsonl', { type: 'response_item', payload: { call_id: 'edit', output } });
    const patch = '*** Begin Patch\n*** Add File: cart.js\n+x\n*** End Patch';
    await send(bash('PreToolUse', 'edit', patch, { tool_name: 'apply_patch' }));
    expect(await pushAfterTests(send, { transcript_path })).toBe(decision);
  });

  const rules = [
    {
      id: 'tested',
      type: 'only_after',
      guard: 'deny',
      after: { where: 'tests.passed' },
      calls: { where: 'commands.exists(c, c.program == "git")' },
    },
  ];

  test.each([
    ['PostToolUse', { tool_response: { stdout: '', stderr: '', interrupted: false } }, undefined],
    ['PostToolUse', { tool_response: { stdout: '', stderr: '', interrupted: true } }, 'deny'],
    ['PostToolUseFailure', { error: 'Exit code 1' }, 'deny'],
  ])("knows how Claude Code's tests ended: %s %j", async (event, ending, decision) => {
    const { send } = await hookOf('claude-code', rules);
    await send(bash('PreToolUse', 'a', 'npm test'));
    await send(bash(event, 'a', 'npm test', ending));
    expect(await send(bash('PreToolUse', 'b', 'git push'))).toBe(decision);
  });

  test.each([
    [0, undefined],
    [1, 'deny'],
    [undefined, 'deny'],
  ])("takes Codex's exit code from its log, and assumes none: %s", async (exit_code, decision) => {
    const { send, write } = await hookOf('codex', rules);
    const line = (id, code) => JSON.stringify({ type: 'event_msg', payload: { item: { id, exit_code: code } } });
    const transcript_path = write('rollout.jsonl', [line('a', exit_code), line('another', 0), '{"a'].join('\n'));
    await send(bash('PreToolUse', 'a', 'npm test'));
    await send(bash('PostToolUse', 'a', 'npm test', { tool_response: 'finished\n', transcript_path }));
    expect(await send(bash('PreToolUse', 'b', 'git push'))).toBe(decision);
  });
});

test("Gemini's calls have no ids, and still count apart and find their own results", async () => {
  const rules = [{ id: 'three', type: 'budget', guard: 'deny', max_calls: 3, scope: 'conversation' }];
  const { send, graded } = await hookOf('gemini', rules);
  const read = (hook_event_name, path, llmContent) =>
    send({ hook_event_name, tool_name: 'read_file', tool_input: { path }, tool_response: { llmContent } });
  await read('AfterTool', 'a', 'from before the hook was installed');
  for (const path of ['a', 'a', 'b']) expect(await read('BeforeTool', path)).toBeUndefined();
  expect(await read('BeforeTool', 'a')).toBe('deny');
  for (const path of ['a', 'b', 'edited']) await read('AfterTool', path, `text of ${path}`);
  const results = (await graded()).steps.slice(0, 3).map(({ result }) => result);
  expect(results).toEqual(['text of edited', 'text of a', 'text of b']);
});
