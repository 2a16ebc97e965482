import { z } from 'zod';
import type { JsonObject } from '../json/value.js';
import type { Step } from '../model/trajectory.js';
import { sizeBytes } from '../util/units.js';
import { type RunCondition, runCondition } from './cel/condition.js';
import { headers, timeoutMs } from './consulting/options.js';
import { moduleReader, type StateReader, type StateSnapshot, urlReader } from './consulting/state-readers.js';
import { urlTemplate } from './consulting/url-template.js';
import { defineRule, type Evidence } from './define.js';
import {
  assuming,
  capturedValue,
  type Observation,
  seen,
  undecided,
  unknownFromGap,
  unreadablePart,
} from './observations.js';
import { name } from './options.js';
import { anyCalls, mayHaveRun, unknownIfRan } from './selector.js';

const STEP_VALUES = ['args', 'result', 'tool'];
// A trace must not be able to set off a flood of requests.
const MAX_READS = 100;
const MAX_ERRORS = 3;

interface Verification {
  readonly reader: StateReader;
  readonly that: RunCondition;
  /** The URL and the condition use these variables. */
  readonly needs: ReadonlySet<unknown>;
}

function valuesOf(step: Step | null, { traceId, trajectory, caseId }: Evidence): JsonObject {
  return {
    tool: step?.tool ?? null,
    args: capturedValue(step?.args) ?? null,
    result: capturedValue(step?.result) ?? null,
    trace_id: step?.traceId ?? traceId,
    conversation_id: trajectory.conversationId,
    case: caseId,
  };
}

async function verifyOne(
  step: Step | null,
  evidence: Evidence,
  { reader, that, needs }: Verification,
  cache: Map<unknown, StateSnapshot>,
): Promise<Observation | null> {
  const unread = (['args', 'result'] as const).find((part) => needs.has(part) && step?.[part].state !== 'present');
  if (step && unread) return undecided(step, unreadablePart(step, unread));
  const values = valuesOf(step, evidence);
  const source = reader(values);
  if ('reason' in source) return undecided(step, source);
  if (!cache.has(source.key) && cache.size === MAX_READS) {
    return undecided(step, { reason: 'too_many_reads', message: `only ${MAX_READS} states are read for one run` });
  }
  const snapshot = cache.get(source.key) ?? (await source.read());
  cache.set(source.key, snapshot);
  const { state, httpStatus } = snapshot;
  const holds = that.holds(evidence, { ...values, state, http_status: httpStatus });
  if (holds === true) return null;
  // A condition on the fields of a missing resource cannot be evaluated, and counts as false.
  if (holds !== false && !(state === null && holds.reason === 'expression_error')) return undecided(step, holds);
  const found = state === null ? 'nothing is there' : `it is ${evidence.quote(state)}`;
  const finding = seen(step, `the real state does not satisfy ${that.quoted}: ${found}`, { due: 'closed' });
  return assuming(step && mayHaveRun(step) ? unknownIfRan(step) : true, finding);
}

export const verify = defineRule({
  type: 'verify',
  kind: 'outcome',
  options: z
    .strictObject({
      calls: anyCalls.optional(),
      url: urlTemplate.optional(),
      module: name.optional(),
      that: runCondition('state', 'http_status', ...STEP_VALUES),
      headers,
      timeout: timeoutMs.prefault('10s'),
      max_size: sizeBytes.prefault('1MiB'),
    })
    .refine(({ url, module }) => (url === undefined) !== (module === undefined), 'give either url or module'),
  async prepare({ calls, url, module = '', that, headers: sent, timeout, max_size }, setup) {
    const limits = { timeoutMs: timeout, maxBytes: max_size };
    const reader = url
      ? urlReader(url, { ...limits, headers: sent }, setup.ports)
      : await moduleReader(module, limits, setup);
    // We cannot see what a module reads, so one that is given steps is assumed to need their arguments.
    const named = url ? url.slots.map(([variable]) => variable) : calls ? ['args'] : [];
    const needs = new Set([...that.reads, ...named]);
    const isPerStep = STEP_VALUES.some((variable) => needs.has(variable));
    return { reader, that, needs, calls: calls ?? (isPerStep ? anyCalls.parse({}) : null) };
  },
  async consult(evidence, verification) {
    if (evidence.gaps.includes('no_end')) return [undecided(null, unknownFromGap('no_end'))];
    const selected = verification.calls?.select(evidence) ?? [{ step: null, matched: true as const }];
    const cache = new Map<unknown, StateSnapshot>();
    const observations: Observation[] = [];
    const errors: unknown[] = [];
    for (const { step, matched } of selected) {
      try {
        const found = await verifyOne(step, evidence, verification, cache);
        if (found) observations.push(assuming(matched, found));
      } catch (error) {
        // A few errors must not hide another step's failure; many mean that the system is down.
        if (errors.push(error) === MAX_ERRORS) break;
      }
    }
    if (errors.length > 0 && observations.every(({ basis }) => basis === 'undecided')) throw errors[0];
    return { observations, applies: selected.length > 0 };
  },
});
