import { existsSync } from 'node:fs';
import type { Grader } from '../../../processors/grading/grader.js';
import { keepingAttributes } from '../../../processors/grading/kept-attributes.js';
import type { Path } from '../../../processors/json/path.js';
import type { JsonObject } from '../../../processors/json/value.js';
import { type AssemblySettings, DEFAULT_ASSEMBLY } from '../../../processors/model/settings.js';
import type { Trajectory } from '../../../processors/model/trajectory.js';
import { type RuleInfo, type Verdict, worstGrade } from '../../../processors/model/verdict.js';
import { suggestion } from '../../../processors/util/nearest.js';
import { batchFor } from '../../pipeline/offline.js';
import { UserError } from '../../util/errors.js';
import type { Document } from '../documents/document.js';
import { loadGrader } from '../rules/load.js';
import { resolveRuleSources } from '../rules/sources.js';
import { inlineConversations, inlineTrajectory } from './inline-run.js';
import { type Expectation, INLINE_SET_KEYS, type RuleTest, testFileSchema } from './schema.js';

export interface TestResult {
  readonly name: string;
  /** Each failure has its `file:line:column`, and a masked message. */
  readonly failures: readonly { readonly place: string; readonly message: string }[];
}

export interface FileResult {
  readonly tests: readonly TestResult[];
  /** Every rule loaded, with the grades that the tests expect of it. */
  readonly expected: ReadonlyMap<RuleInfo, ReadonlySet<Expectation['grade']>>;
}

const SCORE_TOLERANCE = 0.005;

function mismatch(expected: Expectation, verdicts: readonly Verdict[]): string | undefined {
  const grade = worstGrade(verdicts.map((each) => each.grade));
  const verdict = verdicts.find((each) => each.grade === grade);
  if (!verdict) return `expected ${expected.grade}, got no verdict`;
  const got = (what: string): string => `${what}: ${verdict.explanation}`;
  if (grade !== expected.grade) return got(`expected ${expected.grade}, got ${grade}`);
  const findings = verdicts.flatMap((each) => each.findings);
  const listed = (steps: readonly (number | null)[]): string =>
    JSON.stringify([...new Set(steps)].sort((a, b) => (a ?? -1) - (b ?? -1)));
  const at = listed(findings.map(({ step }) => step));
  if (expected.at && listed(expected.at) !== at)
    return got(`expected findings at ${listed(expected.at)}, got them at ${at}`);
  if (expected.score !== undefined && !(Math.abs((verdict.score ?? Number.NaN) - expected.score) <= SCORE_TOLERANCE)) {
    return got(`expected the score ${expected.score}, got ${verdict.score}`);
  }
  if (expected.reason !== undefined && expected.reason !== verdict.reason) {
    return got(`expected the reason ${expected.reason}, got ${verdict.reason}`);
  }
  const { message } = expected;
  const messages = [verdict.explanation, ...findings.map((each) => each.message)];
  return message === undefined || messages.some((each) => each.includes(message))
    ? undefined
    : got(`expected a message with "${message}", got`);
}

async function recordedRuns(files: readonly string[], settings: AssemblySettings): Promise<Trajectory[]> {
  const { readTrajectories } = await import('../../ingest/importers/read.js');
  const problems: string[] = [];
  const runs: Trajectory[] = [];
  for await (const run of readTrajectories(files, settings, { onProblem: (problem) => problems.push(problem) }))
    runs.push(run);
  if (problems.length > 0 || runs.length === 0)
    throw new UserError(problems.join('\n') || `${files.join(', ')}: no run is recorded here`);
  return runs;
}

interface Expecting {
  /** Where `expect` stands in the file. */
  readonly path: Path;
  readonly expect: RuleTest['expect'];
  /** The index of the conversation that it is about, if it is not about every run of its test. */
  readonly conversation: number | undefined;
}

function expectationsOf({ expect, conversations }: RuleTest, i: number): Expecting[] {
  const ofConversations = (conversations ?? []).flatMap(({ expect }, conversation) =>
    expect ? [{ path: ['tests', i, 'conversations', conversation, 'expect'], expect, conversation }] : [],
  );
  const last = conversations && conversations.length - 1;
  return [...ofConversations, { path: ['tests', i, 'expect'], expect, conversation: last }];
}

