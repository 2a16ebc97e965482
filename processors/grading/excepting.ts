/**
 * Applies a rule's `except`, in the same way for every rule type.
 *
 * - The rule sees every step, so an excepted one still counts as a prerequisite, a source or a required call.
 * - Afterwards, what the rule reported at excepted steps is taken away.
 * - A rule that counts steps toward a limit, or reports only the first of several, asks `evidence.isExcepted` itself.
 *   Otherwise its one finding could fall on an excepted step, and hide the rest.
 * - Only an exception that is known to hold excuses anything.
 */

import type { Step } from '../model/trajectory.js';
import type { RuleResult } from '../rules/define.js';
import type { Exception } from '../rules/exceptions.js';
import { ANY_GAP, assessmentOf, both, isUnknown, type Observation, type Truth } from '../rules/observations.js';
import type { LoadedRule, RuleSet } from '../rules/rule-set.js';
import { spread } from '../util/lazy.js';
import { getOrCreate } from '../util/lists.js';
import type { RuleTask, ScopedEvidence } from './evidence.js';

/** The step's own span brings these, so they can change while it is pending. */
const SET_BY_SPAN = ['result', 'status', 'duration_ms'];

/** `undecided` means that an exception does not hold yet, and spans that are still to come may change that. */
type Cover = 'excepted' | 'undecided' | 'none';

const beganInTime = ({ untilMs }: Exception, startMs: number | null): boolean =>
  untilMs === undefined || (startMs !== null && startMs < untilMs);

const coverOf = (truth: Truth): Cover =>
  truth === true ? 'excepted' : isUnknown(truth) && truth.reason === 'no_end' ? 'undecided' : 'none';

const strongest = (covers: readonly Cover[]): Cover =>
  covers.includes('excepted') ? 'excepted' : covers.includes('undecided') ? 'undecided' : 'none';

/** One rule's exceptions, on one trace or one conversation. */
class Excepting {
  /** The rule must be given this, in place of the evidence that the rules of its set share. */
  readonly evidence: ScopedEvidence;
  readonly #steps = new Map<number, Cover>();
  readonly #runTruths = new Map<Exception, Truth>();

  constructor(
    private readonly exceptions: readonly Exception[],
    shared: ScopedEvidence,
  ) {
    this.evidence = spread(shared, { isExcepted: (step) => this.#coverOfStep(step) === 'excepted' });
  }

  /** Whether spans that are still to come may bring the step under an exception. */
  mayYetCover(step: Step): boolean {
    return this.#coverOfStep(step) === 'undecided';
  }

  /** Takes away what the exceptions cover, and says how much that was. */
  apply(result: RuleResult): RuleResult {
    const { observations: reported = [], ...rest } = assessmentOf(result);
    // If the whole run is excepted, so is whatever a gap in it may hide.
    const isGapExcepted = this.evidence.gaps.length > 0 && this.#coverOfRun({}) === 'excepted';
    const despite = isGapExcepted ? ANY_GAP : rest.despite;
    const covers = reported.map((each) => (each.step ? this.#coverOfStep(each.step) : this.#coverOfRun(each)));
    const asked = [...this.#steps.values()];
    const isAnyUndecided = asked.includes('undecided');
    const observations = reported.flatMap((each, at): Observation[] => {
      if (covers[at] === 'excepted') return this.#remainderOf(each);
      // An alert that the next span would retract is a false one. A count rests on other steps than its own.
      const waits = covers[at] === 'undecided' || (each.anyStep && isAnyUndecided);
      return [waits ? { ...each, awaitsException: true } : each];
    });
    const stepless = covers.filter((_, at) => !reported[at]?.step);
    const excepted = [...asked, ...stepless].filter((cover) => cover === 'excepted').length;
    const exceptedSteps = new Set([...this.#steps.keys()].filter((step) => this.#steps.get(step) === 'excepted'));
    if (!reported.some((each, at) => covers[at] === 'excepted' && each.basis !== 'undecided')) {
      return { ...rest, despite, observations, excepted, exceptedSteps };
    }
    // The rule's own score and explanation speak of findings that are now gone.
    return { applies: true, despite, observations, excepted, exceptedSteps };
  }

  /** An unknown that bears on the whole run stays, since what it hides may be a finding at some other step. */
  #remainderOf(observation: Observation): Observation[] {
    const { step, basis, anyStep, bearsOnRun } = observation;
    if (!step || basis !== 'undecided' || !(anyStep || bearsOnRun)) return [];
    return this.#coverOfRun(observation) === 'excepted' ? [] : [{ ...observation, step: null }];
  }

  #coverOfStep(step: Step): Cover {
    const { evidence } = this;
    return getOrCreate(this.#steps, step.index, () => {
      // A step that is known only from a chat history has no time of its own, but began before its trace ended.
      const startMs = step.startMs ?? evidence.traceOf(step.traceId)?.endMs ?? null;
      const covers = this.exceptions.map((exception): Cover => {
        const { where } = exception;
        const ofRun = beganInTime(exception, startMs) && this.#holdsOnRun(exception);
        if (ofRun === false) return 'none';
        const cover = coverOf(both(ofRun, where?.holds(step, evidence) ?? true));
        const mayChange = step.status === 'pending' && SET_BY_SPAN.some((name) => where?.reads.has(name));
        return cover === 'none' && mayChange ? 'undecided' : cover;
      });
      return strongest(covers);
    });
  }

  /** Only an exception with no `where` can cover what has no step. It goes by the start of the trace concerned. */
  #coverOfRun({ traceId }: Pick<Observation, 'traceId'>): Cover {
    const { evidence } = this;
    const trace = evidence.traceOf(evidence.traceId ?? traceId ?? '') ?? evidence.trajectory.traces.at(-1);
    const current = this.exceptions.filter((each) => !each.where && beganInTime(each, trace?.startMs ?? null));
    return strongest(current.map((each) => coverOf(this.#holdsOnRun(each))));
  }

  #holdsOnRun(exception: Exception): Truth {
    return getOrCreate(this.#runTruths, exception, () => exception.when?.holds(this.evidence) ?? true);
  }
}

export function taskOf(rule: LoadedRule, set: RuleSet, evidence: ScopedEvidence): RuleTask {
  if (rule.exceptions.length === 0) return { rule, set, evidence };
  const excepting = new Excepting(rule.exceptions, evidence);
  return {
    rule,
    set,
    evidence: excepting.evidence,
    except: (result) => excepting.apply(result),
    mayYetBeExcepted: (step) => excepting.mayYetCover(step),
  };
}
