/** Our own attributes, which any language can set beside another dialect's. */

import { isObject, type Json, member, nestsTooDeep } from '../json/value.js';
import type { Decision, SpanFields } from '../model/facts.js';
import type { Attributes } from '../model/telemetry.js';
import { EFFECT_ACTIONS, EFFECT_CLASSES, type Effect } from '../model/trajectory.js';
import { unlessScrubbed } from './conversation-keys.js';
import type { Dialect } from './dialect.js';
import { recordedArguments } from './shapes/content.js';
import { definitionsOf } from './shapes/definitions.js';
import { asCount, asId, asNumber, decoded, oneOf, textAt } from './shapes/values.js';

const MARKERS =
  'approval.decision guard.refused tool.effect effects step.index step.count workspace case.id trial reward'.split(' ');

/** A tool pauses by raising one of these, in Pydantic AI, LangGraph and Strands. Our wrappers record it as any error. */
const PAUSES = ['ApprovalRequired', 'CallDeferred', 'GraphInterrupt', 'InterruptException'];

/** One unreadable entry discards the list, so that the rest is not taken for all that happened. */
function effectsOf(raw: Json | undefined): Effect[] | undefined {
  const list = decoded(raw);
  if (!Array.isArray(list)) return undefined;
  const effects = list.map(decoded).flatMap((entry): Effect | [] => {
    const action = oneOf(EFFECT_ACTIONS, member(entry, 'action'));
    if (!action || !isObject(entry) || typeof entry.target !== 'string' || nestsTooDeep(entry)) return [];
    return { action, target: entry.target, ...(entry.after !== undefined && { after: entry.after }) };
  });
  return effects.length === list.length ? effects : undefined;
}

function approval(attributes: Attributes, decision: Decision): SpanFields {
  return {
    role: 'approval',
    decision,
    tool: textAt(attributes, 'trailcheck.approval.tool'),
    callId: asId(attributes.get('trailcheck.approval.call_id')),
    args: recordedArguments(attributes.get('trailcheck.approval.arguments')),
    approver: asId(attributes.get('trailcheck.approval.approver')),
    runId: asId(attributes.get('trailcheck.run.id')),
    nextStepIndex: asCount(attributes.get('trailcheck.step.next')),
  };
}

/** The attribute may be on a span or on a resource. */
export const workspaceIn = (attributes: Attributes): string | undefined =>
  unlessScrubbed(textAt(attributes, 'trailcheck.workspace'));

export const trailcheck: Dialect = {
  name: 'trailcheck',
  markers: MARKERS.map((key) => `trailcheck.${key}`),
  read({ name, scopeName, attributes }) {
    const decision = oneOf<Decision>(['approved', 'denied'], attributes.get('trailcheck.approval.decision'));
    if (decision && name === 'trailcheck.approval') return approval(attributes, decision);
    const wasBlocked = attributes.get('trailcheck.guard.refused') === true || undefined;
    const isPaused = scopeName === 'trailcheck' && oneOf(PAUSES, attributes.get('error.type'));
    return {
      signal: decision === 'denied' || wasBlocked ? 'denied' : isPaused ? 'paused' : undefined,
      wasBlocked,
      decision,
      effectClass: oneOf(EFFECT_CLASSES, attributes.get('trailcheck.tool.effect')),
      effects: effectsOf(attributes.get('trailcheck.effects')),
      definitions: definitionsOf(attributes.defer('gen_ai.tool.definitions')),
      runId: asId(attributes.get('trailcheck.run.id')),
      stepIndex: asCount(attributes.get('trailcheck.step.index')),
      stepCount: asCount(attributes.get('trailcheck.step.count')),
      workspace: workspaceIn(attributes),
      caseId: asId(attributes.get('trailcheck.case.id')),
      trial: asNumber(attributes.get('trailcheck.trial')),
      reward: asNumber(attributes.get('trailcheck.reward')),
    };
  },
};
