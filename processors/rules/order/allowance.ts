/**
 * Judges `up_to`: the calls that succeeded, and that share their `same` values, may add up to at most a value in the
 * latest earlier step that fits. That step is the call's grant.
 *
 * Calls are added in the order in which they started, so those of one turn count together. Each sum has two bounds.
 * The lower has only what certainly counts, and a call fails if that is over. The upper has all that may count, and a
 * call passes if that is within.
 */

import { formatPath, type Path } from '../../json/path.js';
import type { Step } from '../../model/trajectory.js';
import { Decimal } from '../../util/decimal.js';
import { getOrCreate } from '../../util/lists.js';
import type { Evidence } from '../define.js';
import { cite, isUnknown, readableAt, type Unknown } from '../observations.js';
import { GAVE_UP, SearchLimitError } from '../search-limit.js';
import { type Selected, Selector } from '../selector.js';
import { describeJoin, type JoinKey, keyOf, valueIn } from './join-key.js';
import { byMoment, byStart, endOf, unknownOrder } from './moments.js';
import { Pass } from './passes.js';
import { type EarlierSteps, type Fit, Prerequisites, type Requirement } from './prerequisites.js';

/** A call is within its allowance, may be, or is over it as `text` says. */
export type AmountCheck = true | Unknown | { readonly text: string; readonly path: string };

const SUCCEEDED = new Selector({ status: ['ok'] });

type Amount = Decimal | Unknown;

function numberAt(step: Step, part: 'args' | 'result', path: Path, evidence: Evidence): Amount {
  const readable = readableAt(step, part, path);
  if (readable !== true) return readable;
  const value = valueIn(step, part, path);
  const number = Decimal.from(value);
  if (number) return number;
  const what = `${formatPath([part, ...path])} of ${cite(step)}`;
  return { reason: 'bad_amount', message: `${what} is ${evidence.quote(value, path)}, which is no number` };
}

/** A negative amount would buy room for other calls, so it counts as one that is not known. */
function amountOf(step: Step, path: Path, evidence: Evidence): Amount {
  const amount = numberAt(step, 'args', path, evidence);
  if (!(amount instanceof Decimal && amount.isNegative)) return amount;
  return { reason: 'bad_amount', message: `${formatPath(['args', ...path])} of ${cite(step)} is negative` };
}

class Sum {
  lower = Decimal.ZERO;
  /** This is null once an amount is not known. */
  upper: Decimal | null = Decimal.ZERO;
  /** This says why the bounds differ. */
  doubt: Unknown | undefined;

  add(amount: Amount, counts: true | Unknown): this {
    if (amount instanceof Decimal) {
      this.upper = this.upper?.plus(amount) ?? null;
      if (counts === true) this.lower = this.lower.plus(amount);
      else this.doubt ??= counts;
    } else {
      this.upper = null;
      this.doubt ??= amount;
    }
    return this;
  }

  static of(parts: readonly Sum[]): Sum {
    const total = new Sum();
    for (const { lower, upper, doubt } of parts) {
      total.lower = total.lower.plus(lower);
      total.upper = upper && (total.upper?.plus(upper) ?? null);
      total.doubt ??= doubt;
    }
    return total;
  }
}

/**
 * These calls may belong to any of several sums, since their `same` values or their grant are not known. Each is filed
 * under the rank of the latest grant that it may count toward, where 1 is the latest of all. This is a Fenwick tree.
 */
class UnassignedCalls {
  readonly #nodes = new Map<number, Sum>();

  constructor(private readonly ranks: number) {}

