import type { SetDifference } from '../../../../processors/statistics/shadow-difference.js';
import { Totals } from '../../../../processors/statistics/totals.js';
import { plural } from '../../../../processors/util/text.js';
import type { TrajectoryView } from '../../../../processors/views/types.js';
import { prettySummary } from '../../../read/reports/pretty-summary.js';
import { prettyTrajectory } from '../../../read/reports/pretty-trajectory.js';
import type { Style } from '../../../read/reports/terminal.js';
import type { DemoResults } from './results.js';

const heading = (title: string, { colors, columns }: Style): string =>
  `\n${colors.dim('──')} ${colors.bold(title)} ${colors.dim('─'.repeat(Math.max(2, Math.min(columns, 100) - title.length - 4)))}\n`;

const percent = (rate: number | null): string => `${Math.round(100 * (rate ?? 0))}%`;

/** The shadow set's verdicts have a section of their own. */
const activeOnly = (run: TrajectoryView): TrajectoryView => ({
  ...run,
  verdicts: run.verdicts.filter(({ mode }) => mode === 'active'),
});

export function report(results: DemoResults, style: Style): string {
  const totals = new Totals();
  const examples = results.examples.map(({ title, run }) => {
    totals.add(activeOnly(run));
    return heading(title, style) + prettyTrajectory(activeOnly(run), style);
  });
  return [
    ...examples,
    heading('Those runs, rule by rule', style),
    prettySummary(totals.summary(), style),
    comparisonSection(results, style),
    ...results.shadows.map((shadow) => shadowSection(shadow, style)),
  ].join('');
}

function comparisonSection({ comparison, versions }: DemoResults, style: Style): string {
  const { runs, cases } = comparison.candidate;
  const lines = comparison.rules
    .filter(({ difference }) => difference)
    .map(({ rule, baseline, candidate, conclusion }) => {
      const verdict = conclusion === 'worse' ? style.colors.red(conclusion) : conclusion;
      return `  ${rule}: fails in ${percent(candidate)} of runs, against ${percent(baseline)}: ${verdict}\n`;
    });
  const title = `Is version ${versions.candidate} worse than ${versions.baseline}?`;
  return `${heading(title, style)}  ${plural(runs, 'run')} of each, paired over ${plural(cases, 'case')}\n${lines.join('')}`;
}

function shadowSection({ ruleset, rules }: SetDifference, style: Style): string {
  const lines = rules.flatMap(({ rule, newly_failing, no_longer_failing }) => [
    newly_failing > 0 ? `  ${rule}: would newly fail ${plural(newly_failing, 'run')}\n` : '',
    no_longer_failing > 0 ? `  ${rule}: would no longer fail ${plural(no_longer_failing, 'run')}\n` : '',
  ]);
  return heading(`What would the shadow rules "${ruleset}" change?`, style) + lines.join('');
}

/** `url` is the page's address, if the demo is staying up. */
export const pageHint = (url: string | undefined, { colors }: Style): string =>
  url === undefined
    ? '\nTo explore these runs on the page, run: trailcheck demo --stay\n'
    : `\nThe page is at ${colors.bold(colors.cyan(`${url}/`))} and new runs keep arriving.\n` +
      `Go to ${colors.cyan(`${url}/inbox`)} to review what was caught. Press Ctrl+C to stop.\n`;
