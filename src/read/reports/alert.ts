import type { Alert } from '../../../processors/publishing/notices.js';
import { verdictLines } from './pretty-verdicts.js';
import { type Style, safeLine } from './terminal.js';

/** The text ends with a line feed. */
export function prettyAlert(
  { status, atMs, subject, finding, verdict, review }: Alert,
  url: string,
  style: Style,
): string {
  const { colors } = style;
  const time = new Date(atMs).toTimeString().slice(0, 8);
  const who = [...new Set([subject.service, subject.agent])].filter((name) => name !== null).join('/');
  const place = [who, subject.trajectoryId, finding.step !== null && `step ${finding.step}`];
  const heading = `${colors.dim(time)}  ${safeLine(place.filter(Boolean).join(' · '), 200)}`;
  const ending = review ? `marked ${review.status} by ${safeLine(review.by, 60)}` : 'retracted';
  const retracted = colors.green(`↩ ${safeLine(verdict.rule, 80)} ${ending}`);
  const body =
    status === 'firing'
      ? verdictLines({ ...verdict, grade: 'fail', reason: null }, finding.message, 2, style)
      : [`  ${retracted}  ${colors.dim(safeLine(finding.message, 200))}`];
  return `${[heading, ...body, `  ${colors.dim(safeLine(url))}`].join('\n')}\n`;
}
