import type { Histogram, Meter } from '@opentelemetry/api';
import type { RuleInfo } from '../../../processors/model/verdict.js';
import type { Decision, GuardService } from '../../contracts/guard.js';
import { Overloaded, UserError } from '../../util/errors.js';
import { Counter, type Series } from './counter.js';

const SECONDS_BUCKETS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5];
const FAILURES = ['backlog', 'disk_full', 'unavailable', 'internal'] as const;

/** Every label comes from the rule files, so no traffic can add a series. */
export class GuardMetrics {
  readonly #decisions: Counter;
  readonly #failures: Counter;
  readonly #seconds: Histogram;
  #guarding: readonly RuleInfo[] = [];

  constructor(meter: Meter) {
    this.#decisions = new Counter(meter, 'trailcheck_guard_decisions_total', 'Checks, by the rule that decided.');
    this.#failures = new Counter(meter, 'trailcheck_guard_failures_total', 'Requests that the guard could not answer.');
    for (const reason of FAILURES) this.#failures.series({ reason });
    this.#seconds = meter.createHistogram('trailcheck_guard_decision_seconds', {
      description: 'The time from a check to its decision, the sync included.',
      advice: { explicitBucketBoundaries: SECONDS_BUCKETS },
    });
  }

  /** Call at start-up and on every reload: Prometheus sees a first refusal as a rise only if it has seen the 0. */
  declare(rules: readonly RuleInfo[]): void {
    this.#guarding = rules.filter(({ guard, mode }) => guard && mode === 'active');
    if (this.#guarding.length === 0) return;
    this.#series('allow');
    for (const rule of this.#guarding) this.#series(rule.guard ?? '', rule);
  }

  measuring(guard: GuardService): GuardService {
    const countFailure = (error: unknown): never => {
      const reason = error instanceof Overloaded ? error.reason : 'internal';
      if (!(error instanceof UserError)) this.#failures.series({ reason }).count += 1;
      throw error;
    };
    return {
      check: async (check) => {
        const beganMs = performance.now();
        const answer = await guard.check(check).catch(countFailure);
        this.#seconds.record((performance.now() - beganMs) / 1000);
        this.#series(answer.decision, this.#deciderOf(answer)).count += 1;
        return answer;
      },
      result: (result) => guard.result(result).catch(countFailure),
      approval: (approval) => guard.approval(approval).catch(countFailure),
    };
  }

  /** A check counts once, under the first of the strongest rules that it broke. A person's refusal has an `ask` rule. */
  #deciderOf({ decision, findings }: Decision): RuleInfo | undefined {
    const broken = this.#guarding.filter(({ ruleset, id }) =>
      findings.some((finding) => finding.ruleset === ruleset && finding.rule === id),
    );
    return broken.find(({ guard }) => guard === decision) ?? broken[0];
  }

  #series(decision: string, rule?: RuleInfo): Series {
    return this.#decisions.series({ decision, ruleset: rule?.ruleset ?? '', rule: rule?.id ?? '' });
  }
}
