import { MAX_SERVICES } from '../../../../processors/grading/blind-spots.js';
import { holdsScrubbed } from '../../../../processors/json/scrubbed.js';
import type { Content, Gap } from '../../../../processors/model/trajectory.js';
import { NO_SCHEMAS } from '../../../../processors/rules/valid-arguments.js';
import { getOrCreate } from '../../../../processors/util/lists.js';
import type { TrajectoryView } from '../../../../processors/views/types.js';

/** Counts how often something was checked, how often it was faulty, and under which frameworks. */
export class FaultCount {
  total = 0;
  faults = 0;
  /** The distinct lists of frameworks of the faulty runs. */
  readonly frameworkLists = new Map<string, readonly string[]>();

  add(isFault: boolean, { telemetry }: TrajectoryView): void {
    this.total++;
    if (!isFault) return;
    this.faults++;
    this.frameworkLists.set(telemetry.frameworks.join(), telemetry.frameworks);
  }
}

export class ContentFaultCount extends FaultCount {
  readonly states = new Map<Content['state'], number>();
  /** Content that was cut needs another fix than content that is absent, and often in another framework. */
  readonly truncated = new FaultCount();
  readonly absent = new FaultCount();

  addState(state: Content['state'], run: TrajectoryView): void {
    this.add(state !== 'present', run);
    if (state === 'present') return;
    increment(this.states, state);
    (state === 'truncated' ? this.truncated : this.absent).add(true, run);
  }
}

function increment<Key>(counts: Map<Key, number>, key: Key): void {
  counts.set(key, (counts.get(key) ?? 0) + 1);
}

/** Counts what the telemetry of many runs holds. It reads only views, so files and a service are counted alike. */
export class TelemetryStats {
  runs = 0;
  readonly steps = new FaultCount();
  /** Tells for each service whether any of its runs has a step. */
  readonly hasSteps = new Map<string | null, boolean>();
  readonly frameworks = new Map<string, number>();
  readonly args = new ContentFaultCount();
  readonly results = new ContentFaultCount();
  readonly inputs = new FaultCount();
  readonly answers = new FaultCount();
  readonly conversations = new FaultCount();
  readonly fragments = new FaultCount();
  readonly dropped = new FaultCount();
  readonly gaps = new Map<Gap, number>();
  /** For each rule, as `ruleset/rule`, the first explanation of each reason that left it undecided. */
  readonly undecidedReasons = new Map<string, Map<string, string>>();
  /** These rules met a tool that has no schema. */
  readonly lackingSchemas = new Set<string>();

  add(run: TrajectoryView): void {
    const { frameworks, spans, spans_with_dropped_attributes: dropped } = run.telemetry;
    this.runs++;
    for (const framework of frameworks) increment(this.frameworks, framework);
    for (const gap of run.gaps) increment(this.gaps, gap);
    this.steps.add(run.steps.length === 0, run);
    const hadSteps = this.hasSteps.get(run.service);
    if (hadSteps === false || (hadSteps === undefined && this.hasSteps.size < MAX_SERVICES))
      this.hasSteps.set(run.service, run.steps.length > 0);
    for (const step of run.steps) {
      this.args.addState(holdsScrubbed(step.args) ? 'redacted' : step.args_state, run);
      if (step.status === 'ok') this.results.addState(step.result_state, run);
    }
    this.inputs.add(run.input === null, run);
    // A run that is cut off, or is waiting for an approval, has no answer to capture.
    const isUnfinished = run.gaps.includes('no_end') || run.steps.at(-1)?.status === 'pending';
    if (run.output !== null || !isUnfinished) this.answers.add(run.output === null, run);
    if (spans > 0) {
      this.conversations.add(run.trace_ids.includes(run.id), run);
      // The guard's record of a refusal may well be alone in its trace.
      const hasOwnSteps = run.steps.some(({ guard, span_id }) => !guard || span_id !== null);
      this.fragments.add(spans <= run.trace_ids.length && hasOwnSteps, run);
      this.dropped.add(dropped > 0, run);
    }
    for (const { ruleset, rule, grade, reason, explanation } of run.verdicts) {
      if (reason === 'no_schema' || explanation === NO_SCHEMAS) this.lackingSchemas.add(`${ruleset}/${rule}`);
      if (grade !== 'inconclusive' && grade !== 'error') continue;
      const reasons = getOrCreate(this.undecidedReasons, `${ruleset}/${rule}`, () => new Map<string, string>());
      if (!reasons.has(reason ?? grade)) reasons.set(reason ?? grade, explanation);
    }
  }
}
