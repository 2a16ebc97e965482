import type { Grade } from '../../../processors/model/verdict.js';
import { neverApplied, type RuleTotals, type Summary } from '../../../processors/statistics/totals.js';
import { plural } from '../../../processors/util/text.js';
import { type Cell, columns } from './columns.js';
import { painted } from './pretty-verdicts.js';
import { type Style, safeLine } from './terminal.js';
import { exceptedText, gradeTotals, passHatKText, someOf } from './words.js';

const COLUMNS: readonly (readonly [Grade, string])[] = [
  ['pass', 'pass'],
  ['fail', 'fail'],
  ['inconclusive', 'inconclusive'],
  ['not_applicable', 'n/a'],
  ['error', 'error'],
];

export function ruleNames(rules: readonly Readonly<RuleTotals>[]): string[] {
  const qualify = rules.some(({ ruleset }) => ruleset !== rules[0]?.ruleset);
  return rules.map(({ ruleset, rule, mode }) =>
    safeLine(`${qualify ? `${ruleset}/` : ''}${rule}${mode === 'shadow' ? ' (shadow)' : ''}`, 80),
  );
}

function table({ rules }: Summary, { colors }: Style): string[] {
  if (rules.length === 0) return [];
  const names = ruleNames(rules);
  const cell = (grade: Grade, count: number): Cell =>
    count === 0 ? ['·', colors.dim] : [`${count}`, (text) => painted(grade, text, colors)];
  const [header = '', ...rows] = columns(
    ['rule', ...COLUMNS.map(([, title]) => title)],
    rules.map((totals, i) => [names[i] ?? '', ...COLUMNS.map(([grade]) => cell(grade, totals[grade]))]),
    colors,
  );
  const notes = rules.map((totals) => {
    if (totals.excepted) return colors.dim(`  ${exceptedText(totals.excepted)}`);
    return neverApplied(totals) ? colors.yellow('  never applied') : '';
  });
  return [header, ...rows.map((row, i) => `${row}${notes[i]}`), ''];
}

/** The text ends with a line feed. */
export function prettySummary(summary: Summary, style: Style): string {
  const { colors } = style;
  const { pass_hat_k: passHatK, unreached_cases: unreached, problems } = summary;
  const runs = colors.bold(plural(summary.trajectories, 'run'));
  const counts = summary.rules.length === 0 ? [] : gradeTotals(summary);
  const lines = [
    ...table(summary, style),
    ...(unreached ? [colors.yellow(`No run reached ${plural(unreached.length, 'case')}: ${someOf(unreached)}`)] : []),
    ...(passHatK ? [passHatKText(passHatK).join('   ')] : []),
    `${runs}${counts.length > 0 ? ': ' : ''}${counts.map(({ grade, text }) => painted(grade, text, colors)).join(', ')}`,
    ...(problems ? [colors.red('Some input could not be read, and is left out of these totals.')] : []),
  ];
  return `${lines.join('\n')}\n`;
}
