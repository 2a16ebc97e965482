import { createMasker, type Masker } from '../detectors/masker.js';
import type { Trajectory } from '../model/trajectory.js';
import type { Verdict } from '../model/verdict.js';
import { attributesNamedBy, detectorsOf, type LoadedRule, type RuleSet } from '../rules/rule-set.js';
import { annotate } from './annotate.js';
import { createAudit } from './audit.js';
import { decide, errorVerdict, plainVerdict } from './decide.js';
import { evidenceOf, type RuleTask, type ScopedEvidence } from './evidence.js';
import { Excepting } from './excepting.js';
import { gateOf, withinVersions } from './gate.js';
import type { Grader } from './grader.js';

const consults = (rule: LoadedRule): boolean => rule.definition.consult !== undefined;

function taskOf(rule: LoadedRule, set: RuleSet, evidence: ScopedEvidence): RuleTask {
  if (rule.exceptions.length === 0) return { rule, set, evidence };
  const excepting = new Excepting(rule.exceptions, evidence);
  return { rule, set, evidence: excepting.evidence, except: (result) => excepting.apply(result) };
}

function runCheck(task: RuleTask): Verdict {
  const { rule, evidence } = task;
  try {
    const gate = gateOf(task);
    if (gate.truth === false) return plainVerdict(task, 'not_applicable', gate.explanation);
    return decide(task, withinVersions(task, rule.definition.check?.(evidence, rule.prepared) ?? []), gate.truth);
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
export function createGrader(sets: readonly RuleSet[], masker: Masker = createMasker(detectorsOf(sets))): Grader {
  function tasksOf(trajectory: Trajectory, doIo: boolean): RuleTask[] {
    const tasks: RuleTask[] = [];
    for (const set of sets) {
      let scopes: ReturnType<typeof evidenceOf> | undefined;
      for (const rule of set.rules) {
        if (consults(rule) !== doIo) continue;
        scopes ??= evidenceOf(trajectory, set, masker);
        for (const evidence of scopes[rule.info.scope]) tasks.push(taskOf(rule, set, evidence));
      }
    }
    return tasks;
  }

  return {
    rules: sets.flatMap(({ rules }) => rules.map(({ info }) => info)),
    exceptions: sets.flatMap(({ rules }) =>
      rules.flatMap(({ info, exceptions }) => exceptions.map((each) => ({ ...each, rule: info }))),
    ),
    masker,
    attributes: attributesNamedBy(sets),
    consults: sets.some(({ rules }) => rules.some(consults)),
    grade: (trajectory) => tasksOf(trajectory, false).map(runCheck),
    async consult(trajectory, graded, traceIds) {
      const wanted = tasksOf(trajectory, true).filter(
        ({ evidence: { traceId } }) => traceId === null || (traceIds?.has(traceId) ?? true),
      );
      return (await Promise.all(wanted.map((task) => runConsult(task, graded)))).flat();
    },
    annotate: (trajectory) =>
      sets.reduce((sofar, set) => (set.mode === 'active' ? annotate(sofar, set).trajectory : sofar), trajectory),
    audit: () => createAudit(sets, masker),
  };
}
