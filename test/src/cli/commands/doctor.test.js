import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { cli } from '../../../support/cli.js';
import { claudeLog, codexLog } from '../../../support/coding-agents.js';
import { command } from '../../../support/command.js';
import { scratch } from '../../../support/scratch.js';
import { startTestService } from '../../../support/service.js';
import { call, request, trace, turn } from '../../../support/spans.js';
import { jsonLines } from '../../ingest/importers/support.js';

const RULES = {
  name: 'shop',
  rules: [
    { id: 'small', type: 'forbidden_tools', calls: { tools: 'refund', where: 'args.amount > 100' } },
    { id: 'asked', type: 'only_after', calls: 'refnud', after: 'lookup' },
  ],
};

const stray = { ...trace(['lookup']).spans[0], parentSpanId: undefined, droppedAttributesCount: 3 };
const POOR = [
  request(trace([call('refund', null), call('lookup', '{"cut":')], { output: null }).spans),
  request([stray]),
];

const failing = (checks) => checks.filter(({ ok }) => !ok);

test('each coding agent gets the advice for its own fault', async () => {
  const input = jsonLines([
    claudeLog('tool_result', 0, { tool_name: 'Bash', 'session.id': 's2' }),
    codexLog('tool_result', 0, { tool_name: 'shell', output: 'a', output_truncated: true }),
  ]);
  const { stdout } = await command(['doctor', '-f', 'json'], { input });
  expect(JSON.parse(stdout).telemetry.find(({ id }) => id === 'results').fixes).toEqual([
    expect.stringMatching(/^Claude Code: .*OTEL_LOG_TOOL_CONTENT=1/),
    expect.stringMatching(/^Codex: .*first 2 KB/),
  ]);
});

test('telemetry that has everything passes every check', async () => {
  const rules = scratch().write('rules.json', { rules: RULES.rules.slice(0, 1) });
  const input = jsonLines([request(trace([call('refund', { amount: 5 })], { conversation: 'c' }).spans)]);
  const { code, stdout } = await command(['doctor', '--strict', '-r', rules], { input });
  expect([code, stdout]).toEqual([0, expect.stringContaining('This telemetry supports these rules.')]);
});

test('model traffic with no steps does not support the rules, and `grade` warns of it', async () => {
  const rules = scratch().write('rules.json', { rules: RULES.rules.slice(0, 1) });
  const input = jsonLines([request(trace([turn([])], { conversation: 'c' }).spans)]);
  const { code, stdout } = await command(['doctor', '--strict', '-r', rules], { input });
  expect([code, stdout]).toEqual([1, expect.stringMatching(/! steps +found in 0 of 1 run.*does not fully support/s)]);
  expect((await command(['grade', '-r', rules], { input })).stderr).toContain('warning: 1 run had no step');
});

test("one service's steps do not hide that another has none", async () => {
  const input = jsonLines([
    request(trace(['get']).spans),
    request(trace([turn([])]).spans, { 'service.name': 'desk' }),
  ]);
  const { stdout } = await command(['doctor'], { input });
  expect(stdout).toMatch(/! steps +found in 1 of 2 runs, so rules on calls have nothing to judge in desk/);
});

test('a fix for several faults is printed once', async () => {
  const { stdout } = await command(['doctor'], { input: jsonLines(POOR) });
  expect(stdout.match(/SPAN_ONLY/g)).toHaveLength(1);
  expect(stdout).toMatch(/answers .*\n +fix: as for arguments\n/);
});

test('each fault is named with its fix, on files and on a service alike', async () => {
  const rules = scratch().write('rules.json', RULES);
  const { code, stdout } = await cli(['doctor', '--strict', '-f', 'json', '-r', rules], { input: jsonLines(POOR) });
  const diagnosis = JSON.parse(stdout);
  expect(code).toBe(1);
  expect(failing(diagnosis.telemetry).map(({ id, message }) => `${id}: ${message}`)).toEqual([
    'arguments: readable in 1 of 3 steps; 1 not captured; 1 truncated',
    'user_messages: captured in 1 of 2 runs',
    'answers: captured in 0 of 2 runs',
    'conversation_ids: captured in 0 of 2 runs',
    'trace_context: 1 of 2 runs fell apart into single-span traces',
    'attributes: 1 of 2 runs dropped attributes',
  ]);
  expect(failing(diagnosis.telemetry).map(({ fixes }) => fixes.length)).toEqual([2, 1, 1, 1, 1, 1]);
  expect(failing(diagnosis.rules).map(({ message }) => message)).toEqual([
    expect.stringMatching(/^decided 1 of 2 verdicts; not_captured/),
    'never applied',
    'shop/asked: the tool "refnud" was never seen; did you mean "refund"?',
  ]);

  const service = await startTestService({ rules: RULES });
  try {
    for (const each of POOR) await service.send(each);
    const live = async () => JSON.parse((await command(['doctor', service.url, '-f', 'json', '-r', rules])).stdout);
    await expect.poll(live, { timeout: 30_000 }).toEqual(diagnosis);
  } finally {
    await service.stop();
  }
});

