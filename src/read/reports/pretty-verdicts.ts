import type { Grade } from '../../../processors/model/verdict.js';
import { withoutQuote } from '../../../processors/model/verdict.js';
import type { FindingView, VerdictView } from '../../../processors/views/types.js';
import { type Colors, type Style, safeLine, wrap } from './terminal.js';
import { guardMark, MARKS } from './words.js';

const PAINTS = { pass: 'green', fail: 'red', inconclusive: 'yellow', not_applicable: 'dim', error: 'magenta' } as const;
const MAX_MESSAGE_LENGTH = 1000;

export const painted = (grade: Grade, text: string, colors: Colors): string => colors[PAINTS[grade]](text);

export function verdictLines(verdict: VerdictView, message: string, indent: number, style: Style): string[] {
  const { colors, columns } = style;
  const { grade, mode, severity, reason } = verdict;
  const notes = [mode === 'shadow' && mode, grade === 'fail' ? severity : grade, reason].filter(Boolean).join(', ');
  const name = `${MARKS[grade]} ${safeLine(verdict.rule, 80)}`;
  const heading = `${name} (${safeLine(notes)})`;
  const shown = `${mode === 'shadow' ? colors.dim(name) : painted(grade, colors.bold(name), colors)}${colors.dim(heading.slice(name.length))}`;
  const text = safeLine(message, MAX_MESSAGE_LENGTH);
  const margin = ' '.repeat(indent);
  if (indent + heading.length + 2 + text.length <= columns) return [`${margin}${shown}  ${text}`];
  return [`${margin}${shown}`, ...wrap(text, Math.max(30, columns - indent - 2)).map((line) => `${margin}  ${line}`)];
}

/** The sentence that gave an order gets lines of its own, so that it cannot be taken for our words. */
export function findingLines(
  verdict: VerdictView,
  finding: FindingView,
  indent: number,
  style: Style,
  around = (message: string) => message,
): string[] {
  const quote = safeLine(finding.source?.quote ?? '', MAX_MESSAGE_LENGTH);
  const quoted = quote === '' ? [] : wrap(quote, Math.max(30, style.columns - indent - 4));
  return [
    ...verdictLines(verdict, around(guardMark(finding) + withoutQuote(finding)), indent, style),
    ...quoted.map((line) => `${' '.repeat(indent + 2)}${style.colors.yellow(`> ${line}`)}`),
  ];
}
