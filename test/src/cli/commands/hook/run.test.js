// An agent runs the call on any end but exit code 2 with text on stderr, so these start the real command.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { cli, cliPath } from '../../../../support/cli.js';
import { listen } from '../../../../support/loopback.js';
import { scratch } from '../../../../support/scratch.js';
import { startTestService } from '../../../../support/service.js';

const RULES = {
  rules: [
    { id: 'risky', type: 'no_risky_commands', guard: 'deny', kinds: ['discard_work'] },
    { id: 'remote', type: 'no_risky_commands', guard: 'ask', kinds: ['rewrite_remote'] },
  ],
};
const NO_OPINION = { code: 0, stdout: '', stderr: '' };
const refusal = (cause) => ({ code: 2, stdout: '', stderr: expect.stringMatching(cause) });

const event = (command, more) =>
  JSON.stringify({
    session_id: 's',
    cwd: '/workspace',
    hook_event_name: 'PreToolUse',
    tool_name: 'Bash',
    tool_use_id: command,
    tool_input: { command },
    ...more,
  });

function hookWith(flags, env) {
  const options = { env: { ...process.env, XDG_STATE_HOME: scratch().path, ...env } };
  return (input) => cli(['hook', '--agent', 'claude-code', ...flags], { ...options, input });
}

const withRules = (rules, ...flags) => hookWith(['--rules', scratch().write('rules.json', rules), ...flags]);

async function expectAnswers(hook) {
  expect(await hook(event('git status'))).toEqual(NO_OPINION);
  expect(await hook(event('git status', { hook_event_name: 'PostToolUse', tool_response: {} }))).toEqual(NO_OPINION);
  expect(await hook(event('git reset --hard'))).toEqual(refusal(/^trailcheck: .*"risky"/s));
  const { code, stdout } = await hook(event('git push -f'));
  expect([code, JSON.parse(stdout).hookSpecificOutput]).toEqual([
    0,
    {
      hookEventName: 'PreToolUse',
      permissionDecision: 'ask',
      permissionDecisionReason: expect.stringMatching(/remote/),
    },
  ]);
}

test('with --rules it refuses, asks, or says nothing', () => expectAnswers(withRules(RULES)));

test('so it does with --url, and takes the token from the environment', async () => {
  const service = await startTestService({
    rules: RULES,
    auth: { ingest_token: 'the-ingest-token-1', read_token: 'the-read-token-123' },
  });
  onTestFinished(() => service.stop());
  await expectAnswers(hookWith(['--url', service.url], { TRAILCHECK_INGEST_TOKEN: 'the-ingest-token-1' }));
  expect(await hookWith(['--url', service.url])(event('ls'))).toEqual(refusal(/needs its ingest token/));
});

test('processes at once stay within a limit of their session, and a quota of all sessions', async () => {
  const hook = withRules({
    rules: [
      { id: 'each', type: 'budget', guard: 'deny', max_calls: 2, scope: 'conversation' },
      { id: 'all', type: 'quota', guard: 'deny', calls: 'Bash', max: 3, window: '1h' },
    ],
  });
  const sessions = ['a', 'a', 'a', 'b', 'b', 'b'];
  const replies = await Promise.all(sessions.map((session_id, at) => hook(event(`ls ${at}`, { session_id }))));
  expect(['aab', 'abb']).toContain(sessions.filter((_, at) => replies[at].code === 0).join(''));
});

