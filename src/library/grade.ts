import { type Summary, wasGiven } from '../../processors/statistics/totals.js';
import type { TrajectoryView } from '../../processors/views/types.js';
import { readSources } from '../ingest/importers/read.js';
import { loadSetup, ruleSourcesOf } from '../loading/setup.js';
import { gradeBatch, totalsFor, warningsOf } from '../pipeline/offline.js';
import { prettyReport } from '../read/reports/pretty.js';
import { PLAIN, safeLine } from '../read/reports/terminal.js';
import { UserError } from '../util/errors.js';
import { type Recorded, sourcesOf } from './input.js';

export interface GradeOptions {
  /** Rule files, folders, `pack:NAME`, or rule sets as objects. With no rules and no cases, the built-in set is used. */
  readonly rules?: string | object | readonly (string | object)[];
  /** Paths of case files. */
  readonly cases?: string | readonly string[];
  /** The path of a service's config, for its assembly settings, and for its rules and cases if none are given. */
  readonly config?: string;
}

/** What `trailcheck grade --format json` prints, and a little more. */
export interface GradeResult {
  /** True if no active rule failed, had an error or was inconclusive. */
  readonly passed: boolean;
  readonly trajectories: readonly TrajectoryView[];
  readonly summary: Summary;
  /** The tool names and keys that rules mention and no run had, and signs that the input is not all there. */
  readonly warnings: readonly string[];
  /** The report as the command line prints it, without colour. Use it as the message of an assertion. */
  readonly text: string;
}

export interface Grader {
  /** Rejects if any of the input cannot be read, or if it holds no run, so that a test never passes on nothing. */
  grade(input: Recorded): Promise<GradeResult>;
}

/** Loads rules once, to grade many inputs. Rejects with an error that names each mistake in them. */
export async function createGrader({ rules = [], cases = [], config }: GradeOptions = {}): Promise<Grader> {
  const { files, documents } = ruleSourcesOf(rules);
  const { assembly, grader } = await loadSetup({ config, rules: files, cases: [cases].flat() }, documents);
  const onProblem = (message: string): never => {
    throw new UserError(safeLine(grader.masker.text(message)));
  };
  return {
    async grade(input: Recorded): Promise<GradeResult> {
      const audit = grader.audit();
      const totals = totalsFor(grader);
      const trajectories: TrajectoryView[] = [];
      const warnings: string[] = [];
      const diagnostics = { onProblem, onWarning: (text: string) => void warnings.push(text) };
      const views = gradeBatch(
        (preview) => readSources(sourcesOf(input), assembly, { ...diagnostics, preview }),
        grader,
        audit,
      );
      for await (const view of views) {
        totals.add(view);
        trajectories.push(view);
      }
      if (trajectories.length === 0) throw new UserError('no trace has a tool, model, agent or approval span');
      const summary = totals.summary();
      const report = prettyReport(PLAIN);
      return {
        passed: !(['fail', 'error', 'inconclusive'] as const).some((grade) => wasGiven(grade, summary)),
        trajectories,
        summary,
        warnings: [...warnings, ...warningsOf(audit)],
        text: [...trajectories.map((view) => report.add(view)), ...report.end(summary)].join(''),
      };
    },
  };
}

export const grade = async (input: Recorded, options?: GradeOptions): Promise<GradeResult> =>
  (await createGrader(options)).grade(input);
