import { type Masker, type Masking, maskedAt } from '../detectors/masker.js';
import type { Path } from '../json/path.js';
import { stringifyJson } from '../json/text.js';
import type { Json } from '../json/value.js';
import type { Gap, Run, Step, Trace, Trajectory } from '../model/trajectory.js';
import type { Scope } from '../model/verdict.js';
import type { Evidence, RuleResult } from '../rules/define.js';
import type { LoadedRule, RuleSet } from '../rules/rule-set.js';
import { peek, setLazy } from '../util/lazy.js';
import { shortened } from '../util/text.js';
import { annotate } from './annotate.js';
import { stepContextOf } from './step-context.js';

const QUOTE_CHARACTERS = 80;

const never = (): boolean => false;

function quoted(value: Json | undefined, path: Path, masker: Masking): string {
  if (value === undefined) return 'nothing';
  const masked = maskedAt(masker, value, path);
  if (typeof masked === 'string') return JSON.stringify(shortened(masked, QUOTE_CHARACTERS));
  return shortened(stringifyJson(masked), QUOTE_CHARACTERS);
}

/** The engine needs these members, and rules do not. */
export interface ScopedEvidence extends Evidence {
  traceOf(traceId: string): Trace | undefined;
  /** This masks a text by itself, whatever else the trajectory holds. */
  readonly plainMasker: Masking;
  /** This is true for a conversation in which some trace is over. A trace that is still running is then no gap. */
  readonly excusesRunning: boolean;
}

/** A task is one rule to run on one trace or one conversation. */
export interface RuleTask {
  readonly rule: LoadedRule;
  readonly set: RuleSet;
  readonly evidence: ScopedEvidence;
  /** If the rule has exceptions, this applies them to what it reports. */
  readonly except?: (result: RuleResult) => RuleResult;
  readonly mayYetBeExcepted?: (step: Step) => boolean;
}

function withTextsOf(run: Run, evidence: ScopedEvidence): ScopedEvidence {
  setLazy(evidence, 'input', peek(run, 'input') ?? null);
  return setLazy(evidence, 'output', peek(run, 'output') ?? null);
}

/** Builds the evidence of each scope for one rule set, without the gaps that cannot affect that scope. */
export function evidenceOf(
  original: Trajectory,
  set: RuleSet,
  plainMasker: Masker,
  onlyTraceId?: string,
): Record<Scope, readonly ScopedEvidence[]> {
  const { trajectory, underived } = annotate(original, set);
  const { traces } = trajectory;
  const { traceOf, hasEnded, approvalOf } = stepContextOf(trajectory);
  const scoped = (
    run: Run,
    traceId: string | null,
    gaps: readonly Gap[],
    excusesRunning: boolean,
    masker = plainMasker.within(trajectory),
  ): ScopedEvidence =>
    withTextsOf(run, {
      // The fields are copied one by one, because spreading `run` costs more than most rules do.
      service: run.service,
      agent: run.agent,
      version: run.version,
      environment: run.environment,
      workspace: run.workspace,
      caseId: run.caseId,
      trial: run.trial,
      reward: run.reward,
      expectedCalls: run.expectedCalls,
      input: null,
      output: null,
      startMs: run.startMs,
      endMs: run.endMs,
      usage: run.usage,
      attributes: run.attributes,
      telemetry: run.telemetry,
      steps: run.steps,
      turns: run.turns,
      messages: run.messages,
      approvals: run.approvals,
      visits: run.visits,
      gaps,
      trajectory,
      traceId,
      traces: traceId === null ? traces : [run as Trace],
      masker,
      plainMasker,
      excusesRunning,
      order: (a, b) => trajectory.order(a, b),
      traceOf,
      hasEnded,
      approvalOf,
      prices: set.prices,
      tool: set.catalogue,
      mayHaveFailed: (step) =>
        set.errorPattern !== undefined && step.status === 'ok' && step.result.state !== 'present',
      mayHaveOtherEffects: (step) =>
        underived.has(step.index) || (step.status === 'pending' && set.catalogue(step.tool).effects !== undefined),
      isExcepted: never,
      quote: (value, path = []) => quoted(value, path, masker),
    });
  const without = (gaps: readonly Gap[], gap: Gap): readonly Gap[] => gaps.filter((each) => each !== gap);
  const excusesRunning = traces.some((trace) => !trace.running);
  const isExcused = excusesRunning && traces.every((trace) => trace.ended || trace.running);
  return {
    trace: (onlyTraceId === undefined ? traces : [traceOf(onlyTraceId) as Trace]).map((trace) =>
      scoped(trace, trace.traceId, without(trace.gaps, 'missing_traces'), false),
    ),
    conversation: [
      scoped(trajectory, null, isExcused ? without(trajectory.gaps, 'no_end') : trajectory.gaps, excusesRunning),
    ],
  };
}

/** Builds the evidence of one trace and of its conversation. */
export function evidenceAround(
  trajectory: Trajectory,
  traceId: string,
  set: RuleSet,
  masker: Masker,
): Record<Scope, ScopedEvidence> {
  const { trace, conversation } = evidenceOf(trajectory, set, masker, traceId);
  return { trace: trace[0] as ScopedEvidence, conversation: conversation[0] as ScopedEvidence };
}
