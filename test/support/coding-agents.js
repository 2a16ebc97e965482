// Builds the log records of coding agents, and reads the recordings of real ones.
import { readdirSync, readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { DEFAULT_ASSEMBLY } from '../../processors/model/settings.js';
import { assemble } from '../../processors/trajectory/assemble.js';
import { TraceFacts } from '../../processors/trajectory/trace-facts.js';
import { getOrCreate } from '../../processors/util/lists.js';
import { decodeJsonRequest } from '../../src/otlp/decode.js';
import { keyValues } from './spans.js';

const FOLDER = new URL('../fixtures/coding-agents/', import.meta.url);
const EPOCH_MS = Date.now() - 600_000;
const nanos = (ms) => `${BigInt(EPOCH_MS + ms) * 1_000_000n}`;

export const RECORDINGS = readdirSync(FOLDER).flatMap((file) => /^(.*)\.jsonl\.gz$/.exec(file)?.[1] ?? []);

export const recordedText = (name) => gunzipSync(readFileSync(new URL(`${name}.jsonl.gz`, FOLDER))).toString();

export const recorded = (name) => recordedText(name).trim().split('\n').map(JSON.parse);

export const signalOf = (request) => (request.resourceLogs ? 'logs' : 'traces');

export const itemsOf = (...requests) => requests.flatMap((each) => decodeJsonRequest(signalOf(each), each).items);

/** A request of one record. `more` has the record's own fields, such as its trace id. */
export const logged = (service, atMs, attributes, more) => ({
  resourceLogs: [
    {
      resource: { attributes: keyValues({ 'service.name': service }) },
      scopeLogs: [{ logRecords: [{ timeUnixNano: nanos(atMs), attributes: keyValues(attributes), ...more }] }],
    },
  ],
});

export const claudeLog = (event, atMs, attributes, more) =>
  logged('claude-code', atMs, { 'event.name': event, 'session.id': 's1', 'prompt.id': 'p1', ...attributes }, more);

export const codexLog = (event, atMs, attributes, more) =>
  logged('codex_exec', atMs, { 'event.name': `codex.${event}`, 'conversation.id': 's1', ...attributes }, more);

export const geminiLog = (event, atMs, attributes, more) =>
  logged('gemini-cli', atMs, { 'event.name': `gemini_cli.${event}`, 'session.id': 's1', ...attributes }, more);

/** A request of one span. `ids` has its `traceId`, `spanId` and `parentSpanId`. */
export const spanned = (service, name, [startMs, endMs], attributes, ids) => ({
  resourceSpans: [
    {
      resource: { attributes: keyValues({ 'service.name': service }) },
      scopeSpans: [
        {
          spans: [
            {
              name,
              startTimeUnixNano: nanos(startMs),
              endTimeUnixNano: nanos(endMs),
              attributes: keyValues(attributes),
              ...ids,
            },
          ],
        },
      ],
    },
  ],
});

/** Files each item as the receivers do, and assembles all that can be graded as one conversation. */
export function sessionOf(requests, { idle = true, ...overrides } = {}) {
  const settings = { ...DEFAULT_ASSEMBLY, ...overrides };
  const traces = new Map();
  for (const { traceId, telemetry } of itemsOf(...requests)) {
    getOrCreate(traces, traceId, () => new TraceFacts(traceId, settings)).add(telemetry);
  }
  const gradable = [...traces.values()].filter((facts) => facts.gradable);
  return assemble(
    gradable.map((facts) => ({ facts, idle })),
    settings,
  );
}

export const saidIn = ({ messages }) => messages.map(({ role, text }) => `${role}: ${text}`);
