import { symlinkSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { expect, test, vi } from 'vitest';
import { ProgressBar } from '../../../../src/cli/progress.js';
import { underPlainRoot } from '../../../support/assembly.js';
import { cli, launch } from '../../../support/cli.js';
import { command } from '../../../support/command.js';
import { scratch } from '../../../support/scratch.js';
import { call, request, trace } from '../../../support/spans.js';
import { conversations, jsonLines, tauRow } from '../../ingest/importers/support.js';

const recorded = (steps, options) => jsonLines([request(trace(steps, options).spans)]);
const forbid = (calls, set) => ({ name: 'shop', rules: [{ id: 'no', type: 'forbidden_tools', calls }], ...set });
const broken = { rules: [{ id: 'x', type: 'custom', module: './broken.mjs' }] };
const large = { tools: 'refund', where: 'args.amount > 100' };

test.each([
  ['a pass', forbid('drop'), [], 0],
  ['a failure', forbid('refund'), [], 1],
  ['a failure in shadow', forbid('refund', { mode: 'shadow' }), [], 0],
  ['an inconclusive verdict', forbid(large), [], 0],
  ['an inconclusive verdict that is to fail', forbid(large), ['--fail-on', 'inconclusive'], 1],
  ['a failure, with `--fail-on inconclusive`', forbid('refund'), ['--fail-on', 'inconclusive'], 1],
  ['`--fail-on` given twice', forbid(large), ['--fail-on', 'inconclusive', '--fail-on', 'fail'], 1],
  ['a failure that is just severe enough', forbid('refund'), ['--min-severity', 'warning'], 1],
  ['a failure that is too mild', forbid('refund'), ['--min-severity', 'critical'], 0],
  ['a mild rule that breaks', broken, ['--min-severity', 'critical'], 0],
  ['a rule that breaks', broken, [], 2],
])('the exit code of %s', async (_name, rules, flags, expected) => {
  const { write } = scratch();
  write('broken.mjs', "export default { type: 'broken', kind: 'invariant', check() { throw new Error('oops'); } };");
  const args = ['grade', '--rules', write('rules.json', rules), '--format', 'json', ...flags];
  const { code, stdout } = await command(args, { input: recorded([call('refund', null)]) });
  expect([code, JSON.parse(stdout).summary.trajectories]).toEqual([expected, 1]);
});

test.each([
  [[], 0],
  [['--fail-on', 'inconclusive'], 1],
])('with no run and the flags %j, the exit code is %d, and JUnit agrees', async (flags, expected) => {
  const input = jsonLines([request(underPlainRoot([]))]);
  const { code, stdout, stderr } = await command(['grade', '--format', 'junit', ...flags], { input });
  expect([code, stdout.includes('<failure')]).toEqual([expected, expected === 1]);
  expect(stderr).toContain('there was no agent run to grade');
});

test('a damaged line is named, the rest is graded, and the exit code is 2', async () => {
  const { path, write } = scratch();
  write('runs.jsonl', `${recorded(['refund'])}{"resourceSpans":[\n${recorded(['lookup'])}`);
  const args = ['grade', 'runs.jsonl', '-r', write('rules.json', forbid('refund')), '-f', 'json'];
  const { code, stdout, stderr } = await command(args, { cwd: path });
  expect([code, stderr]).toEqual([2, 'error: runs.jsonl:2: the JSON is cut short or damaged\n']);
  expect(JSON.parse(stdout).summary).toMatchObject({ rules: [{ pass: 1, fail: 1 }], problems: [expect.any(String)] });
});

test('a misspelt tool name draws a warning', async () => {
  const rules = scratch().write('rules.json', forbid('refnud'));
  const { stderr } = await command(['grade', '-r', rules], { input: recorded(['refund']) });
  expect(stderr).toBe('warning: shop/no: the tool "refnud" was never seen; did you mean "refund"?\n');
});

test('cases that no run reached are listed', async () => {
  const cases = scratch().write('cases.json', [
    { id: 'help', input: 'Help me', expected_tools: ['lookup'] },
    { id: 'unused', expected_tools: ['refund'] },
  ]);
  const { stdout } = await command(['grade', '--cases', cases, '-f', 'json'], { input: recorded(['lookup']) });
  expect(JSON.parse(stdout).summary).toMatchObject({ unreached_cases: ['unused'], pass_hat_k: { 1: 1 } });
});

test('pass^k of tau-bench results', async () => {
  const rows = [tauRow(0, 0, 1), tauRow(1, 0, 1), tauRow(0, 1, 1), tauRow(1, 1, 0)];
  expect((await command(['show'], { input: JSON.stringify(rows) })).stdout).toContain('pass^1 0.750   pass^2 0.500\n');
});

test('a folder is searched once, and its other files are skipped', async () => {
  const { path, write } = scratch();
  const [first, second, third] = conversations(3).map((each) => JSON.stringify(each));
  write('runs/a.json', first);
  write('runs/old/b', gzipSync(second));
  write('runs/.hidden/c.json', third);
  write('runs/README.md', '# Runs\n[docs](x)\n');
  symlinkSync('..', `${path}/runs/old/up`);
  const { code, stdout, stderr } = await cli(['show', 'runs', '-f', 'json'], { cwd: path });
  expect([code, stderr]).toEqual([0, 'note: passed over runs/README.md: no traces\n']);
  expect(JSON.parse(stdout).trajectories.map(({ id }) => id)).toEqual(['c0', 'c1']);
});

test("show masks, also by a config's own patterns, unless asked to reveal", async () => {
  const { write } = scratch();
  write('rules.json', { rules: [{ id: 'keys', type: 'no_secrets', patterns: ['acme-[0-9]{6}'] }] });
  const config = write('config.json', { rules: ['rules.json'], assembly: { conversation_keys: ['ticket'] } });
  const input = recorded([call('post', { ssn: '219-09-9999', key: 'acme-123456' })], { attributes: { ticket: 'T-1' } });
  const [masked, revealed] = await Promise.all(
    [[], ['--reveal']].map((flags) => command(['show', '-c', config, ...flags], { input })),
  );
  expect(masked.stdout).toMatch(/^T-1 /);
  expect(masked.stdout).not.toMatch(/219-09-9999|acme-123456/);
  expect(revealed.stdout).toContain('ssn="219-09-9999" key="acme-123456"');
});

test('a reader that leaves early causes no complaint, and does not change the exit code', async () => {
  const input = jsonLines(conversations(200)) + recorded(['drop'], { startMs: 500_000 });
  const { child, said, exited } = launch(['grade', '-f', 'json', '-r', scratch().write('r.json', forbid('drop'))], {
    input,
  });
  child.stdout.destroy();
  expect([await exited, said.stderr]).toEqual([1, '']);
});

test.each([
  [['grade', 'missing.jsonl'], /^missing\.jsonl: no such file or directory\n$/],
  [['grade', '--format', 'xml'], /Allowed choices are pretty, json, junit, markdown/],
  [['grde'], /Did you mean grade\?/],
  [['grade'], /\(standard input\): no traces found/],
])('%j exits with 2 and no stack', async (args, message) => {
  const { code, stdout, stderr } = await cli(args);
  expect([code, stdout]).toEqual([2, '']);
  expect(stderr).toMatch(message);
  expect(stderr).not.toMatch(/^\s+at /m);
});

test("every command's help has an example", async () => {
  const commands = (await command(['--help'])).stdout.split('Commands:')[1].match(/(?<=^ {2})(?!help)[a-z]+/gm);
  expect(commands).toContain('grade');
  for (const name of commands) {
    const { code, stdout } = await command([name, '--help']);
    expect([code, stdout]).toEqual([0, expect.stringMatching(new RegExp(`\\$ .*trailcheck ${name}`))]);
  }
});

test.each([
  [true, ['\r\x1b[2KReading  ████████████░░░░░░░░░░░░ 50%  3 MB', '\r\x1b[2K']],
  [false, []],
])('progress is drawn after a wait, where a terminal is %s', (isTTY, expected) => {
  vi.stubEnv('TERM', 'xterm');
  const written = [];
  let nowMs = 0;
  const bar = new ProgressBar({ isTTY, columns: 80, write: (text) => written.push(text) }, () => nowMs);
  for (nowMs of [10, 1000, 1010]) bar.update({ stage: 'reading', share: 0.5, bytesRead: 3e6 });
  bar.clear();
  expect(written).toEqual(expected);
});
