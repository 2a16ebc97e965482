// What each command sums a quota over.
import { expect, onTestFinished, test } from 'vitest';
import { Document } from '../../../../src/loading/documents/document.js';
import { runTestFile } from '../../../../src/loading/rule-tests/run.js';
import { loadGrader } from '../../../../src/loading/rules/load.js';
import { command } from '../../../support/command.js';
import { DAILY, pay, paying } from '../../../support/payments.js';
import { scratch } from '../../../support/scratch.js';
import { startTestService } from '../../../support/service.js';
import { request } from '../../../support/spans.js';

const json = async (args, options) => JSON.parse((await command([...args, '--format', 'json'], options)).stdout);

function files() {
  const folder = scratch();
  const rules = folder.write('rules.json', { name: 'test', rules: [DAILY] });
  const [first, second] = ['a', 'b'].map((id, i) => folder.write(`${id}.json`, request(paying(id, i * 1000, 60))));
  return { folder, rules, first, second };
}

test('grade sums over files and standard input together, and reports a bad file once', async () => {
  const { folder, rules, second } = files();
  const input = JSON.stringify(request(paying('piped', 0, 60)));
  const args = ['grade', '--rules', rules, second, '-', folder.write('bad.json', '{"resourceSpans": [')];
  const { trajectories, summary } = await json(args, { input });
  expect(trajectories.map(({ id, verdicts }) => `${id} ${verdicts[0].grade}`)).toEqual(['piped pass', 'b fail']);
  expect(summary.problems).toHaveLength(1);
});

test('grade says what is wrong with input of which nothing can be read', async () => {
  const { folder, rules } = files();
  const { code, stderr } = await command(['grade', '--rules', rules, folder.write('bad.json', '{"resourceSpans": [')]);
  expect(code).toBe(2);
  expect(stderr).toMatch(/bad\.json.*\n.*nothing could be read/);
});

test('compare sums each side by itself', async () => {
  const { rules, first, second } = files();
  const sides = ['--baseline', first, '--candidate', first, '--candidate', second];
  const [{ grades }] = (await json(['compare', '--rules', rules, ...sides])).rules;
  expect(grades).toMatchObject({ baseline: { pass: 1, fail: 0 }, candidate: { pass: 1, fail: 1 } });
});

test('over stored runs, replay sums all of them and compare each version', async () => {
  const service = await startTestService({ rules: { rules: [{ id: 'loops', type: 'no_loops' }] } });
  onTestFinished(service.stop);
  for (const [i, [name, version]] of [
    ['shop', '1'],
    ['shop', '2'],
    ['bank', '2'],
  ].entries()) {
    await service.send(request(paying(`c${i}`, i * 1000, 60), { 'service.name': name, 'service.version': version }));
  }
  for (const id of ['c0', 'c1', 'c2']) await service.reaches(id, 'loops', 'pass');
  const common = ['--config', service.configFile, '--rules', files().rules];
  const [replayed, compared, saved] = await Promise.all([
    json(['replay', ...common, '--service', 'bank']),
    json(['compare', ...common, '--by', 'version', '--baseline', '1', '--candidate', '2']),
    command(['replay', ...common, '--save', 'c2']),
  ]);
  expect(replayed.rulesets[0].rules.find(({ rule }) => rule === 'daily').candidate).toMatchObject({ fail: 1, pass: 0 });
  expect(saved.stderr).toContain('daily is a quota, and the test sums only this run');
  expect(compared.rules[0].grades).toMatchObject({ baseline: { pass: 1 }, candidate: { pass: 1, fail: 1 } });
});

test('a rule test names the conversation that is not as expected, and shares no sum with the next test', async () => {
  const steps = [{ tool: 'pay', args: pay(60).asked.arguments }];
  const tests = [
    { name: 'two', conversations: [{ steps, expect: { daily: 'fail' } }, { steps }], expect: { daily: 'fail' } },
    { name: 'one', steps, expect: { daily: 'pass' } },
  ];
  const result = await runTestFile(new Document('a.test.yaml', JSON.stringify({ rules: [DAILY], tests })));
  expect(result.tests.map(({ failures }) => failures.map(({ message }) => message))).toEqual([
    ['daily, on conversation 0: expected fail, got pass: no violation'],
    [],
  ]);
});

test('a case cannot hold a quota', async () => {
  const caseFiles = [scratch().write('cases.json', { cases: [{ id: 'one', rules: [DAILY] }] })];
  await expect(loadGrader({ ruleFiles: [], caseFiles })).rejects.toThrow('so it belongs in a rule set');
});
