/**
 * The spans and log records that trailcheck adds to a trace, as OTLP requests in protobuf. Each is a pure function of
 * its notice, span id included, so a backend can tell a redelivery from a new item.
 */

import { worstGrade } from '../../../../processors/model/verdict.js';
import {
  type Alert,
  type Evaluation,
  type Parent,
  sameSummary,
  type VerdictSummary,
} from '../../../../processors/publishing/notices.js';
import { findingUrl } from '../../../../processors/views/links.js';
import { stableId, verdictId } from '../../../../processors/views/verdict-view.js';
import { FIXED32, SIZED } from '../../../otlp/fields.js';
import { Writer } from '../../../otlp/writer.js';
import { attribute, EVENT, LOG, ownRequest, SPAN, STATUS, time, VALUE } from './envelope.js';

const EVENT_NAME = 'gen_ai.evaluation.result';
const KIND_INTERNAL = 1;
const STATUS_ERROR = 2;
const FLAG_SAMPLED = 1;
const LOG_LEVELS = { INFO: 9, WARN: 13, ERROR: 17 };
const MAX_CACHED_RULES = 512;
const MAX_CACHED_PER_RULE = 8;
const MAX_CACHED_EXPLANATION = 256;

function writeVerdict(out: Writer, field: number, verdict: VerdictSummary): void {
  attribute(out, field, 'gen_ai.evaluation.name', verdict.rule);
  attribute(out, field, 'gen_ai.evaluation.score.label', verdict.grade);
  attribute(out, field, 'gen_ai.evaluation.score.value', verdict.score);
  attribute(out, field, 'gen_ai.evaluation.explanation', verdict.explanation);
  attribute(out, field, 'trailcheck.ruleset', verdict.ruleset);
  attribute(out, field, 'trailcheck.kind', verdict.kind);
  attribute(out, field, 'trailcheck.severity', verdict.severity);
  attribute(out, field, 'trailcheck.reason', verdict.reason);
  if (verdict.grade === 'error') attribute(out, field, 'error.type', verdict.reason ?? '_OTHER');
}

interface EncodedVerdict {
  readonly field: number;
  readonly verdict: VerdictSummary;
  readonly bytes: Buffer;
}

/** The cache is keyed by rule, since comparing a rule's few entries costs less than building a key from every field. */
const cache = new Map<string, EncodedVerdict[]>();

/** Nearly every verdict is a rule passing in the same words as last time, so those bytes are cached. */
function verdictAttributes(field: number, verdict: VerdictSummary): Buffer {
  const { rule, grade, explanation } = verdict;
  const entries = cache.get(rule) ?? [];
  for (const each of entries) if (each.field === field && sameSummary(each.verdict, verdict)) return each.bytes;
  const out = new Writer();
  writeVerdict(out, field, verdict);
  if ((grade !== 'pass' && grade !== 'not_applicable') || explanation.length > MAX_CACHED_EXPLANATION)
    return out.finish();
  // Copy the bytes, since a slice of Node's shared buffer pool would keep the whole pool alive.
  const bytes = Buffer.from(new Uint8Array(out.finish()).buffer);
  if (cache.size >= MAX_CACHED_RULES) cache.clear();
  cache.set(rule, [{ field, verdict, bytes }, ...entries.slice(0, MAX_CACHED_PER_RULE - 1)]);
  return bytes;
}

function writeRevision(out: Writer, field: number, id: string, revision: number): void {
  attribute(out, field, 'trailcheck.verdict.id', id);
  attribute(out, field, 'trailcheck.verdict.revision', BigInt(revision));
}

/** The span has no duration and lies at its parent's end, so that it never stretches the trace that it is about. */
function writeSpan(out: Writer, name: string, spanId: string, parent: Parent, events: readonly VerdictSummary[]): void {
  const endNs = BigInt(parent.endNs);
  out.text(SPAN.traceId, parent.traceId, 'hex').text(SPAN.spanId, spanId, 'hex');
  out.text(SPAN.parentSpanId, parent.spanId, 'hex').text(SPAN.name, name).integer(SPAN.kind, KIND_INTERNAL);
  time(out, SPAN.start, endNs);
  time(out, SPAN.end, endNs);
  out.tag(SPAN.flags, FIXED32).fixed32(FLAG_SAMPLED);
  const opening = new Writer(64);
  time(opening, EVENT.time, endNs);
  const timeAndName = opening.text(EVENT.name, EVENT_NAME).finish();
  for (const verdict of events) {
    const attributes = verdictAttributes(EVENT.attributes, verdict);
    out
      .tag(SPAN.events, SIZED)
      .uint32(timeAndName.length + attributes.length)
      .append(timeAndName)
      .append(attributes);
  }
}

