/** Turns observations into findings, each with a location, a time at which it is due, and stable identities. */

import { type Due, type Finding, type FindingSource, withQuote } from '../model/verdict.js';
import type { Observation } from '../rules/observations.js';
import { flatMap } from '../util/lists.js';
import { shortened } from '../util/text.js';
import { stableId } from '../views/verdict-view.js';
import { alertLabelsOf } from './alert-labels.js';
import type { RuleTask, ScopedEvidence } from './evidence.js';
import { earliestDue } from './gate.js';

const DUES: readonly Due[] = ['at_once', 'settled', 'ended', 'closed', 'conversation_over'];
const MESSAGE_CHARACTERS = 1000;
const PATH_CHARACTERS = 300;
const QUOTE_CHARACTERS = 400;

const latest = (a: Due, b: Due = a): Due => (DUES.indexOf(a) >= DUES.indexOf(b) ? a : b);

export const printable = (text: string, evidence: ScopedEvidence, characters = MESSAGE_CHARACTERS): string =>
  shortened(evidence.masker.text(text), characters);

function dueOf(observation: Observation, { traceId, trajectory }: ScopedEvidence, isProvisional: boolean): Due {
  const { basis, awaitsException } = observation;
  if (awaitsException && basis !== 'missing_by_end') return 'ended';
  if (basis === 'seen') return isProvisional ? 'settled' : 'at_once';
  if (basis === 'missing_before') return 'settled';
  const mayGoOn = traceId === null && trajectory.conversationId !== null;
  return basis === 'missing_by_end' && mayGoOn ? 'conversation_over' : 'closed';
}

const discriminator = (key?: string, path?: string): string =>
  key === undefined && path === undefined ? '' : `/${stableId(key ?? '', path ?? '')}`;

/**
 * These tell apart the findings of one step. The id comes from the first, which has the path as the rule gave it. The
 * others are what older stores may know the finding by, such as its masked path.
 */
function discriminatorsOf(observation: Observation, { plainMasker }: ScopedEvidence): string[] {
  const { key, formerly, anyStep, anyPath } = observation;
  const path = anyStep || anyPath ? undefined : (observation.stablePath ?? observation.path);
  const masked = path && shortened(plainMasker.text(path), PATH_CHARACTERS);
  if (masked === path && !formerly) return [discriminator(key, path)];
  const former = discriminator(formerly?.key ?? key, formerly?.path ?? masked);
  return [...new Set([discriminator(key, path), discriminator(key, masked), former])];
}

const sourceOf = ({ source }: Observation): FindingSource | undefined =>
  source && {
    step: source.step.index,
    quote:
      source.quote === undefined
        ? null
        : shortened(source.quote.replace(/[\s\p{Cc}]+/gu, ' ').trim(), QUOTE_CHARACTERS),
  };

export function findingsOf(observations: readonly Observation[], task: RuleTask): Finding[] {
  const { evidence } = task;
  const { traces } = evidence.trajectory;
  const ownTraceId = evidence.traceId ?? (traces.findLast((trace) => !trace.running) ?? traces.at(-1))?.traceId ?? '';
  const uses = new Map<string, number>();
  const unique = (identity: string): string => {
    const earlier = uses.get(identity) ?? 0;
    uses.set(identity, earlier + 1);
    return earlier === 0 ? identity : `${identity}#${earlier}`;
  };
  // An `anyStep` finding, such as a count, also depends on steps other than its own.
  const hasProvisional = observations.some(({ anyStep }) => anyStep) && evidence.steps.some((step) => step.provisional);
  return observations.map((observation): Finding => {
    const { step, anyStep } = observation;
    const traceId = step?.traceId ?? observation.traceId ?? ownTraceId;
    const path = observation.path === undefined ? null : printable(observation.path, evidence, PATH_CHARACTERS);
    const owners =
      step && !anyStep ? step.identities : [evidence.traceId ?? ((!anyStep && observation.traceId) || 'run')];
    const source = sourceOf(observation);
    const labels = alertLabelsOf(step, task);
    return {
      message: withQuote(printable(observation.message, evidence), source),
      step: step?.index ?? null,
      traceId,
      anchor: observation.anchor ?? step?.anchor ?? null,
      path,
      ...(source && { source }),
      ...(labels && { labels }),
      due: latest(
        latest(dueOf(observation, evidence, anyStep ? hasProvisional : step?.provisional === true), observation.due),
        earliestDue(task, evidence.hasEnded(traceId)),
      ),
      identities: flatMap(discriminatorsOf(observation, evidence), (suffix) =>
        owners.map((owner) => unique(owner + suffix)),
      ),
    };
  });
}
