import type { VNode } from 'preact';
import type { FindingStatus } from '../../contracts/findings.js';

export const STATUS_WORDS: Readonly<Record<FindingStatus, string>> = {
  open: 'Open',
  confirmed: 'Confirmed',
  false_alarm: 'False alarm',
  accepted: 'Accepted',
  retracted: 'Retracted',
};

/** Each status borrows the colour of a grade. */
export const STATUS_TONES: Readonly<Record<FindingStatus, string>> = {
  open: 'accent',
  confirmed: 'fail',
  false_alarm: 'pass',
  accepted: 'inconclusive',
  retracted: 'not_applicable',
};

export const StatusBadge = ({ status }: { status: FindingStatus }): VNode => (
  <span class={`badge ${STATUS_TONES[status]}`}>{STATUS_WORDS[status]}</span>
);
