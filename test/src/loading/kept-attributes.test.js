// An attribute that a rule names is kept wherever runs are read, with no entry in `keep_attributes`.
import { expect, onTestFinished, test } from 'vitest';
import { grade } from '../../../src/index.js';
import { loadGrader } from '../../../src/loading/rules/load.js';
import { command } from '../../support/command.js';
import { openRig } from '../../support/live-grader.js';
import { graderOf } from '../../support/rules.js';
import { scratch } from '../../support/scratch.js';
import { startTestService } from '../../support/service.js';
import { call, request, trace } from '../../support/spans.js';

const forbid = (where) => ({ rules: [{ id: 'tenant', type: 'forbidden_tools', calls: { where } }] });
const TENANT = forbid('args.tenant != attributes["tenant.id"]');
const run = (tenant) => trace([call('read', { tenant })], { attributes: { 'tenant.id': 'a' } });

test.each([
  [forbid('attributes.a == attributes["b.c"] || "d" in attributes || has(attributes.e)'), ['a', 'b.c', 'd', 'e']],
  [forbid('attributes[?"a"].hasValue() && args.list.exists(x, x == attributes.b.inner)'), ['a', 'b']],
  [forbid('args.attributes.a == attributes[args.key] || args.list.exists(x, x.attributes.b)'), []],
  [{ rules: [{ id: 'r', type: 'assert', that: 'steps.all(s, s.attributes.a == s.args.attributes.b)' }] }, ['a']],
  [{ rules: [{ id: 'r', type: 'no_loops', when: '"a" in steps[0].attributes' }] }, ['a']],
  [{ rules: [{ id: 'r', type: 'requires_approval', by: { call: { where: 'attributes.a' } } }] }, ['a']],
  [{ ...forbid(true), tools: { t: { effects: { action: 'send', target: 'attributes.a' } } } }, ['a']],
])('%j names %j', async (set, attributes) => {
  expect((await graderOf(set)).attributes).toEqual(attributes);
});

test("in the library, from a rule set or a case's rules, beside those that the config lists", async () => {
  const folder = scratch();
  const config = folder.write('config.json', { assembly: { keep_attributes: ['service.name'] } });
  const cases = folder.write('cases.json', { cases: [{ id: 'help', input: 'Help me', ...TENANT }] });
  for (const options of [{ rules: TENANT }, { cases }]) {
    const [graded] = (await grade(request(run('b').spans), { config, ...options })).trajectories;
    expect(graded.verdicts.find(({ rule }) => rule === 'tenant').grade).toBe('fail');
    expect(graded.attributes).toEqual({ 'service.name': 'shop', 'tenant.id': 'a' });
  }
});

test('in the recordings of a rule test', async () => {
  const folder = scratch();
  const files = [folder.write('run.json', request(run('b').spans))];
  const file = folder.write('a.test.yaml', { ...TENANT, tests: [{ name: 'a', files, expect: { tenant: 'fail' } }] });
  expect(await command(['test', file])).toMatchObject({ code: 0 });
});

test('live, for spans that came before the rules were reloaded', async () => {
  const rig = await openRig(forbid(false));
  const { traceId, root, spans } = trace([call('read', { tenant: 'b' }, { attributes: { 'tenant.id': 'a' } })]);
  await rig.send(spans.slice(0, -1));
  rig.grader = await loadGrader({ ruleFiles: [scratch().write('test.json', TENANT)] });
  await rig.add([root]);
  await rig.wait(60_000);
  expect(await rig.verdict(traceId, 'tenant')).toMatchObject({ grade: 'fail' });
});

test('in the API, and in `replay` and `compare` of traffic that other rules graded', async () => {
  const service = await startTestService({ rules: forbid('attributes["service.name"] == "other"') });
  onTestFinished(() => service.stop());
  for (const version of ['a', 'b']) {
    const { traceId, spans } = run(version);
    await service.send(request(spans, { 'service.name': 'shop', 'service.version': version }));
    expect((await service.reaches(traceId, 'tenant', 'pass')).attributes).toEqual({ 'service.name': 'shop' });
  }
  const rules = scratch().write('test.json', TENANT);
  const json = async (...args) =>
    JSON.parse((await command([...args, '--config', service.configFile, '--rules', rules, '--format', 'json'])).stdout);
  expect((await json('replay')).rulesets[0].rules[0].candidate).toMatchObject({ pass: 1, fail: 1 });
  const { grades } = (await json('compare', '--by', 'version', '--baseline', 'a', '--candidate', 'b')).rules[0];
  expect(grades).toMatchObject({ baseline: { pass: 1 }, candidate: { fail: 1 } });
});
