import { existsSync } from 'node:fs';
import type { Grader } from '../../../../processors/grading/grader.js';
import type { Trajectory } from '../../../../processors/model/trajectory.js';
import { isAtLeast, type Severity } from '../../../../processors/model/verdict.js';
import { compare, isNewlyBroken, type RuleComparison } from '../../../../processors/statistics/comparison.js';
import { Sample, type Samples } from '../../../../processors/statistics/sample.js';
import { plural } from '../../../../processors/util/text.js';
import type { SummaryView } from '../../../../processors/views/types.js';
import type { Archive } from '../../../contracts/archive.js';
import { loadConfig } from '../../../loading/config/config.js';
import { loadSetup, type Setup } from '../../../loading/setup.js';
import { type Batch, batchFor, gradeAll, gradeBatch, warningsOf } from '../../../pipeline/offline.js';
import { type Runs, sideOf, splitRuns } from '../../../read/queries/scan.js';
import { safeJson } from '../../../read/reports/json.js';
import { prettyComparison } from '../../../read/reports/pretty-comparison.js';
import { styleFor } from '../../../read/reports/terminal.js';
import { UserError } from '../../../util/errors.js';
import { Console } from '../../console.js';
import { EXIT } from '../../exit.js';
import type { StoredOptions } from '../../options.js';

export interface CompareOptions extends StoredOptions {
  readonly baseline: readonly string[];
  readonly candidate: readonly string[];
  readonly by?: string;
  readonly rules: readonly string[];
  readonly cases: readonly string[];
  readonly format: 'pretty' | 'json';
  readonly failOn: readonly ('worse' | 'new' | 'inconclusive')[];
  readonly minSeverity: Severity;
}

const SIDES = ['baseline', 'candidate'] as const;

async function fromFiles(options: CompareOptions, { assembly, grader }: Setup, io: Console): Promise<Samples> {
  const stray = (['since', 'until', 'service', 'agent'] as const).find((name) => options[name] !== undefined);
  if (stray) throw new UserError(`--${stray} selects stored runs; add --by version, or leave it out to compare files`);
  const missing = [...options.baseline, ...options.candidate].find((path) => path !== '-' && !existsSync(path));
  if (missing)
    throw new UserError(`${missing}: no such file. To compare two versions in stored traffic, add --by version`);

  const samples = { baseline: new Sample(), candidate: new Sample() };
  const audit = grader.audit();
  for (const side of SIDES) {
    const runs = gradeBatch((preview) => io.read(options[side], assembly, preview), grader, audit);
    for await (const run of runs) samples[side].add(run);
    if (samples[side].runs === 0) throw new UserError(`the ${side} has no agent run`);
  }
  for (const warning of warningsOf(audit)) io.warn(warning);
  return samples;
}

/** Each run is graded in its own side's batch. One that is on neither side is graded alone. */
function regraded(
  archive: Archive,
  runs: Runs,
  grader: Grader,
  batchOf: (run: SummaryView) => Batch | undefined,
): Runs {
  const batches = new WeakMap<Trajectory, Batch | undefined>();
  async function* trajectories(): AsyncGenerator<Trajectory> {
    for await (const run of runs) {
      const found = await archive.get(run.trace_ids[0] ?? run.id);
      if (!found) continue;
      batches.set(found.trajectory, batchOf(run));
      yield found.trajectory;
    }
  }
  return gradeAll(trajectories(), { ...grader, grade: (run) => (batches.get(run)?.grader ?? grader).grade(run) });
}

async function fromStore(by: string, options: CompareOptions, grader: Grader): Promise<Samples> {
  const [baseline = '', candidate = ''] = SIDES.map((side) => {
    if (options[side].length > 1) throw new UserError(`with --by, --${side} takes one value`);
    return options[side][0];
  });
  const { storedFilter, scanWithProgress, countRuns, previewStored, withArchive } = await import(
    '../../stored-runs.js'
  );
  const filter = storedFilter(options);
  const gradesAgain = options.rules.length + options.cases.length > 0;
  const split = { by, baseline, candidate };
  const batches = { baseline: batchFor(grader), candidate: batchFor(grader) };
  const batchOf = (run: SummaryView): Batch | undefined => {
    const side = sideOf(run, split);
    return side && batches[side];
  };
  return withArchive(loadConfig(options.config), grader, async (archive) => {
    if (gradesAgain && grader.quotas.length > 0) await previewStored(archive, filter, (run) => batchOf(run)?.preview);
    const runs = scanWithProgress(archive, filter, (await countRuns(archive, filter)).total);
    const regrade = gradesAgain ? (chosen: Runs): Runs => regraded(archive, chosen, grader, batchOf) : undefined;
    return splitRuns(runs, split, regrade);
  });
}

/** Gives the exit code, and names each cause of it that the report's table does not show. */
function applyGate(all: readonly RuleComparison[], { failOn, minSeverity }: CompareOptions, io: Console): number {
  const rules = all.filter(({ severity }) => isAtLeast(severity, minSeverity));
  let fails = rules.some(({ conclusion }) => conclusion === 'worse');
  const fail = ({ ruleset, rule }: RuleComparison, cause: string): void => {
    io.warn(`${ruleset}/${rule} ${cause}, which fails the gate`);
    fails = true;
  };
  for (const rule of rules) {
    if (failOn.includes('new') && isNewlyBroken(rule)) {
      fail(rule, `fails on ${plural(rule.new_failures, 'candidate run')} and on no baseline run`);
    }
    const { inconclusive } = rule.grades.candidate;
    if (failOn.includes('inconclusive') && inconclusive > 0) {
      fail(rule, `is inconclusive on ${plural(inconclusive, 'candidate run')}`);
    }
  }
  if (failOn.includes('new') && !rules.some(({ severity }) => severity === 'critical')) {
    io.warn('--fail-on new can stop nothing, since no rule has `severity: critical`');
  }
  const errors = rules.reduce((sum, { grades }) => sum + grades.baseline.error + grades.candidate.error, 0);
  if (errors === 0) return fails ? EXIT.failed : EXIT.passed;
  io.warn(`a rule broke ${plural(errors, 'time')}; trailcheck grade shows how`);
  return EXIT.broken;
}

/** Rules on calls cannot fail a candidate whose calls are no longer recorded, so it would look flawless. */
function gateOnLostSteps({ baseline, candidate }: Samples, { failOn }: CompareOptions, io: Console): number {
  if (baseline.steps === 0 || candidate.steps > 0) return EXIT.passed;
  const fails = failOn.includes('inconclusive');
  const cause = `the baseline has ${plural(baseline.steps, 'step')} and the candidate has none`;
  io.warn(`${cause}${fails ? ', which fails the gate' : ''}. Are its tool calls still recorded?`);
  return fails ? EXIT.failed : EXIT.passed;
}

export async function compareAgents(options: CompareOptions): Promise<void> {
  const setup = await loadSetup(options);
  const io = new Console(setup.grader.masker);
  const samples = await (options.by === undefined
    ? fromFiles(options, setup, io)
    : fromStore(options.by, options, setup.grader));
  const comparison = compare(samples);
  const { rules } = comparison;
  if (rules.length === 0) throw new UserError('no active rule graded these runs; shadow rules are not compared');

  const exitCode = Math.max(applyGate(rules, options, io), gateOnLostSteps(samples, options, io));
  const style = styleFor(process.stdout);
  await io.print(options.format === 'json' ? `${safeJson(comparison, 2)}\n` : prettyComparison(comparison, style));
  process.exitCode = io.problems.length > 0 ? EXIT.broken : exitCode;
}
