/** Says what a guard needs to know of a requirement for an earlier step. */

import { formatPath } from '../../json/path.js';
import type { Gap, Step } from '../../model/trajectory.js';
import { formatDuration } from '../../util/units.js';
import type { Evidence } from '../define.js';
import { ANY_GAP } from '../observations.js';
import { describeJoin } from './join-key.js';
import type { Requirement } from './prerequisites.js';

/** Whether a call is covered does not depend on the other calls. */
export const isPerCall = ({ once, up_to }: Requirement): boolean => !once && up_to.length === 0;

/**
 * A step that was seen covers a call whatever else is lost, unless something could have used it up or cancelled it. That
 * would have come later, so it is not among the oldest steps. But a sum, and whether there was a reset, reach back to them.
 */
export function gapsIgnoredBy({ once, reset_by, only_if_reset, up_to }: Requirement): readonly Gap[] {
  if (only_if_reset || up_to.length > 0) return [];
  return once || reset_by ? ['overflow'] : ANY_GAP;
}

/** Completes "the call needs". */
export function adviceOn(requirement: Requirement, step: Step, evidence: Evidence): string {
  const { after, same, once, within, reset_by, up_to } = requirement;
  const limits = up_to.map(
    ({ own, part, other }) => `the calls' ${formatPath(own)} may add up to at most its ${formatPath([part, ...other])}`,
  );
  const terms = [
    `an earlier ${after.terms}${describeJoin(same, step, 'own', evidence)} that has finished`,
    within !== undefined && `within the last ${formatDuration(within)}`,
    reset_by && `after the latest ${reset_by.terms}`,
    once && 'that no other call has used',
  ];
  return [terms.filter(Boolean).join(', '), ...limits].join('; ');
}