const inlineRuns = (test: RuleTest): Trajectory[] =>
  test.conversations ? inlineConversations(test.conversations, test) : [inlineTrajectory(test)];

function rulesNamed(document: Document, tests: readonly RuleTest[], { rules }: Grader): Map<string, RuleInfo> {
  const named = new Map<string, RuleInfo>();
  const ids = rules.map(({ id }) => id);
  const problems = tests.flatMap(expectationsOf).flatMap(({ path, expect }) =>
    Object.keys(expect).flatMap((name) => {
      const [rule, duplicate] = rules.filter(({ ruleset, id }) => name === id || name === `${ruleset}/${id}`);
      if (rule && !duplicate) named.set(name, rule);
      if (named.has(name)) return [];
      const message = rule
        ? `several rule sets have a rule "${name}"; write "${rule.ruleset}/${name}"`
        : `unknown rule "${name}"${suggestion(name, ids)}`;
      return [{ path: [...path, name], atKey: true, message }];
    }),
  );
  if (problems.length > 0) throw document.errors(problems);
  return named;
}

/** Throws `UserError` when the file, or one that it names, cannot be used. */
export async function runTestFile(document: Document): Promise<FileResult> {
  const { rule_files, case_files = [], config, rules, tests } = document.parse(testFileSchema);
  const { resolvePath } = document;
  const sibling = document.path.replace(/\.test(\.\w+)$/, '$1');
  const isImplied =
    !rule_files && !rules && case_files.length === 0 && sibling !== document.path && existsSync(sibling);
  const stray = INLINE_SET_KEYS.find((key) => !rules && Object.hasOwn(document.value as JsonObject, key));
  if (stray) throw document.error([stray], `\`${stray}\` applies to inline \`rules\`, and this file has none`);
  const grader = await loadGrader({
    ruleFiles: isImplied ? [sibling] : resolveRuleSources(rule_files ?? [], resolvePath),
    ruleDocuments: rules ? [document.only(INLINE_SET_KEYS)] : [],
    caseFiles: case_files.map(resolvePath),
  });
  const assembly = config
    ? (await import('../config/config.js')).loadConfig(resolvePath(config)).assembly
    : DEFAULT_ASSEMBLY;
  const settings = keepingAttributes(assembly, grader.attributes);
  const named = rulesNamed(document, tests, grader);
  const expected = new Map(grader.rules.map((rule) => [rule, new Set<Expectation['grade']>()]));
  const results: TestResult[] = [];
  for (const [i, test] of tests.entries()) {
    const runs = test.files ? await recordedRuns(test.files.map(resolvePath), settings) : inlineRuns(test);
    const batch = batchFor(grader);
    for (const run of runs) batch.preview?.(run);
    const failures: TestResult['failures'][number][] = [];
    for (const [index, run] of runs.entries()) {
      const checks = expectationsOf(test, i)
        .filter(({ conversation = index }) => conversation === index)
        .flatMap(({ path, expect }) =>
          Object.entries(expect).map(([name, expectation]) => ({ path, name, expectation })),
        );
      const verdicts = batch.grader.grade(run);
      const verdictsOf = (name: string): Verdict[] => verdicts.filter(({ rule }) => rule === named.get(name));
      if (checks.some(({ name }) => verdictsOf(name).length === 0))
        verdicts.push(...(await grader.consult(run, verdicts)));
      for (const { path, name, expectation } of checks) {
        expected.get(named.get(name) as RuleInfo)?.add(expectation.grade);
        const found = mismatch(expectation, verdictsOf(name));
        if (!found) continue;
        const message = grader.masker.text(`${name}${runs.length > 1 ? `, on ${run.id}` : ''}: ${found}`);
        failures.push({ place: document.place([...path, name]), message });
      }
    }
    results.push({ name: grader.masker.text(test.name), failures });
  }
  return { tests: results, expected };
}
