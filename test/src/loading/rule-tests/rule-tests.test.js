import { readdirSync, readFileSync } from 'node:fs';
import { Ajv } from 'ajv';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { RULE_TYPES } from '../../../../processors/rules/index.js';
import { Document, readDocument } from '../../../../src/loading/documents/document.js';
import { jsonSchemas } from '../../../../src/loading/json-schemas.js';
import { runTestFile } from '../../../../src/loading/rule-tests/run.js';
import { loadGrader } from '../../../../src/loading/rules/load.js';
import { fixtureOf } from '../../../../src/read/queries/fixture.js';
import { ofSpans } from '../../../support/assembly.js';
import { cli } from '../../../support/cli.js';
import { command } from '../../../support/command.js';
import { graderOf } from '../../../support/rules.js';
import { scratch } from '../../../support/scratch.js';
import { call, request, trace, turn } from '../../../support/spans.js';

const failuresOf = ({ tests }) => tests.flatMap(({ failures }) => failures);
const packFiles = readdirSync('config/rules').map((file) => `config/rules/${file}`);

test.each(packFiles.filter((file) => !file.includes('.test.')))(
  '%s passes its tests, which make each rule fail',
  async (file) => {
    const result = await runTestFile(readDocument(file.replace('.yaml', '.test.yaml')));
    expect(failuresOf(result)).toEqual([]);
    expect([...result.expected].filter(([, grades]) => !grades.has('fail'))).toEqual([]);
  },
);

/** Gives each YAML example of a page, with the number of its first line. */
function examplesIn(page) {
  const text = readFileSync(page, 'utf8');
  const blocks = [...text.matchAll(/^```yaml\n(.*?)^```/gms)];
  return blocks.map(({ 1: yaml, index }) => ({ yaml, firstLine: text.slice(0, index).split('\n').length + 1 }));
}

const filesIn = (folder) => readdirSync(folder).map((file) => `${folder}/${file}`);
const showsBothGrades = (grades) => grades.has('pass') && grades.has('fail');

const COOKBOOK = 'docs/cookbook.md';
const POLICIES = filesIn('examples/cookbook');
const TYPE_EXAMPLES = filesIn('examples/rule-types');
// These need a server or a module, and have tests of their own.
const UNTESTED_TYPES = ['verify', 'judge', 'custom'];

/** Gives what a test file says beside its tests, which is the part that the docs show. */
function rulesIn(file) {
  const { tests, ...ruleSet } = readDocument(file).value;
  return ruleSet;
}

test.each(POLICIES)('%s passes one run and fails another, and the cookbook links to it', async (file) => {
  const result = await runTestFile(readDocument(file));
  expect(failuresOf(result)).toEqual([]);
  expect([...result.expected].filter(([, grades]) => !showsBothGrades(grades))).toEqual([]);
  expect(readFileSync(COOKBOOK, 'utf8')).toContain(`](../${file})`);
});

test('the examples of the rule types hold, and show each type both passing and failing', async () => {
  const shown = new Set(UNTESTED_TYPES);
  for (const file of TYPE_EXAMPLES) {
    const result = await runTestFile(readDocument(file));
    expect(failuresOf(result), file).toEqual([]);
    for (const [{ type }, grades] of result.expected) if (showsBothGrades(grades)) shown.add(type);
  }
  expect(RULE_TYPES.map(({ type }) => type).filter((type) => !shown.has(type))).toEqual([]);
});

test.each([
  [COOKBOOK, POLICIES],
  ['docs/rule-reference.md', TYPE_EXAMPLES],
  ['docs/outcome-rules.md', TYPE_EXAMPLES],
])('the rules in %s are those of the example files', (page, files) => {
  const tested = files.map(rulesIn);
  const shown = examplesIn(page).map(({ yaml }) => parse(yaml));
  expect(shown).not.toEqual([]);
  for (const ruleSet of shown) {
    if (!UNTESTED_TYPES.includes(ruleSet.rules[0].type)) expect(tested).toContainEqual(ruleSet);
  }
});

