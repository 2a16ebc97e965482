import { createMasker, type Masker } from '../detectors/masker.js';
import { isLeftOut, type Trajectory } from '../model/trajectory.js';
import type { Verdict } from '../model/verdict.js';
import type { Quota, StepContribution } from '../quotas/contribution.js';
import { type Contributions, MemoryLedger, type Standings } from '../quotas/memory-ledger.js';
import { attributesNamedBy, detectorsOf, type LoadedRule, pricesOf, type RuleSet } from '../rules/rule-set.js';
import { withCost } from '../rules/spending/spending.js';
import { spread } from '../util/lazy.js';
import { annotate } from './annotate.js';
import { createAudit } from './audit.js';
import { decide, errorVerdict, plainVerdict } from './decide.js';
import { evidenceOf, type RuleTask, type ScopedEvidence } from './evidence.js';
import { taskOf } from './excepting.js';
import { gateOf, withinVersions } from './gate.js';
import type { Grader } from './grader.js';
import { approvedFindingsOf, withDecisions } from './guard-findings.js';
import { Guards } from './guards.js';
import { contributionsTo, quotasOf } from './quotas.js';

const consults = (rule: LoadedRule): boolean => rule.definition.consult !== undefined;
const isPure = (rule: LoadedRule): boolean => !consults(rule);

/**
 * A rule that guards is graded on the calls that it decided by, or it would fault a call for one that was refused. Once
 * a person has let a call through, each call beyond a limit gets a finding, or the accepted one would hide the rest.
 */
function asGuarded(evidence: ScopedEvidence, { info }: LoadedRule): ScopedEvidence {
  const steps = evidence.steps.filter((step) => !isLeftOut(step));
  return spread(evidence, { steps, reportsEach: steps.some((step) => approvedFindingsOf(step, info).length > 0) });
}

function runCheck(task: RuleTask, standings: Standings | undefined): Verdict {
  const { rule, evidence } = task;
  try {
    const gate = gateOf(task);
    if (gate.truth === false) return plainVerdict(task, 'not_applicable', gate.explanation);
    const result = rule.definition.check?.(evidence, rule.prepared, standings?.get(rule.info)) ?? [];
    return decide(task, withinVersions(task, result), gate.truth);
  } catch (error) {
    return errorVerdict(task, error);
  }
}

async function runConsult(task: RuleTask, graded: readonly Verdict[]): Promise<Verdict[]> {
  const { rule, set, evidence } = task;
  try {
    const gate = gateOf(task);
    if (gate.truth === false) return [plainVerdict(task, 'not_applicable', gate.explanation)];
    // The verdict would be inconclusive whatever the reply, so no request is made.
    if (gate.truth !== true) return [decide(task, [], gate.truth)];
    const siblings = set.rules.filter((other) => other !== rule);
    const result = await rule.definition.consult?.({ ...evidence, rule: rule.info, siblings, graded }, rule.prepared);
    return result ? [decide(task, withinVersions(task, result), true)] : [];
  } catch (error) {
    return [errorVerdict(task, error)];
  }
}

/** `masker` must mask everything that `detectorsOf(sets)` detects. */
export function createGrader(
  sets: readonly RuleSet[],
  masker: Masker = createMasker(detectorsOf(sets)),
  prices = pricesOf(sets),
): Grader {
  const quotas = quotasOf(sets);

  function tasksOf(trajectory: Trajectory, isWanted: (rule: LoadedRule) => boolean): RuleTask[] {
    const tasks: RuleTask[] = [];
    for (const set of sets) {
      let scopes: ReturnType<typeof evidenceOf> | undefined;
      for (const rule of set.rules) {
        if (!isWanted(rule)) continue;
        scopes ??= evidenceOf(trajectory, set, masker);
        for (const evidence of scopes[rule.info.scope]) {
          tasks.push(taskOf(rule, set, trajectory.guard && rule.guarding ? asGuarded(evidence, rule) : evidence));
        }
      }
    }
    return tasks;
  }

  function gradeAll(tasks: readonly RuleTask[], trajectory: Trajectory, standings: Standings | undefined): Verdict[] {
    const verdicts = tasks.map((task) => runCheck(task, standings));
    return trajectory.guard ? withDecisions(verdicts, trajectory, masker) : verdicts;
  }

  function contributionsOf(trajectory: Trajectory): Contributions {
    const contributions = new Map<Quota, StepContribution[]>([...quotas.values()].map((quota) => [quota, []]));
    for (const task of tasksOf(trajectory, (rule) => quotas.has(rule))) {
      const own = contributions.get(quotas.get(task.rule) as Quota);
      for (const each of contributionsTo(task)) own?.push(each);
    }
    return contributions;
  }

  function standingsAlone(trajectory: Trajectory): Standings | undefined {
    if (quotas.size === 0) return undefined;
    const contributions = contributionsOf(trajectory);
    return new MemoryLedger().add(contributions).standingsOf(contributions);
  }

  return {
    rules: sets.flatMap(({ rules }) => rules.map(({ info }) => info)),
    exceptions: sets.flatMap(({ rules }) =>
      rules.flatMap(({ info, exceptions }) => exceptions.map((each) => ({ ...each, rule: info }))),
    ),
    masker,
    attributes: attributesNamedBy(sets),
    consults: sets.some(({ rules }) => rules.some(consults)),
    quotas: [...quotas.values()],
    contributionsOf,
    guards: new Guards(sets, quotas, masker),
    grade: (trajectory, standings = standingsAlone(trajectory)) =>
      gradeAll(tasksOf(trajectory, isPure), trajectory, standings),
    gradeAsGuard(trajectory, standings = standingsAlone(trajectory)) {
      const tasks = tasksOf(trajectory, ({ guarding }) => guarding !== undefined).map(({ rule, set, evidence }) =>
        taskOf(rule, set, spread(evidence, { reportsEach: true })),
      );
      return gradeAll(tasks, trajectory, standings).filter(({ rule }) => rule.guard);
    },
    async consult(trajectory, graded, traceIds) {
      const wanted = tasksOf(trajectory, consults).filter(
        ({ evidence: { traceId } }) => traceId === null || (traceIds?.has(traceId) ?? true),
      );
      return (await Promise.all(wanted.map((task) => runConsult(task, graded)))).flat();
    },
    annotate: (trajectory) =>
      sets.reduce(
        (sofar, set) => (set.mode === 'active' ? annotate(sofar, set).trajectory : sofar),
        prices ? withCost(trajectory, prices) : trajectory,
      ),
    audit: () => createAudit(sets, masker),
  };
}
