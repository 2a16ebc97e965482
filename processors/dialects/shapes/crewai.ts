/** Reads what OpenInference records of CrewAI's tools. */

import { member } from '../../json/value.js';
import type { SpanFields } from '../../model/facts.js';
import type { Span } from '../../model/telemetry.js';
import { asText, decoded, textAt } from './values.js';

/** A coworker gets no span of its own, unless CrewAI's events are traced. Those have other names for these tools. */
const DELEGATING = new Set(['Delegate work to coworker', 'Ask question to coworker']);

/**
 * CrewAI offers the tool `Issue Refund` to the model as `issue_refund`, and says so in its description. A call that was
 * blocked has only that name, so every call goes by it.
 */
export function crewAiTool({ attributes }: Span, name: string | undefined): SpanFields | undefined {
  if (name === undefined || !attributes.has('tool.result_as_answer')) return undefined;
  const offered = /^Tool Name: (.+)\nTool Arguments:/.exec(textAt(attributes, 'tool.description') ?? '')?.[1];
  const coworker = DELEGATING.has(name) ? member(decoded(attributes.get('input.value')), 'coworker') : undefined;
  return { tool: offered ?? name, innerAgent: asText(coworker)?.trim() };
}