export const findingSpans = (alerts: readonly Alert[], pageUrl: string): Buffer =>
  ownRequest(alerts, (out, { finding, verdict, parent }) => {
    const spanId = stableId('finding', finding.id, `${verdict.revision}`);
    writeSpan(out, 'trailcheck.finding', spanId, parent, [{ ...verdict, explanation: finding.message }]);
    // These repeat the event and the status, because few backends can search by anything but a span's attributes.
    attribute(out, SPAN.attributes, 'trailcheck.finding.message', finding.message);
    attribute(out, SPAN.attributes, 'trailcheck.ruleset', verdict.ruleset);
    attribute(out, SPAN.attributes, 'trailcheck.rule', verdict.rule);
    attribute(out, SPAN.attributes, 'trailcheck.severity', verdict.severity);
    attribute(out, SPAN.attributes, 'trailcheck.finding.id', finding.id);
    attribute(out, SPAN.attributes, 'trailcheck.finding.path', finding.path);
    attribute(out, SPAN.attributes, 'trailcheck.url', findingUrl(pageUrl, finding));
    writeRevision(out, SPAN.attributes, verdict.id, verdict.revision);
    const status = out.open(SPAN.status);
    out.text(STATUS.message, finding.message).integer(STATUS.code, STATUS_ERROR);
    out.close(status);
  });

export const verdictSpans = (evaluations: readonly Evaluation[]): Buffer =>
  ownRequest(evaluations, (out, { parent, subject, outcomes, atMs }) => {
    let revisions = subject.trajectoryId;
    for (const { ruleset, rule, revision } of outcomes) revisions += `\0${ruleset}\0${rule}\0${revision}`;
    const spanId = stableId('verdict', parent.traceId, parent.spanId, revisions);
    writeSpan(out, 'trailcheck.verdict', spanId, parent, outcomes);
    attribute(out, SPAN.attributes, 'trailcheck.grade', worstGrade(outcomes.map(({ grade }) => grade)));
    // A trace's verdict spans all have one timestamp, so this is what tells which is the latest.
    attribute(out, SPAN.attributes, 'trailcheck.graded_at', new Date(atMs).toISOString());
  });

function logLevel({ grade, severity }: VerdictSummary): keyof typeof LOG_LEVELS {
  if (grade === 'fail') return ({ critical: 'ERROR', warning: 'WARN', info: 'INFO' } as const)[severity];
  return grade === 'error' ? 'WARN' : 'INFO';
}

export function evaluationLogs(evaluations: readonly Evaluation[]): Buffer {
  const revisions = evaluations.flatMap((evaluation) =>
    evaluation.revised.flatMap((at) => evaluation.outcomes[at] ?? []).map((verdict) => ({ evaluation, verdict })),
  );
  return ownRequest(revisions, (out, { evaluation: { parent, subject, atMs }, verdict }) => {
    const publishedNs = BigInt(Math.round(atMs)) * 1_000_000n;
    const level = logLevel(verdict);
    time(out, LOG.time, publishedNs);
    time(out, LOG.observedTime, publishedNs);
    out.integer(LOG.severityNumber, LOG_LEVELS[level]).text(LOG.severityText, level).text(LOG.eventName, EVENT_NAME);
    out.text(LOG.traceId, parent.traceId, 'hex').text(LOG.spanId, parent.spanId, 'hex');
    const body = out.open(LOG.body);
    out.text(VALUE.string, `${verdict.ruleset}/${verdict.rule} ${verdict.grade}: ${verdict.explanation}`);
    out.close(body);
    // This attribute is for backends that predate the log record's own event name field.
    attribute(out, LOG.attributes, 'event.name', EVENT_NAME);
    out.append(verdictAttributes(LOG.attributes, verdict));
    const id = verdict.id ?? verdictId(verdict, verdict.scope === 'trace' ? parent.traceId : subject.trajectoryId);
    writeRevision(out, LOG.attributes, id, verdict.revision);
    attribute(out, LOG.attributes, 'trailcheck.trajectory.id', subject.trajectoryId);
    attribute(out, LOG.attributes, 'trailcheck.service', subject.service);
    attribute(out, LOG.attributes, 'trailcheck.agent', subject.agent);
  });
}
