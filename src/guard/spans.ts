/** Emits the guard's records through the OpenTelemetry API, with no more content than the wrappers would record. */

import { type Attributes, type Context, context, type HrTime, TraceFlags, trace } from '@opentelemetry/api';
import { captured, captureSettings, type Place, unquoted } from '../../instrumentation/capture.js';
import { REDACTED } from '../../instrumentation/json-writer.js';
import { safely, tracer } from '../../instrumentation/shared.js';
import type { History } from '../../processors/guard/history.js';
import type { GuardRecord } from '../../processors/guard/records.js';
import { parseJson } from '../../processors/json/text.js';
import { RECORD_KEYS as KEYS, type RecordedFinding, type RecordedMessage } from '../../processors/model/guard.js';

const HIDDEN_FINDING = 'the guard objected to this call; its message is hidden by the capture settings';

/** A record belongs in its own trace, whichever span is active when it is made. */
function parentOf({ traceId, spanId }: GuardRecord): Context {
  const active = context.active();
  if (trace.getSpanContext(active)?.traceId === traceId) return active;
  return trace.setSpanContext(active, { traceId, spanId, traceFlags: TraceFlags.SAMPLED });
}

/** A message has no mark for being partial, so one that was masked or shortened is hidden whole. */
function capturedMessages(json: string, agent: string): string | undefined {
  if (!captureSettings().enabled) return undefined;
  const messages: RecordedMessage[] = JSON.parse(json);
  const isWhole = (text: string | null): boolean => captured(text, 'input', agent) === JSON.stringify(text);
  return JSON.stringify(messages.map((each) => (isWhole(each.text) ? each : { ...each, text: REDACTED })));
}

/** A finding may quote any argument or result, where a mask that goes by keys would not know it. */
function capturedFindings(json: string): string {
  const { enabled, mask } = captureSettings();
  if (enabled && !mask) return json;
  const findings: RecordedFinding[] = JSON.parse(json);
  const hidden = { message: HIDDEN_FINDING, path: undefined, source: undefined, labels: undefined };
  return JSON.stringify(findings.map((finding) => ({ ...finding, ...hidden })));
}

function capturedAttributes({ attributes }: GuardRecord, history: History): Attributes {
  const tool =
    attributes[KEYS.tool] ??
    history.trajectory?.steps.findLast(({ guard }) => guard?.key === attributes[KEYS.call])?.tool;
  const content = (field: Place['field'], value: unknown): string | undefined => captured(value, field, `${tool}`);
  const filters: Readonly<Record<string, (text: string) => string | undefined>> = {
    [KEYS.args]: (json) => content('args', parseJson(json)) ?? REDACTED,
    [KEYS.result]: (json) => content('result', parseJson(json)),
    [KEYS.error]: (text) => unquoted(content('error', text) ?? '') || undefined,
    [KEYS.messages]: (json) => capturedMessages(json, `${attributes[KEYS.agent] ?? ''}`),
    [KEYS.findings]: capturedFindings,
  };
  const filtered = Object.entries(filters).flatMap(([key, filter]) =>
    key in attributes ? [[key, filter(`${attributes[key]}`)]] : [],
  );
  return { ...attributes, ...Object.fromEntries(filtered) };
}

/** `history` has the record already. Nothing that goes wrong here changes a decision. */
export function emit(record: GuardRecord, history: History): void {
  safely(() => {
    const time: HrTime = [Math.floor(record.atUs / 1e6), (record.atUs % 1e6) * 1000];
    const span = tracer().startSpan(record.name, { startTime: time }, parentOf(record));
    if (span.isRecording()) span.setAttributes(capturedAttributes(record, history));
    span.end(time);
  });
}
