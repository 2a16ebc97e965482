/** Finds where a trace has its system messages, without reading them. */

import { systemTextIn, systemTextOf } from '../dialects/shapes/messages.js';
import { StoredContent } from '../dialects/shapes/stored-content.js';
import type { Json } from '../json/value.js';
import { type History, isRun } from '../model/facts.js';
import type { Deferred } from '../model/telemetry.js';
import type { Content, SystemMessage } from '../model/trajectory.js';
import { getOrCreate } from '../util/lists.js';
import type { TraceDraft } from './drafts.js';
import { PLACE, type Placed } from './order.js';
import type { SpanNode } from './tree.js';

const contents = new WeakMap<Deferred | History, Content>();

/** This is a separate function so that its closure keeps the source and no draft. */
const readerOf = (source: Deferred | History) => (): Content =>
  getOrCreate(contents, source, () =>
    'read' in source
      ? new StoredContent(source, (raw) => systemTextOf(raw) || null)
      : new StoredContent({ sizeBytes: source.sizeBytes, read: () => source.withSystem() }, textInEach),
  );

const textInEach = (values: Json): Json =>
  [...new Set((values as readonly Json[]).map(systemTextIn))].filter(Boolean).join('\n') || null;

/**
 * Only the model call that opens a piece of work counts. One that follows tool calls repeats the message, or has had
 * their results put into it. Nor does anything beneath a tool count, since a model may have written it.
 */
export function systemMessagesOf({ nodes, turns, facts: { traceId } }: TraceDraft): SystemMessage[] {
  const messages: Placed<SystemMessage>[] = [];
  const add = (source: Deferred | History | undefined, { span }: SpanNode): void => {
    if (!source) return;
    // As with a user's message, this breaks the tie with the work that starts in the same millisecond.
    const place = { service: span.origin.service, startMs: span.startMs - 0.25, endMs: span.startMs - 0.25 };
    messages.push({ traceId, startMs: span.startMs, endMs: span.startMs, content: readerOf(source), [PLACE]: place });
  };
  for (const node of nodes) {
    if (node.tool || !isRun(node.span)) continue;
    add(node.span.system, node);
    // The input of a sub-agent may have been written by a model.
    if (!node.container) add(node.span.input, node);
  }
  for (const { node, previous, spans, input } of turns) {
    if (node.tool || previous?.calls.length) continue;
    add(spans.find(({ span }) => span.system)?.span.system, node);
    add(input, node);
  }
  return messages.sort((a, b) => (a.startMs ?? 0) - (b.startMs ?? 0));
}
