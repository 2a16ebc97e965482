import type { EventKind, SpanFields } from '../../model/facts.js';
import type { Attributes, LogRecord, Span } from '../../model/telemetry.js';
import { historyOf, RUN_INPUT } from '../shapes/history.js';
import { mapDeferred } from '../shapes/values.js';

/** This is what one log record says. Its fields are those of the span that it stands in for. */
export interface AgentEvent {
  readonly kind: EventKind;
  readonly fields: SpanFields;
  /** The work began this long before the record was written. */
  readonly durationMs?: number | undefined;
  /** This tells apart two events of one kind in the same millisecond, if they have no call id. */
  readonly detail?: string | undefined;
}

/** A coding agent that reports its work in log records, whether or not it also sends spans. */
export interface EventSource {
  /** The name of the dialect that reads its spans. */
  readonly name: string;
  /** This attribute has the id of the session. */
  readonly sessionKey: string;
  /** This attribute has the id of the prompt, on all the records that follow from it. */
  readonly promptKey?: string;
  /** Its own traces are whole runs, so a record that names one stays in it. */
  readonly hasWholeTraces?: true;
  /** The spans that `joins` accepts belong with the records of their session. `sender` matches their scope or service. */
  readonly spans?: { readonly sender: RegExp; joins(span: Span): boolean };
  /** Recognises the agent's records, even those that are not read. `event` is the record's name. */
  wrote(event: string, record: LogRecord): boolean;
  read(event: string, attributes: Attributes): AgentEvent | undefined;
}

/** Codex fills the record's own field with a place in its source, so the attribute comes first. */
export function eventNameOf({ attributes, eventName }: LogRecord): string {
  const name = attributes.get('event.name');
  return typeof name === 'string' ? name : eventName;
}

export function isSentBy(sender: RegExp, { scopeName, resource }: LogRecord): boolean {
  return sender.test(scopeName) || sender.test(`${resource.get('service.name')}`);
}

export function promptOf(agent: string, attributes: Attributes): AgentEvent {
  const message = mapDeferred(attributes.defer('prompt'), (content) => ({ role: 'user', content }));
  return { kind: 'prompt', fields: { role: 'agent', agent, input: historyOf(message, RUN_INPUT) } };
}
