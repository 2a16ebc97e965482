/** Turns the findings in published verdicts into the records of the findings table. */

import type { PublishedFinding, PublishedVerdict } from '../../../processors/publishing/state.js';
import { stableId } from '../../../processors/views/verdict-view.js';
import type { FindingRecord } from '../../contracts/findings.js';
import type { ConversationRecord } from '../../contracts/records.js';

/** A finding about a whole conversation gains an alias with each trace. This many of its earlier ones are kept. */
const MAX_EARLIER_ALIASES = 32;

/** A finding with the verdict that it is in, and the key of its conversation. */
export interface PlacedFinding {
  readonly finding: PublishedFinding;
  readonly verdict: PublishedVerdict['verdict'];
  readonly key: string;
}

/**
 * A finding's id is made from the trace and the identity that it was first seen with, which depend on the order in which
 * spans came. So its aliases are the ids that its other identities would have given it.
 */
function aliasesOf({ finding, verdict, key }: PlacedFinding): string[] {
  const owners = verdict.scope === 'trace' ? [finding.view.trace_id] : [finding.view.trace_id, key];
  const aliasesIn = (owner: string): string[] =>
    finding.identities.map((identity) => stableId(verdict.ruleset, verdict.rule, owner, identity));
  return [finding.view.id, ...owners.flatMap(aliasesIn)];
}

/** A finding that format 3 or an earlier one stored has no call and no subject. It keeps those that `before` was given. */
export function findingRecord(
  placed: PlacedFinding,
  conversation: ConversationRecord | undefined,
  before: FindingRecord | undefined,
): FindingRecord {
  const { finding, verdict, key } = placed;
  const summary = conversation?.summary;
  const subject = finding.subject ?? before?.subject;
  const { service = null, agent = null, version = null } = subject ?? summary ?? {};
  const call = (finding.subject ? finding.call : before?.call) ?? null;
  const endMs = Number(BigInt(finding.parent.endNs) / 1_000_000n);
  return {
    view: finding.view,
    ruleset: verdict.ruleset,
    rulesetHash: verdict.ruleset_hash,
    mode: verdict.mode,
    rule: verdict.rule,
    severity: verdict.severity,
    scope: verdict.scope,
    key,
    subject: { trajectoryId: summary?.id ?? subject?.trajectoryId ?? finding.view.trace_id, service, agent, version },
    call,
    atMs: Math.floor(call?.startMs ?? (endMs || (conversation?.startMs ?? 0))),
    blocked: finding.blocked ?? false,
    alerted: finding.alerted,
    holds: true,
    aliases: [...new Set([...(before?.aliases.slice(0, MAX_EARLIER_ALIASES) ?? []), ...aliasesOf(placed)])],
  };
}
