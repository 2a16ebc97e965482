import { rmSync, symlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createGrader } from '../../../../src/library/grade.js';
import { readDocument } from '../../../../src/loading/documents/document.js';
import { runTestFile } from '../../../../src/loading/rule-tests/run.js';
import { RuleReloader } from '../../../../src/loading/rules/reloader.js';
import { ruleFilesOf } from '../../../../src/loading/rules/sources.js';
import { loadSetup } from '../../../../src/loading/setup.js';
import { cli } from '../../../support/cli.js';
import { scratch } from '../../../support/scratch.js';

const setWith = (id) => ({ rules: [{ id, type: 'no_loops' }] });
const namesOf = ({ rules }) => [...new Set(rules.map(({ ruleset }) => ruleset))];

test('a folder names its rule files at any depth, in order, and nothing else', () => {
  const { path, write } = scratch();
  const wanted = ['a.yaml', 'b.json', 'team/c.yml'];
  const others = ['a.test.yaml', 'team/c.test.yml', 'README.md', 'check.mjs', '.a.yaml', 'node_modules/x/y.json'];
  for (const name of [...others, ...wanted.toReversed()]) write(name, '');
  symlinkSync(path, join(path, 'team', 'loop'));
  expect(ruleFilesOf([path, join(path, 'b.json')]).map((file) => relative(path, file))).toEqual(wanted);
});

test("a Kubernetes volume's files are each loaded once", () => {
  const { path, write } = scratch();
  write('..2026_01_01/a.yaml', '');
  symlinkSync('..2026_01_01', join(path, '..data'));
  symlinkSync('..data/a.yaml', join(path, 'a.yaml'));
  expect(ruleFilesOf([path])).toEqual([join(path, 'a.yaml')]);
});

test('a folder with no rule file is a mistake, and does not mean the built-in set', async () => {
  const { path, write } = scratch();
  write('a.test.yaml', '');
  await expect(createGrader({ rules: path })).rejects.toThrow('this folder has no rule file');
});

test.each([
  ['pack:suport-agent', 'there is no pack "suport-agent"; did you mean "support-agent"?'],
  ['pack:../trailcheck', 'expected one of coding-agent, default,'],
  ['pack:default.test', 'there is no pack'],
])('%s is refused', (source, message) => {
  expect(() => ruleFilesOf([source])).toThrow(message);
});

test('a config and a rule test name packs, and folders beside them', async () => {
  const { write } = scratch();
  write('sets/own.yaml', setWith('own'));
  const sources = ['pack:default', 'sets'];
  const { grader } = await loadSetup({ config: write('trailcheck.yaml', { rules: sources }) });
  expect(namesOf(grader)).toEqual(['default', 'own']);
  const tests = [{ name: 'both', steps: ['a'], expect: { own: 'pass', 'no-secrets': 'pass' } }];
  const result = await runTestFile(readDocument(write('a.test.yaml', { rule_files: sources, tests })));
  expect(result.tests).toEqual([{ name: 'both', failures: [] }]);
});

test('validate takes a pack and a folder', async () => {
  const { path, write } = scratch();
  for (const id of ['a', 'b']) write(`${id}.yaml`, setWith(id));
  const { code, stdout } = await cli(['validate', 'pack:default', path]);
  expect([code, stdout]).toEqual([0, expect.stringMatching(/rule set with 4 rules\n.*2 rule sets with 2 rules\n$/)]);
});

test('the reloader follows a file that comes into a folder, changes and goes', async () => {
  const { path, write } = scratch();
  write('a.yaml', setWith('a'));
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const reloader = await RuleReloader.open({ ruleFiles: [path] }, { declare() {} }, { info() {}, error() {} });
  onTestFinished(() => reloader.close());
  const reaches = async (ids) => {
    await vi.advanceTimersByTimeAsync(2000);
    expect(reloader.grader.rules.map(({ id }) => id)).toEqual(ids);
  };
  const file = write('team/b.yaml', setWith('b'));
  await reaches(['a', 'b']);
  write('team/b.yaml', setWith('changed'));
  await reaches(['a', 'changed']);
  rmSync(file);
  await reaches(['a']);
});
