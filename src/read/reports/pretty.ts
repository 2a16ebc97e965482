import { isUndecided } from '../../../processors/model/verdict.js';
import { plural } from '../../../processors/util/text.js';
import type { TrajectoryView } from '../../../processors/views/types.js';
import { prettySummary } from './pretty-summary.js';
import { briefTrajectory, prettyTrajectory } from './pretty-trajectory.js';
import type { Report } from './report.js';
import type { Style } from './terminal.js';

const IN_FULL = 5;
const IN_BRIEF = 50;

const needsAttention = ({ verdicts }: TrajectoryView): boolean =>
  verdicts.some((verdict) => verdict.grade === 'fail' || isUndecided(verdict));

export const fullReport = (style: Style): Report => ({
  add: (view) => `${prettyTrajectory(view, style)}\n`,
  end: (summary) => [prettySummary(summary, style)],
});

/**
 * A few runs are all shown. Of many, only those that need attention are: the first in full, the next in brief, and
 * the rest as a number. Undecided runs have their own quota, so that they cannot crowd out the failures.
 */
export function prettyReport(style: Style): Report {
  const inFull = (view: TrajectoryView): string => `${prettyTrajectory(view, style, { fold: true })}\n`;
  const first: TrajectoryView[] = [];
  const shown = { failed: 0, undecided: 0 };
  let isFew = true;
  let leftOut = 0;
  const oneOfMany = (view: TrajectoryView): string => {
    if (!needsAttention(view)) return '';
    const failed = view.verdicts.some(({ grade, mode }) => grade === 'fail' && mode === 'active');
    const rank = ++shown[failed ? 'failed' : 'undecided'];
    if (failed && rank <= IN_FULL) return inFull(view);
    if (rank <= (failed ? IN_FULL + IN_BRIEF : IN_FULL)) return `${briefTrajectory(view, style)}\n`;
    leftOut++;
    return '';
  };
  return {
    add(view) {
      first.push(view);
      isFew &&= first.length <= IN_FULL;
      return isFew ? '' : first.splice(0).map(oneOfMany).join('');
    },
    *end(summary) {
      yield* first.map(inFull);
      const hidden = `Passing runs${leftOut > 0 ? ` and ${plural(leftOut, 'other')}` : ''} are not shown`;
      if (!isFew) yield `${style.colors.dim(`${hidden}; --all shows every run in full.`)}\n\n`;
      yield prettySummary(summary, style);
    },
  };
}
