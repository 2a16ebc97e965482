import {
  CHANGES,
  type GradeChange,
  type RuleDifference,
  type SetDifference,
} from '../../../processors/statistics/shadow-difference.js';
import { plural } from '../../../processors/util/text.js';
import { type Cell, columns, countCell } from './columns.js';
import { CHANGE_WORDS, decimal } from './figures.js';
import { type Style, safeLine, wrap } from './terminal.js';

const PAINTS = {
  newly_failing: 'red',
  no_longer_failing: 'green',
  now_undecided: 'yellow',
  still_failing: 'reset',
} as const;
const MAX_MESSAGE_LENGTH = 400;

function exampleLines({ rule, examples, ...counts }: RuleDifference, change: GradeChange, style: Style): string[] {
  const { colors } = style;
  const shown = examples.filter((example) => example.change === change);
  if (shown.length === 0) return [];
  return [
    '',
    `${colors.bold(safeLine(rule))}: ${colors[PAINTS[change]](`${plural(counts[change], 'run')} ${CHANGE_WORDS[change]}`)}`,
    ...shown.flatMap(({ id, started_at, message }) => [
      `  ${safeLine(id, 80)}  ${colors.dim(started_at ?? '')}`,
      ...wrap(safeLine(message, MAX_MESSAGE_LENGTH), style.columns - 4).map((line) => `    ${line}`),
    ]),
    ...(counts[change] > shown.length ? [colors.dim(`  and ${decimal(counts[change] - shown.length, 0)} more`)] : []),
  ];
}

/** The text ends with a line feed. */
export function prettyDifference(difference: SetDifference, style: Style): string {
  const { ruleset, shadows, compared, not_compared, rules } = difference;
  const { colors } = style;
  const rows = rules.map((row): Cell[] => [
    `${safeLine(row.rule, 60)}${row.presence === 'both' ? '' : ` (${row.presence})`}`,
    ...CHANGES.map((change) => countCell(row[change], colors[PAINTS[change]], colors)),
    countCell(row.candidate.inconclusive + row.candidate.error, colors.yellow, colors),
  ]);
  const instead = shadows === null ? 'been active' : `replaced ${shadows === ruleset ? 'its active version' : shadows}`;
  const skipped = not_compared > 0 ? `, leaving out ${plural(not_compared, 'run')} still open or just expired` : '';
  const lines = [
    colors.bold(safeLine(`If ${ruleset} had ${instead} on ${plural(compared, 'run')}${skipped}:`)),
    '',
    ...columns(['rule', ...CHANGES.map((change) => CHANGE_WORDS[change]), 'cannot decide'], rows, colors),
    ...rules.flatMap((row) => CHANGES.flatMap((change) => exampleLines(row, change, style))),
  ];
  return `${lines.join('\n')}\n`;
}