test('a value that the API shortened is no fault, and may hold the key that a rule reads', async () => {
  const ruleSet = {
    name: 'shop',
    rules: [{ id: 'no-denials', type: 'forbidden_tools', calls: { tools: 'query', where: 'result.denied' } }],
  };
  const rules = scratch().write('rules.json', ruleSet);
  const result = { text: 'word '.repeat(1_000_000), denied: false };
  const large = request(trace([call('query', {}, { result })], { conversation: 'large' }).spans);
  const fromFile = await command(['doctor', '-f', 'json', '-r', rules], { input: jsonLines([large]) });
  const service = await startTestService({ rules: ruleSet });
  try {
    await service.send(large);
    expect((await service.reaches('large', 'no-denials', 'pass')).shortened).toHaveProperty(['steps[0].result']);
    expect((await command(['doctor', service.url, '-f', 'json', '-r', rules])).stdout).toBe(fromFile.stdout);
  } finally {
    await service.stop();
  }
});

test('the read token comes from the environment', async () => {
  const [ingest, read] = ['ingest', 'read'].map((role) => role.padEnd(32, '0'));
  const service = await startTestService({ rules: RULES, auth: { ingest_token: ingest, read_token: read } });
  try {
    const run = (token) => command(['doctor', service.url], { env: { ...process.env, TRAILCHECK_READ_TOKEN: token } });
    expect(await run('')).toMatchObject({ code: 2, stderr: expect.stringContaining('set TRAILCHECK_READ_TOKEN') });
    expect(await run(read)).toMatchObject({ code: 0, stdout: expect.stringMatching(/^0 runs/) });
  } finally {
    await service.stop();
  }
});

test('with the built-in set, it says how to get schemas, and leaves out the suggested rules', async () => {
  const input = jsonLines([request(trace(['get'], { conversation: 'c' }).spans)]);
  const { rules } = JSON.parse((await command(['doctor', '-f', 'json'], { input })).stdout);
  expect(rules).toHaveLength(4);
  expect(failing(rules)).toMatchObject([
    { id: 'default/valid-arguments', fixes: [expect.stringContaining('`schema`')] },
  ]);
});

test.each([
  ['google-adk-defaults', 'arguments', /CAPTURE_MESSAGE_CONTENT=SPAN_ONLY/],
  ['agent-framework-defaults', 'arguments', /: Set ENABLE_SENSITIVE_DATA=true/],
  ['agent-framework-defaults', 'conversation_ids', /a span with session\.id/],
  ['openai-agents-logfire', 'arguments', /ScrubbingOptions/],
])('a recording of %s gets the setting for its %s', async (setup, check, fix) => {
  const file = new URL(`../../../fixtures/captures/python/recordings/${setup}/violation.jsonl.gz`, import.meta.url);
  const { stdout } = await command(['doctor', '-f', 'json', fileURLToPath(file)]);
  expect(JSON.parse(stdout).telemetry.find(({ id }) => id === check).fixes).toEqual([expect.stringMatching(fix)]);
});

test('names MLflow as a cause of lost steps, where it is the tracer', async () => {
  const file = new URL(
    '../../../fixtures/captures/python/recordings/smolagents-mlflow/failed.jsonl.gz',
    import.meta.url,
  );
  const { stdout } = await command(['doctor', '-f', 'json', fileURLToPath(file)]);
  const { fixes } = JSON.parse(stdout).telemetry.find(({ id }) => id === 'missing_steps');
  expect(fixes).toContainEqual(expect.stringMatching(/^MLflow: .*after a tool throws/));
});
