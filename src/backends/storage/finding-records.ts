/** Works out, from the traces and conversations that a commit saves, what the findings table should say. */

import { hasDroppedUnproven } from '../../../processors/publishing/revise.js';
import type { PublishedFinding, PublishedVerdict } from '../../../processors/publishing/state.js';
import { stableId } from '../../../processors/views/verdict-view.js';
import type { FindingRecord } from '../../contracts/findings.js';
import type { ConversationRecord, TraceRecord } from '../../contracts/records.js';

/** A finding about a whole conversation gains an alias with each trace. This many of its earlier ones are kept. */
const MAX_EARLIER_ALIASES = 32;

/** The records that one commit saves, and the keys of the conversations that it removes. */
export interface SavedRecords {
  readonly conversations: readonly ConversationRecord[];
  readonly traces: readonly TraceRecord[];
  readonly removed: readonly string[];
}

/** The same by key and by trace id. */
export interface SavedByKey {
  readonly conversations: ReadonlyMap<string, ConversationRecord>;
  readonly traces: ReadonlyMap<string, TraceRecord>;
  readonly removed: ReadonlySet<string>;
}

export const byKey = ({ conversations, traces, removed }: SavedRecords): SavedByKey => ({
  conversations: new Map(conversations.map((record) => [record.key, record])),
  traces: new Map(traces.map((record) => [record.traceId, record])),
  removed: new Set(removed),
});

/** A finding with the verdict that it is in, and the key of its conversation. */
export interface PlacedFinding {
  readonly finding: PublishedFinding;
  readonly verdict: PublishedVerdict['verdict'];
  readonly key: string;
}

/** Gives them by id. */
export function findingsIn({ conversations, traces }: SavedRecords): Map<string, PlacedFinding> {
  const placed = new Map<string, PlacedFinding>();
  for (const { key, verdicts } of [...conversations, ...traces]) {
    for (const { verdict, findings } of verdicts) {
      for (const finding of findings) placed.set(finding.view.id, { finding, verdict, key });
    }
  }
  return placed;
}

/** A run is saved with all of its findings whenever it grows. This shows cheaply which of them are as they were. */
export const digestOf = ({ finding, verdict, key }: PlacedFinding): string =>
  stableId(JSON.stringify(finding), verdict.ruleset_hash, key);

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
    blocked: finding.view.blocked ?? false,
    alerted: finding.alerted,
    holds: true,
    aliases: [...new Set([...(before?.aliases.slice(0, MAX_EARLIER_ALIASES) ?? []), ...aliasesOf(placed)])],
  };
}

/** Gives what becomes of a stored finding that is in none of the saved verdicts, or undefined if its row is to go. */
export function withoutVerdict(
  record: FindingRecord,
  saved: SavedByKey,
  isReviewed: () => boolean,
): FindingRecord | undefined {
  const trace = saved.traces.get(record.view.trace_id);
  const key = trace?.key ?? record.key;
  const conversation = saved.conversations.get(key);
  // In a cluster, a placeholder also goes when its trace leaves for another partition, and that takes its findings along.
  const isLeaving = trace !== undefined && trace.movedTo !== null && (record.holds || isReviewed());
  if (!conversation && saved.removed.has(key) && !isLeaving) return undefined;

  // Its trace may have moved to another conversation, and a retracted finding moves along.
  const trajectoryId = conversation?.summary?.id ?? record.subject.trajectoryId;
  const moved = { ...record, key, subject: { ...record.subject, trajectoryId } };
  // A commit has only the traces that changed. In a cluster, a trace's new partition publishes its findings by itself.
  const isElsewhere = trace ? trace.movedTo !== null : record.scope === 'trace';
  if (!record.holds || isElsewhere) return moved;

  const owner = record.scope === 'trace' ? trace : saved.conversations.get(record.key);
  const published = owner?.verdicts.find(
    ({ verdict }) => verdict.rule === record.rule && verdict.ruleset === record.ruleset,
  );
  // A finding that its verdict let go of was not shown wrong, so it is not listed as retracted. Its review must stay.
  return hasDroppedUnproven(published) && !isReviewed() ? undefined : { ...moved, holds: false };
}
