import { plural } from '../../../processors/util/text.js';
import type { Stops } from '../queries/stops.js';
import { type Cell, columns, countCell } from './columns.js';
import { decimal } from './figures.js';
import { type Style, safeLine } from './terminal.js';

/** The text is empty if no rule guards, and otherwise starts and ends with a line feed. */
export function prettyStops({ calls, stopped, rules }: Stops, { colors }: Style): string {
  if (rules.length === 0) return '';
  const rows = rules.map((row): Cell[] => [
    `${safeLine(row.rule, 60)} (${row.guard})`,
    countCell(row.stopped, colors.red, colors),
    countCell(row.runs, colors.reset, colors),
    countCell(row.undecided, colors.yellow, colors),
  ]);
  const caveat = 'A guard also stops a call that it cannot decide, unless it is told more than these spans hold.';
  const lines = [
    '',
    colors.bold(`As a guard, it would have stopped ${decimal(stopped, 0)} of ${plural(calls, 'call')}:`),
    '',
    ...columns(['rule', 'calls stopped', 'in runs', 'cannot decide'], rows, colors),
    ...(rules.some(({ undecided }) => undecided > 0) ? ['', caveat] : []),
  ];
  return `${lines.join('\n')}\n`;
}
