import { plural } from '../../../processors/util/text.js';
import type { FindingStatus } from '../../contracts/findings.js';
import type { FindingsPage, ListedFinding } from '../api/finding-schemas.js';
import { type Style, safeLine, wrap } from './terminal.js';
import { valueText } from './words.js';

const PAINTS = { open: 'red', confirmed: 'red', false_alarm: 'green', accepted: 'green', retracted: 'dim' } as const;
const MAX_MESSAGE_LENGTH = 1000;
const MAX_NAME_LENGTH = 80;

function findingLines(finding: ListedFinding, { colors, columns }: Style): string[] {
  const { status, step, tool, args } = finding;
  const width = columns - 2;
  const rule = safeLine(`${finding.ruleset}/${finding.rule}`, MAX_NAME_LENGTH);
  const notes = [finding.mode === 'shadow' && finding.mode, finding.severity, finding.blocked && 'blocked'].filter(
    Boolean,
  );
  const who = [...new Set([finding.service, finding.agent])].filter((name) => name !== null).join('/');
  const labels = Object.entries(finding.labels).map(([key, value]) => `${key}:${value}`);
  const place = [finding.at, who, finding.trajectory_id, ...labels].filter(Boolean).join(' · ');
  const call = [step !== null && `step ${step}`, tool, args !== null && valueText(args)].filter(Boolean).join(' · ');
  const reviews = finding.reviews.map(
    ({ at, status, by, note }) => `${at} · ${status} by ${by}${note ? `: ${note}` : ''}`,
  );
  const paragraph = (text: string): string[] => wrap(safeLine(text, MAX_MESSAGE_LENGTH), width);
  const body = [
    ...paragraph(finding.message),
    ...(call ? [safeLine(call, width)] : []),
    ...[...paragraph(place), ...reviews.flatMap(paragraph), safeLine(finding.url)].map(colors.dim),
  ];
  const heading = `${safeLine(finding.id)}  ${colors[PAINTS[status]](status)}  ${colors.bold(rule)} ${colors.dim(`(${notes.join(', ')})`)}`;
  return [heading, ...body.map((line) => `  ${line}`), ''];
}

/** `status` is what was asked for. The text ends with a line feed. */
export function prettyFindings({ findings, total }: FindingsPage, status: FindingStatus | 'all', style: Style): string {
  const all = plural(total, status === 'all' ? 'finding' : `${status} finding`);
  const footer = findings.length < total ? `${findings.length} of ${all}; --limit shows more` : all;
  return `${[...findings.flatMap((finding) => findingLines(finding, style)), footer].join('\n')}\n`;
}