describe('every failure is a refusal that names its cause', () => {
  test.each([
    ['', /standard input is empty/],
    ['{"tool_input": "sk-secret', /^(?!.*sk-secret).*is not JSON/],
    ['[]', /not a JSON object/],
    [event('ls', { session_id: 7 }), /"session_id"/],
    [event('ls', { tool_name: undefined }), /"tool_name"/],
    [event('ls', { tool_input: undefined }), /"tool_input"/],
    [event('ls', { hook_event_name: 'BeforeTool' }), /check --agent/],
    [event('ls', { hook_event_name: 'constructor' }), /check --agent/],
    [event('ls', { hook_event_name: 'UserPromptSubmit' }), /prompt was not sent.*"prompt"/],
  ])('bad input %#', async (input, cause) => expect(await withRules(RULES)(input)).toEqual(refusal(cause)));

  test.each([
    [[], /either --url or --rules/],
    [['--url', 'localhost'], /the guard's url/],
    [['--rule', 'rules.yaml'], /unknown option/],
    [['--rules', 'missing.yaml'], /missing.yaml/],
    [['--rules', 'pack:coding-agent', '--timeout', 'soon'], /--timeout/],
    [['--rules', 'pack:coding-agent', '--store', 'package.json'], /cannot use the store/],
  ])('bad flags %j', async (flags, cause) => expect(await hookWith(flags)(event('ls'))).toEqual(refusal(cause)));

  test('a mistake in the rules', async () => {
    const hook = withRules({ rules: [{ id: 'r', type: 'forbiden_tools' }] });
    expect(await hook(event('ls'))).toEqual(refusal(/rules.json:1:.*forbidden_tools/));
  });

  test.each([
    ['for (;;);', /no answer within 4 s/],
    ['console.log("{}"); process.exit(0);', /a rule ended the check/],
  ])('a rule that does this: %s', async (body, cause) => {
    const module = scratch().write(
      'rule.mjs',
      `export default { kind: 'invariant', scope: 'trace', check() { ${body} } };`,
    );
    const timeout = body.startsWith('for') ? '4' : '50';
    const hook = withRules({ rules: [{ id: 'r', type: 'custom', guard: 'deny', module }] }, '--timeout', timeout);
    expect(await hook(event('ls'))).toEqual(refusal(cause));
  });

  test('a service that hangs up, also on a result', async () => {
    const { url } = await listen((request) => request.destroy());
    const hook = hookWith(['--url', url]);
    expect(await hook(event('ls'))).toEqual(refusal(/was not run.*cannot be reached/));
    expect(await hook(event('ls', { hook_event_name: 'PostToolUse' }))).toEqual(refusal(/has run, so do not repeat/));
  });

  test('input that never ends', async () => {
    const child = spawn(process.execPath, [cliPath, 'hook', '--agent', 'codex', '-r', 'x', '--timeout', '0.1']);
    expect(await once(child, 'exit')).toEqual([2, null]);
  });

  test('but not a Stop event, which a refusal would turn into an endless loop', async () => {
    expect(await withRules(RULES)(event('', { hook_event_name: 'Stop' }))).toEqual(NO_OPINION);
  });
});

describe('--print-config', () => {
  async function printed(agent, flags, cwd) {
    const { code, stdout, stderr } = await cli(['hook', '--agent', agent, '--print-config', ...flags], { cwd });
    expect(code, stderr).toBe(0);
    return { ...JSON.parse(stdout), stderr };
  }

  test('gives a command that works from any folder, whatever its paths hold, and refuses without Node', async () => {
    const { path, write } = scratch();
    const name = `it's a "$HOME" & \`id\`.json`;
    write(name, RULES);
    const { hooks } = await printed('codex', ['--rules', name, '--store', 'my store'], path);
    const { command } = hooks.PreToolUse[0].hooks[0];
    expect(command).toContain(`'${join(path, 'my store')}'`);
    const run = (text, input) => {
      const { status, stdout, stderr } = spawnSync('sh', ['-c', text], { input, encoding: 'utf8' });
      return { code: status, stdout, stderr };
    };
    expect(run(command, event('git status'))).toEqual(NO_OPINION);
    expect(run(command, event('git reset --hard'))).toEqual(refusal(/^(?!.*could not run).*"risky"/s));
    expect(run(command.replace(process.execPath, join(path, 'node')), event('ls'))).toEqual(refusal(/could not run/));
  });

  test('its command also refuses when a rule is stuck where its thread cannot be stopped', async () => {
    const { path, write } = scratch();
    spawnSync('mkfifo', [join(path, 'pipe')]);
    const rule = `{ kind: 'invariant', check: () => process.getBuiltinModule('node:fs').readFileSync('pipe') }`;
    write('rule.mjs', `export default ${rule};`);
    write('rules.json', { rules: [{ id: 'r', type: 'custom', guard: 'deny', module: './rule.mjs' }] });
    const { hooks } = await printed('codex', ['--rules', 'rules.json', '--store', 'store', '--timeout', '4'], path);
    const options = { input: event('ls'), encoding: 'utf8', cwd: path };
    const { status, stderr } = spawnSync('sh', ['-c', hooks.PreToolUse[0].hooks[0].command], options);
    expect([status, stderr]).toEqual([2, expect.stringContaining('no answer within 4 s')]);
  });

  test.each([
    ['claude-code', 'UserPromptSubmit,PreToolUse,PostToolUse,PostToolUseFailure', 50, '.claude/settings.json'],
    ['gemini', 'BeforeAgent,BeforeTool,AfterTool', 50_000, '.gemini/settings.json'],
  ])("has %s's events, with a time limit that is longer than the hook's own", async (agent, events, timeout, file) => {
    const { hooks, stderr } = await printed(agent, ['--url', 'http://127.0.0.1:4318']);
    expect([Object.keys(hooks).join(), Object.values(hooks)[0][0].hooks[0].timeout]).toEqual([events, timeout]);
    expect(stderr).toContain(file);
  });

  test('warns of rules that stop nothing', async () => {
    const rules = scratch().write('rules.json', { rules: [{ id: 'r', type: 'no_risky_commands' }] });
    expect((await printed('codex', ['--rules', rules])).stderr).toContain('allows every call');
  });
});
