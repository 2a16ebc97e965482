import type { VNode } from 'preact';
import { GRADES, type Grade, KINDS, type Kind, type Mode } from '../../../processors/model/verdict.js';
import type { GradeCounts } from '../../../processors/statistics/rule-grades.js';
import { integer } from './format.js';
import { Icon } from './icon.js';

export const GRADE_WORDS: Readonly<Record<Grade, string>> = {
  fail: 'Fail',
  error: 'Rule error',
  inconclusive: 'Inconclusive',
  pass: 'Pass',
  not_applicable: 'Not applicable',
};

export const KIND_WORDS: Readonly<Record<Kind, { title: string; question: string }>> = {
  invariant: { title: 'Invariants', question: 'Did it keep to what must always hold?' },
  trajectory: { title: 'Trajectory', question: 'Did it take the expected steps?' },
  outcome: { title: 'Outcome', question: 'Did it get the right result?' },
};

export const gradedRuns = (counts: GradeCounts): number => GRADES.reduce((sum, grade) => sum + counts[grade], 0);

/** The share of all graded runs that failed. Where nothing was decided there is none, since 0% would read as a pass. */
export const failureRate = (counts: GradeCounts): number | null =>
  counts.fail + counts.pass === 0 ? null : counts.fail / gradedRuns(counts);

/** Groups active rules or verdicts by kind, with those in shadow last. No group is empty. */
export function byKind<T extends { kind: Kind; mode: Mode }>(all: readonly T[]): { title: string; members: T[] }[] {
  const active = all.filter(({ mode }) => mode === 'active');
  return [
    ...KINDS.map((kind) => ({ title: KIND_WORDS[kind].title, members: active.filter((each) => each.kind === kind) })),
    { title: 'Shadow, alerting nobody', members: all.filter(({ mode }) => mode === 'shadow') },
  ].filter(({ members }) => members.length > 0);
}

export function GradeBadge({ grade }: { grade: Grade | null }): VNode {
  return (
    <span class={`badge ${grade ?? 'not_applicable'}`}>
      {grade && <Icon name={grade} />}
      {grade ? GRADE_WORDS[grade] : 'No verdict yet'}
    </span>
  );
}

export function GradeBar({ counts }: { counts: GradeCounts }): VNode {
  const given = GRADES.filter((grade) => counts[grade] > 0);
  const label = given.map((grade) => `${GRADE_WORDS[grade]}: ${integer(counts[grade])}`).join(', ') || 'No verdicts';
  return (
    <span class="grade-bar" role="img" aria-label={label} title={label}>
      {given.map((grade) => (
        <span key={grade} class={grade} style={{ flexGrow: counts[grade] }} />
      ))}
    </span>
  );
}
