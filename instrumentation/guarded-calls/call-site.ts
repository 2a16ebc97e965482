/** Works out which conversation and request a call belongs to. */

import { type Attributes, context, isSpanContextValid, type Span, trace } from '@opentelemetry/api';
import { type RunScope, type Scope, storedScope } from '../guard/scope.js';
import type { GuardSource } from '../guard/types.js';
import { warnOnce } from '../guard/warn.js';
import { runIn, scopeOfRun } from '../run.js';
import { tracer } from '../shared.js';

/** Says where a call is made: in which run, conversation and trace, and by which service and agent. */
export interface CallSite {
  readonly run: RunScope;
  readonly conversation: string;
  readonly trace: string | undefined;
  readonly source: GuardSource;
}

/** What a framework knows of a call by itself. The conversation of an enclosing run takes precedence. */
export interface Hints {
  readonly conversation?: string | undefined;
  readonly agent?: string | undefined;
  /** A span of the call's trace, where that is not the active one. */
  readonly span?: Span | undefined;
}

const NO_RUN: RunScope = { request: '', isDelegated: false };

/** A run that began before the process had a guard is not in the storage, but is known if it is being traced. */
export function currentScope(): Scope | undefined {
  const stored = storedScope();
  const run = stored ? undefined : runIn(context.active());
  return run?.options ? { run: scopeOfRun(run.options, run.id, { conversation: run.conversation }) } : stored;
}

function traceIdOf(span: Span | undefined): string | undefined {
  const spanContext = span?.spanContext();
  return spanContext && isSpanContextValid(spanContext) ? spanContext.traceId : undefined;
}

/** Gives `undefined` if nothing says whose call this is. */
export function callSiteOf(hints: Hints = {}): CallSite | undefined {
  const run = currentScope()?.run ?? NO_RUN;
  // Outside a run, the active span may be the call's own, in a trace that holds nothing else.
  const request =
    traceIdOf(hints.span) ?? (run.request ? (traceIdOf(trace.getActiveSpan()) ?? run.request) : undefined);
  const named = run.conversation ?? hints.conversation;
  const conversation = named ?? (run.request ? request : undefined);
  if (conversation === undefined) return undefined;
  if (named === undefined) {
    warnOnce(
      'a guarded run has no conversation, so the guard knows nothing of earlier runs: give run() a conversation',
    );
  }
  return { run, conversation, trace: request, source: sourceOf(run, hints.agent ?? run.agent) };
}

/** The service has a field of its own. The rest describe the process and the SDK, and are long. */
const UNSENT = /^(service\.name$|process\.|telemetry\.)/;

/** Says what the call's spans will say, so that the guard applies the rules that a grade will. */
function sourceOf(run: RunScope, agent: string | undefined): GuardSource {
  // The API has no way to the resource, and a span that was sampled out has none.
  const resource = (tracer() as { _resource?: { attributes: Attributes } })._resource?.attributes ?? {};
  const text = (key: string): string | undefined => resource[key]?.toString() || undefined;
  const attributes: Record<string, string | number | boolean> = {};
  for (const [key, value] of Object.entries(resource)) {
    if (value !== undefined && typeof value !== 'object' && !UNSENT.test(key)) attributes[key] = value;
  }
  if (run.runAgent && run.runAgent !== agent) attributes['trailcheck.run.agent'] = run.runAgent;
  return {
    service: text('service.name'),
    agent,
    version: run.version ?? text('service.version'),
    environment: text('deployment.environment.name') ?? text('deployment.environment'),
    attributes: Object.keys(attributes).length > 0 ? { ...attributes, ...run.attributes } : run.attributes,
  };
}
