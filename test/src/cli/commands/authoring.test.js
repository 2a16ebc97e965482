import { existsSync, readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { cli } from '../../../support/cli.js';
import { command } from '../../../support/command.js';
import { scratch } from '../../../support/scratch.js';
import { call, request, trace } from '../../../support/spans.js';
import { jsonLines } from '../../ingest/importers/support.js';

const recorded = (runs) => jsonLines(runs.map((steps) => request(trace(steps).spans)));

describe('validate', () => {
  test('tells rule sets, cases and configs apart by their content', async () => {
    const { path, write } = scratch();
    write('a', 'rules:\n  - { id: pii, type: no_pii }\n');
    write('b', '{"id":"one","expected_tools":["x"]}\n{"input":"Hello","expected_tools":["y"]}\n');
    write('c', 'rules: [a]\n');
    write('d', '- id: two\n  rules: [{ id: pii, type: no_pii }]\n');
    expect(await command(['validate', 'a', 'b', 'c', 'd'], { cwd: path })).toEqual({
      code: 0,
      stdout: '✓ a  rule set with 1 rule\n✓ c  config with 1 rule and 0 exporters\n✓ b, d  3 cases\n',
      stderr: '',
    });
  });

  test('warns of an exception that has ended, and still succeeds', async () => {
    const except = ['2020-01-31', '2999-01-01'].map((until) => ({ where: true, reason: `Until ${until}`, until }));
    const file = scratch().write('pay.json', { rules: [{ id: 'pii', type: 'no_pii', except }] });
    expect(await command(['validate', file])).toMatchObject({
      code: 0,
      stderr:
        'warning: pay/pii: the exception "Until 2020-01-31" ended at 2020-01-31T00:00:00.000Z, and covers no new step\n',
    });
  });

  test("says how to fix a newcomer's mistakes", async () => {
    const { path, write } = scratch();
    write('a', '- { id: pii, type: no_pii }\n');
    write('b', 'rules: [x.yaml]\nport: 4000\n');
    const conditions = ['output = "a"', 'true and false', 'true OR false'];
    write('c', { rules: conditions.map((that, i) => ({ id: `r${i}`, type: 'assert', that })) });
    const { stderr } = await command(['validate', 'a', 'b', 'c'], { cwd: path });
    expect(stderr.trim().split('\n')).toEqual(
      ['under the key `rules:`', '"port"; expected one of', 'mean "=="?', 'mean "&&"?', 'mean "||"?'].map((advice) =>
        expect.stringContaining(advice),
      ),
    );
  });

  test('reports the mistakes of every file, and of the files that a config names', async () => {
    const { path, write } = scratch();
    write('rules.yaml', 'rules:\n  - id: loop\n    type: no_loop\n');
    write('uses.yaml', 'rules: [rules.yaml]\n');
    write('config.yaml', 'storage:\n  retension: 7d\n');
    const { code, stdout, stderr } = await command(['validate', 'uses.yaml', 'config.yaml'], { cwd: path });
    expect([code, stdout]).toEqual([2, '']);
    expect(stderr).toMatch(/rules\.yaml:3:11 .*"no_loops"\?\nconfig\.yaml:2:3 .*"retention"\?\n$/);
  });
});

describe('init', () => {
  test('writes files that validate, and never overwrites', async () => {
    const { path, write } = scratch();
    expect((await cli(['init'], { cwd: path })).code).toBe(0);
    expect((await command(['validate', 'trailcheck.yaml'], { cwd: path })).stdout).toContain('config with 5 rules');
    expect(parse(readFileSync(`${path}/rules/starter.yaml`, 'utf8'))).toMatchObject({
      mode: 'active',
      rules: [{}, { allow_whole: 'iban' }, { type: 'no_hijack' }, { on_no_schema: 'not_applicable' }, {}],
    });

    const mine = write('other/rules/starter.yaml', 'mine');
    const { code, stderr } = await command(['init', '--dir', 'other'], { cwd: path });
    expect([code, stderr]).toEqual([2, expect.stringContaining('already exists')]);
    expect([readFileSync(mine, 'utf8'), existsSync(`${path}/other/trailcheck.yaml`)]).toEqual(['mine', false]);
  });

  test('drafts a catalogue and rules, with figures that grade confirms', async () => {
    const { path, write } = scratch();
    const careful = (order) => [call('get_order', { order }), call('issueRefund', { order, amount: 5 })];
    write('runs.jsonl', recorded([careful(1), careful(2), careful(3).slice(1), ['ponder']]));
    await command(['init', 'runs.jsonl'], { cwd: path });
    const text = readFileSync(`${path}/rules/starter.yaml`, 'utf8');
    const { tools, rules } = parse(text);
    expect(tools).toEqual({ get_order: { effect: 'read' }, issueRefund: { effect: 'destructive' }, ponder: {} });
    expect(rules.at(-1)).toMatchObject({
      type: 'only_after',
      calls: 'issueRefund',
      after: 'get_order',
      same: ['order'],
    });
    expect(text).toContain('# It held in 2 of 3 runs, failed in 1.\n  - id: look-before-issuerefund\n');
    const { stdout } = await command(['grade', 'runs.jsonl', '-c', 'trailcheck.yaml', '-f', 'json'], { cwd: path });
    expect(JSON.parse(stdout).summary.rules.at(-1)).toMatchObject({ pass: 2, fail: 1, not_applicable: 1 });
  });

  test('names from traces are written literally, or are left out', async () => {
    const { path } = scratch();
    const kept = ['# no', 'a: [b', 'null', '12'];
    const leftOut = ['*', ['$', '{env:HOME}'].join(''), 'x\nmode: shadow', '\x1b[2J', 'ssn 219-09-9999'];
    expect((await command(['init', '-'], { cwd: path, input: recorded([[...kept, ...leftOut]]) })).code).toBe(0);
    const text = readFileSync(`${path}/rules/starter.yaml`, 'utf8');
    expect(
      parse(text)
        .rules.find(({ id }) => id === 'known-tools')
        .tools.toSorted(),
    ).toEqual(kept.toSorted());
    expect(text).toContain('cannot be written here safely: 5 tools');
    expect((await command(['validate', 'trailcheck.yaml'], { cwd: path })).code).toBe(0);
  });
});
