import { loadSetup, type SetupOptions } from '../../../loading/setup.js';
import { gradeBatch, totalsFor, warningsOf } from '../../../pipeline/offline.js';
import { jsonReport } from '../../../read/reports/json.js';
import { junitReport } from '../../../read/reports/junit.js';
import { markdownReport } from '../../../read/reports/markdown.js';
import { fullReport, prettyReport } from '../../../read/reports/pretty.js';
import { failsOnNoRuns, gateResultOf, NO_RUNS, type ReleaseGate } from '../../../read/reports/release-gate.js';
import type { Report } from '../../../read/reports/report.js';
import { styleFor } from '../../../read/reports/terminal.js';
import { Console } from '../../console.js';
import { EXIT } from '../../exit.js';

export interface GradeOptions extends SetupOptions, ReleaseGate {
  readonly format: 'pretty' | 'json' | 'junit' | 'markdown';
  readonly all?: boolean;
}

function reportFor(options: GradeOptions): Report {
  const { format, all } = options;
  if (format === 'json') return jsonReport();
  if (format === 'junit') return junitReport(options);
  if (format === 'markdown') return markdownReport();
  return (all ? fullReport : prettyReport)(styleFor(process.stdout));
}

export async function grade(files: readonly string[], options: GradeOptions): Promise<void> {
  const { assembly, grader } = await loadSetup(options);
  const io = new Console(grader.masker);
  const report = reportFor(options);
  const totals = totalsFor(grader);
  const audit = grader.audit();
  let exitCode: number = EXIT.passed;
  // Grading goes on when the reader of the report has gone, since the exit code must still be right.
  for await (const view of gradeBatch((preview) => io.read(files, assembly, preview), grader, audit)) {
    totals.add(view);
    for (const verdict of view.verdicts) exitCode = Math.max(exitCode, EXIT[gateResultOf(verdict, options)]);
    await io.printBuffered(report.add(view));
  }
  const summary = totals.summary();
  await io.finish(report, summary);
  for (const warning of summary.trajectories === 0 ? [NO_RUNS] : warningsOf(audit)) io.warn(warning);
  if (summary.trajectories === 0 && failsOnNoRuns(options)) exitCode = EXIT.failed;
  process.exitCode = io.problems.length > 0 ? EXIT.broken : exitCode;
}