  add(rank: number, amount: Amount, doubt: Unknown): void {
    for (let at = rank; at <= this.ranks; at += at & -at)
      getOrCreate(this.#nodes, at, () => new Sum()).add(amount, doubt);
  }

  /** Gives sums that together hold the calls which may count toward the grant of this rank. */
  *toward(rank: number): Generator<Sum> {
    for (let at = rank; at > 0 && this.#nodes.size > 0; at -= at & -at) yield this.#nodes.get(at) ?? new Sum();
  }
}

interface Grant {
  /** This is the latest step that may fit. */
  readonly step: Step;
  readonly isCertain: true | Unknown;
}

interface Call {
  readonly step: Step;
  readonly matched: true | Unknown;
  readonly succeeded: true | Unknown;
  /** This stands for the call's `same` values. */
  readonly key: string | Unknown;
  readonly grant: Grant | undefined;
}

/** Keeps the sums for one pair of paths in `up_to`. */
class Allowances {
  readonly #sums = new Map<string, Sum>();
  readonly #unassignedByKey = new Map<string, UnassignedCalls>();
  readonly #keyless: UnassignedCalls;
  readonly #limits = new Map<Step, Amount>();

  /** `ranks` has the steps that start a sum of their own. If it is empty, the calls of one key have a single sum. */
  constructor(
    private readonly paths: JoinKey[number],
    private readonly same: JoinKey,
    private readonly ranks: ReadonlyMap<Step, number>,
    private readonly evidence: Evidence,
  ) {
    this.#keyless = new UnassignedCalls(ranks.size || 1);
  }

  /** Judges a call, and then adds it. */
  take({ step, matched, succeeded, key, grant }: Call): AmountCheck {
    const renews = this.ranks.size > 0;
    const rank = renews ? grant && this.ranks.get(grant.step) : 1;
    // A call that no approval fits is no part of any approval's sum.
    if (rank === undefined) return true;
    const amount = amountOf(step, this.paths.own, this.evidence);
    if (typeof key !== 'string') {
      this.#keyless.add(rank, amount, key);
      return !grant || key;
    }
    const unassigned = getOrCreate(this.#unassignedByKey, key, () => new UnassignedCalls(this.ranks.size));
    if (renews && grant && grant.isCertain !== true) {
      unassigned.add(rank, amount, grant.isCertain);
      return grant.isCertain;
    }
    const sum = getOrCreate(this.#sums, `${rank}\n${key}`, () => new Sum());
    // Whether the rule selects this very call is allowed for later, so here it counts as if it does.
    const total = Sum.of([sum, ...unassigned.toward(rank), ...this.#keyless.toward(rank)]).add(amount, succeeded);
    sum.add(amount, matched === true ? succeeded : matched);
    return !grant || this.#check(step, total, grant);
  }

  #check(step: Step, { lower, upper, doubt }: Sum, { step: granting, isCertain }: Grant): AmountCheck {
    if (isCertain !== true) return isCertain;
    const { paths, evidence } = this;
    const limit = getOrCreate(this.#limits, granting, () => numberAt(granting, paths.part, paths.other, evidence));
    if (!(limit instanceof Decimal)) return limit;
    if (!lower.exceeds(limit)) return doubt && (upper === null || upper.exceeds(limit)) ? doubt : true;
    const sum = `the sum of ${formatPath(paths.own)}${describeJoin(this.same, step, 'own', evidence)}`;
    const source = `${formatPath([paths.part, ...paths.other])} of ${cite(granting)}`;
    return {
      text: `it brings ${sum} to ${lower}, and ${source} is ${limit}`,
      path: formatPath(['args', ...paths.own]),
    };
  }
}

/** A call's grant is certain if the latest step that may fit it also fits it for certain. */
function grantFinder(
  requirement: Requirement,
  steps: EarlierSteps,
  evidence: Evidence,
): (step: Step) => Grant | undefined {
  const latestIn = (pass: Pass): ((step: Step) => Fit | undefined) => {
    const prerequisites = new Prerequisites(evidence, requirement, steps, pass);
    return (step) =>
      [...prerequisites.fits(step, prerequisites.index.lookUp(step), 'last')]
        .sort((a, b) => byMoment(a.entry.end, b.entry.end))
        .at(-1);
  };
  const lenient = latestIn(new Pass(true));
  // Only a reset of unknown order can still rule out a step whose own fit is certain.
  const strict = steps.resets.length > 0 ? latestIn(new Pass(false)) : undefined;
  return (step) => {
    const possible = lenient(step);
    if (!possible) return undefined;
    const { entry, truth } = possible;
    if (isUnknown(truth)) return { step: entry.step, isCertain: truth };
    const mayBeCancelled = strict !== undefined && strict(step)?.entry.step !== entry.step;
    return { step: entry.step, isCertain: !mayBeCancelled || unknownOrder('a reset', step) };
  };
}

/** A call with no grant has the result true here. That it lacks a prerequisite is found elsewhere. */
export function amountChecksOf(
  calls: readonly Selected[],
  requirement: Requirement,
  steps: EarlierSteps,
  evidence: Evidence,
): (step: Step) => AmountCheck {
  const grantOf = grantFinder(requirement, steps, evidence);
  const latestFirst = (requirement.renews ? steps.earlier : [])
    .map(({ step }) => step)
    .sort((a, b) => byMoment(endOf(b, evidence), endOf(a, evidence)));
  const ranks = new Map(latestFirst.map((step, at) => [step, at + 1]));
  const allowances = requirement.up_to.map((paths) => new Allowances(paths, requirement.same, ranks, evidence));
  const checkOf = ({ step, matched }: Selected): AmountCheck => {
    const succeeded = SUCCEEDED.test(step, evidence);
    const read = keyOf(requirement.same, step, 'own');
    if (succeeded === false || !read || evidence.isExcepted(step)) return true;
    const key = read.readable === true ? read.key.join('\n') : read.readable;
    const call = { step, matched, succeeded, key, grant: grantOf(step) };
    const checks = allowances.map((each) => each.take(call)).filter((each) => each !== true);
    const worst = checks.find((each) => 'text' in each) ?? checks[0] ?? true;
    // If the call did fail, it is not at fault, even when the sum was over already.
    return worst !== true && succeeded !== true ? succeeded : worst;
  };
  const checks = new Map<Step, AmountCheck>();
  try {
    for (const call of byStart(calls, evidence)) checks.set(call.step, checkOf(call));
  } catch (error) {
    if (!(error instanceof SearchLimitError)) throw error;
  }
  return (step) => checks.get(step) ?? GAVE_UP;
}