test('the reference has an example of each rule type', () => {
  const examples = ['docs/rule-reference.md', 'docs/outcome-rules.md'].flatMap(examplesIn);
  const shown = examples.flatMap(({ yaml }) => parse(yaml).rules.map(({ type }) => type));
  expect(RULE_TYPES.map(({ type }) => type).filter((type) => !shown.includes(type))).toEqual([]);
});

test.each(examplesIn('docs/rules.md'))(
  'the example at line $firstLine of rules.md holds',
  async ({ yaml, firstLine }) => {
    if (/^tests:/m.test(yaml)) {
      expect(failuresOf(await runTestFile(new Document('docs/rules.md', yaml, { firstLine })))).toEqual([]);
    } else {
      await graderOf(yaml);
    }
  },
);

describe('JSON Schemas', () => {
  test.each([...jsonSchemas()])('%s is current; if not, run `npm run schemas`', (file, schema) => {
    expect(JSON.parse(readFileSync(`config/schemas/${file}`, 'utf8'))).toEqual(JSON.parse(JSON.stringify(schema)));
  });

  test('accept the packs and their tests, and refuse a misspelt key', () => {
    const [isSet, isTests] = ['rule-set', 'rule-tests'].map((name) =>
      new Ajv({ strict: false }).compile(jsonSchemas().get(`${name}.schema.json`)),
    );
    for (const file of packFiles)
      expect((file.includes('.test.') ? isTests : isSet)(readDocument(file).value), file).toBe(true);
    expect(isSet({ rules: [{ id: 'a', type: 'budget', max_call: 1 }] })).toBe(false);
  });
});

const RULES = `rules:
  - { id: approved, type: only_after, calls: refund, after: approve, same: [order] }
  - { id: consent, type: requires_approval, calls: refund, by: [{ user_says: yes }] }
  - { id: few, type: budget, max_errors: 0 }`;

test('a saved trajectory grades as the original did', async () => {
  const { write } = scratch();
  const grader = await loadGrader({ ruleFiles: [write('shop.yaml', RULES)] });
  const order = '{"order":9007199254740993}';
  const together = [call('approve', order, { id: 'a' }), call('refund', order, { id: 'b' })];
  const first = trace([turn(together), ...together, call('mail', null, { error: 'down' })], {
    conversation: 'c',
    input: 'yes',
  });
  const second = trace([call('refund', order)], { conversation: 'c', input: 'again', startMs: 60_000 });
  const run = ofSpans([...first.spans, ...second.spans]);
  const saved = fixtureOf(run, { grader, files: [] }, grader.masker).text;
  const precise = saved
    .replace('approved: fail', 'approved: { grade: fail, at: [1] }')
    .replace('consent: fail', 'consent: { grade: fail, at: [3] }');
  expect(precise).toMatch(/9007199254740993.*at: \[1].*at: \[3].*few: fail/s);
  expect(failuresOf(await runTestFile(readDocument(write('shop.test.yaml', precise))))).toEqual([]);
});

test('the command reports each difference at its line, and goes on past a file that it cannot use', async () => {
  const { path, write } = scratch();
  write('rules/shop.yaml', RULES);
  write('rules/run.json', request(trace(['refund']).spans));
  write(
    'rules/shop.test.yaml',
    `tests:
  - { name: recorded, files: run.json, expect: { approved: fail } }
  - { name: wrong grade, steps: [refund], expect: { approved: pass } }
  - { name: wrong step, steps: [refund], expect: { approved: { grade: fail, at: [1] } } }`,
  );
  const failed = await cli(['test'], { cwd: path });
  expect(failed.code).toBe(1);
  expect(failed.stdout).toMatch(/shop.test.yaml:3:\d+ {2}approved: expected pass, got fail: step 0: refund was called/);
  expect(failed.stdout).toContain('expected findings at [1], got them at [0]');
  expect(failed.stdout).toContain('no test shows that these can fail: consent, few');
  write('a.test.yaml', 'rule_files: rules/shop.yaml\ntests: [{ name: a, steps: [], expect: { aproved: pass } }]');
  const broken = await command(['test'], { cwd: path });
  expect(broken).toMatchObject({ code: 2, stderr: expect.stringContaining('did you mean "approved"?') });
  expect(broken.stdout).toContain('1 test passed, 2 failed, 1 file could not be used');
});
