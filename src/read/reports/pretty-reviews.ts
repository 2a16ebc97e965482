import type { Fate, ReviewDifference } from '../../../processors/statistics/review-difference.js';
import { plural } from '../../../processors/util/text.js';
import { decimal } from './figures.js';
import { type Style, safeLine, wrap } from './terminal.js';

const MAX_LOST_SHOWN = 20;
const MAX_MESSAGE_LENGTH = 400;

const totalOf = ({ kept, dropped, undecided }: Record<Fate, number>): number => kept + dropped + undecided;

/** Gives a phrase such as "keeps all 9 confirmed", or nothing if there are none of the kind. */
function phrase(verb: string, part: number, fates: Record<Fate, number>, one: string, many = one): string[] {
  const total = totalOf(fates);
  if (total === 0) return [];
  const share = part < total ? `${decimal(part, 0)} of` : total > 1 ? 'all' : 'the';
  return [`${verb} ${share} ${plural(total, one, many)}`];
}

/** The text is empty if no finding was reviewed, and otherwise starts and ends with a line feed. */
export function prettyReviews({ confirmed, false_alarm, accepted, lost }: ReviewDifference, style: Style): string {
  const { colors } = style;
  const undecided = confirmed.undecided + false_alarm.undecided + accepted.undecided;
  const phrases = [
    ...phrase('drops', false_alarm.dropped, false_alarm, 'false alarm', 'false alarms'),
    ...phrase('keeps', confirmed.kept, confirmed, 'confirmed'),
    ...phrase('keeps', accepted.kept, accepted, 'accepted'),
    ...(undecided > 0 ? [`cannot decide ${decimal(undecided, 0)}`] : []),
  ];
  const last = phrases.pop();
  if (last === undefined) return '';
  const lines = [
    '',
    colors.bold(`Of the reviewed findings, it ${[...phrases, phrases.length > 0 ? `and ${last}` : last].join(', ')}.`),
    ...lost.slice(0, MAX_LOST_SHOWN).flatMap(({ id, rule, trajectory_id, step, message, change }) => {
      const place = safeLine([rule, trajectory_id, ...(step === null ? [] : [`step ${step}`])].join(' · '), 200);
      return [
        `  ${colors.red(`confirmed, and ${change}:`)} ${id}  ${colors.dim(place)}`,
        ...wrap(safeLine(message, MAX_MESSAGE_LENGTH), style.columns - 4).map((line) => `    ${line}`),
      ];
    }),
    ...(lost.length > MAX_LOST_SHOWN
      ? [colors.dim(`  and ${decimal(lost.length - MAX_LOST_SHOWN, 0)} more, which --format json lists`)]
      : []),
  ];
  return `${lines.join('\n')}\n`;
}
