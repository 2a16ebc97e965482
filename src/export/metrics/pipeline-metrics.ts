import type { Meter } from '@opentelemetry/api';
import { BLIND_SPOTS, type BlindSpot } from '../../../processors/grading/blind-spots.js';
import type { RuleInfo } from '../../../processors/model/verdict.js';
import type { MetricEvent } from '../../../processors/publishing/publication.js';
import type { ExpiryReason, Health } from '../../contracts/backend.js';
import type { PipelineCounters } from '../../contracts/partition.js';
import { type Batch, SIGNALS } from '../../otlp/batch.js';
import { Counter } from './counter.js';
import { GradingMetrics } from './grading-metrics.js';
import { GuardMetrics } from './guard-metrics.js';
import { ToolMetrics } from './tool-metrics.js';

const COUNTERS = {
  accepted: 'Spans, log records and metrics that were stored.',
  rejected: 'Items that were cut from a request for being invalid.',
  refused_requests: 'Requests that were refused whole.',
  duplicate_spans: 'Spans that had been received before.',
  late_spans: 'Spans that reopened a closed trace.',
  set_aside: 'Spans, conversations or requests that broke grading, and were left ungraded.',
  blind_spots: 'Traces of model traffic in which rules had little or nothing to judge.',
  rule_errors: 'Verdicts with the grade error.',
  expired_trajectories: 'Trajectories that were removed for their age, or to make room.',
  cut_traces: 'Open traces that lost their first spans, for their age or to make room.',
  lost_requests: 'Stored requests that a cluster dropped before they were graded, for their age or to make room.',
  damaged_requests: 'Stored requests that were lost to damage in the journal.',
} as const;

const GAUGES: readonly (readonly [name: string, description: string, read: (health: Health) => number])[] = [
  ['open_traces', 'Traces that have not closed.', (health) => health.openTraces],
  ['open_conversations', 'Conversations with a verdict still to come.', (health) => health.openConversations],
  ['grading_lag_seconds', 'How far grading is behind.', (health) => health.lagMs / 1000],
  ['memory_bytes', 'An estimate of the memory that conversations take.', (health) => health.memoryBytes],
  ['storage_bytes', 'The size of the store.', (health) => health.storageBytes],
  ['partitions', 'Partitions that this node grades.', (health) => health.partitions],
];

/** The pipeline's own health. Series that an alert may wait for start at 0. */
export class PipelineMetrics implements PipelineCounters {
  reloadFailed = false;
  readonly guard: GuardMetrics;
  readonly #grading: GradingMetrics;
  readonly #tools: ToolMetrics;
  readonly #counters: Record<keyof typeof COUNTERS, Counter>;

  constructor(private readonly meter: Meter) {
    this.#grading = new GradingMetrics(meter);
    this.guard = new GuardMetrics(meter);
    this.#tools = new ToolMetrics(meter);
    const counters = Object.entries(COUNTERS).map(([name, help]) => [
      name,
      new Counter(meter, `trailcheck_${name}_total`, help),
    ]);
    this.#counters = Object.fromEntries(counters);
    for (const name of ['duplicate_spans', 'late_spans', 'set_aside', 'damaged_requests'] as const)
      this.#add(name, {}, 0);
    for (const signal of SIGNALS) for (const name of ['accepted', 'rejected'] as const) this.#add(name, { signal }, 0);
    for (const reason of ['backlog', 'disk_full', 'unavailable']) this.#add('refused_requests', { reason }, 0);
    for (const reason of BLIND_SPOTS) this.#add('blind_spots', { reason }, 0);
    for (const name of ['expired_trajectories', 'cut_traces', 'lost_requests'] as const) {
      for (const reason of ['retention', 'max_size']) this.#add(name, { reason }, 0);
    }
    meter
      .createObservableGauge('trailcheck_rules_reload_failed', { description: '1 while the last reload has failed.' })
      .addCallback((result) => result.observe(Number(this.reloadFailed)));
  }

  observe(health: () => Health): void {
    const gauges = new Map(
      GAUGES.map(([name, description, read]) => [
        this.meter.createObservableGauge(`trailcheck_${name}`, { description }),
        read,
      ]),
    );
    this.meter.addBatchObservableCallback(
      (result) => {
        const now = health();
        for (const [gauge, read] of gauges) result.observe(gauge, read(now));
      },
      [...gauges.keys()],
    );
  }

  declare(rules: readonly RuleInfo[]): void {
    this.#grading.declare(rules);
    this.guard.declare(rules);
    for (const { ruleset, id } of rules) this.#add('rule_errors', { ruleset, rule: id }, 0);
  }

  accepted({ signal, accepted, rejected }: Batch): void {
    this.#add('accepted', { signal }, accepted);
    if (rejected > 0) this.#add('rejected', { signal }, rejected);
  }

  refused(reason: string): void {
    this.#add('refused_requests', { reason });
  }

  expired(trajectories: number, reason: ExpiryReason): void {
    this.#add('expired_trajectories', { reason }, trajectories);
  }

  cut(traces: number, reason: ExpiryReason): void {
    this.#add('cut_traces', { reason }, traces);
  }

  lost(requests: number, reason: ExpiryReason): void {
    this.#add('lost_requests', { reason }, requests);
  }

  damaged(requests: number): void {
    this.#add('damaged_requests', {}, requests);
  }

  duplicate(): void {
    this.#add('duplicate_spans');
  }

  late(): void {
    this.#add('late_spans');
  }

  setAside(): void {
    this.#add('set_aside');
  }

  blindSpot(reason: BlindSpot): void {
    this.#add('blind_spots', { reason });
  }

  published(events: readonly MetricEvent[]): void {
    for (const event of events) {
      if (event.type === 'trace') {
        this.#grading.trace(event.subject, event.steps, event.usage);
        continue;
      }
      if (event.type === 'calls') {
        for (const call of event.calls) this.#tools.count(call);
        continue;
      }
      const { verdict } = event;
      if (event.type === 'findings') for (let i = 0; i < event.findings; i++) this.#grading.finding(verdict);
      else if (event.type === 'verdict') this.#grading.verdict(verdict, event.subject);
      else this.#grading.revision(verdict, event.from);
      if (verdict.grade === 'error') this.#add('rule_errors', { ruleset: verdict.ruleset, rule: verdict.rule });
    }
  }

  #add(name: keyof typeof COUNTERS, labels: Record<string, string> = {}, amount = 1): void {
    this.#counters[name].series(labels).count += amount;
  }
}
