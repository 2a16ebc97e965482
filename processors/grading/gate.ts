/** Decides whether a rule applies to a run, from its set's `applies_to` and its own `when`. */

import type { Trace } from '../model/trajectory.js';
import type { Due } from '../model/verdict.js';
import type { RuleResult } from '../rules/define.js';
import { assessmentOf, both, type Observation, type Truth, unknownFromGap, unnamed } from '../rules/observations.js';
import type { RuleSet } from '../rules/rule-set.js';
import { sharesVersions } from '../views/trace-values.js';
import type { RuleTask, ScopedEvidence } from './evidence.js';

type Gate = { readonly truth: false; readonly explanation: string } | { readonly truth: Exclude<Truth, false> };

const OPEN: Gate = { truth: true };

type Restriction = RuleSet['restrictions'][number];

/** The traces of a conversation that ran a version which `fits`. */
const tracesOfVersion = ({ trajectory }: ScopedEvidence, fits: Restriction['fits']): Trace[] =>
  trajectory.traces.filter(
    (trace) => sharesVersions(trace, trajectory) && trace.version !== null && fits(trace.version),
  );

/** Whether the guard is deciding, and nothing has told it the field. Each trace has a version of its own. */
function isUnnamed(field: Restriction['field'], evidence: ScopedEvidence): boolean {
  const { asked } = evidence;
  return asked !== undefined && (field === 'version' ? evidence.traceOf(asked.traceId) : evidence)?.[field] === null;
}

export function gateOf({ rule: { when }, set: { restrictions }, evidence }: RuleTask): Gate {
  if (!when && restrictions.length === 0) return OPEN;
  let truth: Truth = true;
  for (const { field, wanted, fits } of restrictions) {
    const value = evidence[field];
    if (value !== null && fits(value)) continue;
    if (field === 'version' && evidence.traceId === null && tracesOfVersion(evidence, fits).length > 0) continue;
    // A resource comes with every span, but the outermost agent is known only once its own span has come.
    if (evidence.gaps.includes('no_end') && (field === 'agent' || (field === 'version' && value === null))) {
      truth = unknownFromGap('no_end');
    } else if (isUnnamed(field, evidence)) {
      truth = unnamed(field);
    } else {
      return { truth: false, explanation: `the rule set applies only to the ${field} ${wanted.join(' or ')}` };
    }
  }
  truth = both(when?.holds(evidence) ?? true, truth);
  return truth === false ? { truth, explanation: `\`${when?.source}\` is false` } : { truth };
}

/** Gives a test of whether the rule judges a trace, or undefined if it judges all of them. */
export function versionFilterOf({ set, evidence }: RuleTask): ((traceId: string) => boolean) | undefined {
  const fits = set.restrictions.find(({ field }) => field === 'version')?.fits;
  if (!fits || evidence.traceId !== null) return undefined;
  return (traceId) => {
    const trace = evidence.traceOf(traceId);
    return !trace || !sharesVersions(trace, evidence.trajectory) || trace.version === null || fits(trace.version);
  };
}

/** A set for some versions reads the whole of a conversation that outlasts a release, and judges only their steps. */
export function withinVersions(task: RuleTask, result: RuleResult): RuleResult {
  const judgesTrace = versionFilterOf(task);
  if (!judgesTrace) return result;
  const isJudged = ({ step, traceId }: Observation): boolean => judgesTrace(step?.traceId ?? traceId ?? '');
  const { observations = [] } = assessmentOf(result);
  return observations.every(isJudged) ? result : observations.filter(isJudged);
}

/** A finding must wait until everything that its rule's conditions read has arrived. */
export function earliestDue({ rule: { when, selectors }, set }: RuleTask, hasEnded: boolean): Due {
  const reads = (name: string): boolean => when?.reads.has(name) ?? false;
  if (reads('steps') || reads('output') || reads('usage')) return 'closed';
  const awaitsAgentSpan =
    ['input', 'agent', 'version', 'case', 'reward', 'workspace'].some(reads) ||
    set.restrictions.some(({ field }) => field === 'agent') ||
    selectors.some((selector) => selector.awaitsAgentSpan);
  if (awaitsAgentSpan && !hasEnded) return 'ended';
  // An approval may be recorded by another service, whose spans come when they come.
  return selectors.some(({ parts }) => parts.where?.context.includes('approval')) ? 'settled' : 'at_once';
}
