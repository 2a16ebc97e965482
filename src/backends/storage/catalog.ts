import { parseJson, stringifyJson } from '../../../processors/json/text.js';
import { firstPosition, lostPiece } from '../../contracts/pieces.js';
import {
  type ChangeLists,
  type Changes,
  type ConversationRecord,
  type ConversationRow,
  conversationKey,
  isConversationKey,
  type StoredConversation,
  type TraceRecord,
} from '../../contracts/records.js';
import type { Database } from './database.js';
import { FindingTable } from './finding-table.js';
import { GradeSets } from './grade-sets.js';
import { packRecord, unpackRecord } from './packing.js';
import { QuotaTables } from './quota-tables.js';
import { StockVerdicts } from './stock-verdicts.js';
import { Tombstones } from './tombstones.js';

/** One process has a single partition. */
export const SOLE_PARTITION = 0;

type PartitionOf = (record: TraceRecord | ConversationRecord) => number;

const updating = (columns: string): string => columns.replace(/\w+/g, '$& = excluded.$&');
const UPDATE_TRACE = updating('key, first_position, closed, graded_here, record');
const UPDATE_CONVERSATION = `${updating('wake_ms, unconsulted, start_ms, outcome_id, service, agent, version, record, end_ms')},
  expired = max(expired, excluded.expired)`;

const KEY_IN_LIST = 'key IN (SELECT value FROM json_each(?))';

/** A trace expires with its first span. While its later ones are still stored, a record must lead an erasure to them. */
function remainsOf(trace: TraceRecord, position: number): TraceRecord[] {
  const pieces = trace.pieces.filter(([at]) => at >= position);
  if (pieces.length === 0) return [];
  return [
    { ...trace, pieces: [...pieces, lostPiece(firstPosition(pieces))], verdicts: [], unconsulted: false, letGo: true },
  ];
}

/** The traces and conversations of a store: where their spans lie, and what has been published about them. */
export class Catalog {
  readonly findings: FindingTable;
  readonly gradeSets: GradeSets;
  readonly quotas: QuotaTables;
  readonly tombstones: Tombstones;
  readonly #stock: StockVerdicts;

  constructor(readonly database: Database) {
    this.findings = new FindingTable(database);
    this.gradeSets = new GradeSets(database);
    this.quotas = new QuotaTables(database);
    this.tombstones = new Tombstones(database);
    this.#stock = new StockVerdicts(database);
  }

  /** Every request up to this position has been graded; -1 in a new store. */
  position(partition: number): number {
    return this.database.get<[number]>('SELECT position FROM progress WHERE partition_id = ?', partition)?.[0] ?? -1;
  }

  trace(traceId: string, partition: number): TraceRecord | undefined {
    const sql = 'SELECT record FROM traces WHERE trace_id = ? AND partition_id = ?';
    const row = this.database.get<[string]>(sql, traceId, partition);
    return row && this.#parsed([row])[0];
  }

  /** Gives the ids among these that have a record. One query for many costs far less than one each. */
  tracesAmong(traceIds: readonly string[], partition: number): Set<string> {
    const sql =
      'SELECT json_group_array(trace_id) FROM json_each(?) CROSS JOIN traces ON trace_id = value AND partition_id = ?';
    return new Set(JSON.parse(this.database.get<[string]>(sql, JSON.stringify(traceIds), partition)?.[0] ?? '[]'));
  }

  conversationsAmong(keys: readonly string[]): Set<string> {
    const sql =
      'SELECT json_group_array(conversations.key) FROM json_each(?) CROSS JOIN conversations ON conversations.key = value';
    return new Set(JSON.parse(this.database.get<[string]>(sql, JSON.stringify(keys))?.[0] ?? '[]'));
  }

  conversation(key: string): StoredConversation | undefined {
    const row = this.database.get<[string, number]>('SELECT record, expired FROM conversations WHERE key = ?', key);
    if (!row) return undefined;
    const record = unpackRecord<ConversationRecord>(parseJson(row[0]), this.#stock);
    const sql = 'SELECT record FROM traces WHERE key = ? AND graded_here ORDER BY rowid';
    return { record: { ...record, expired: row[1] === 1 }, traces: this.#parsed(this.database.all(sql, key)) };
  }

  /** Every record of every trace of a conversation, in any partition. */
  everyTraceOf(key: string): TraceRecord[] {
    const sql = 'SELECT record FROM traces WHERE trace_id IN (SELECT trace_id FROM traces WHERE key = ?)';
    return this.#parsed(this.database.all(sql, key));
  }

  /** The key of the conversation with this id, or with a trace of this id. */
  keyOf(id: string): string | undefined {
    const sql = `
      SELECT key FROM conversations WHERE key = ?
      UNION ALL SELECT key FROM traces JOIN conversations USING (key) WHERE trace_id = ? LIMIT 1`;
    return this.database.get<[string]>(sql, conversationKey(id), id.toLowerCase())?.[0];
  }

  /** Like `keyOf`, but also finds spans that are in no trajectory, such as the rest of a trace that has half expired, and shares of quotas. */
  keyToErase(id: string): string | undefined {
    const sql = 'SELECT key FROM traces WHERE key = ? OR trace_id = ? LIMIT 1';
    return (
      this.keyOf(id) ??
      this.database.get<[string]>(sql, conversationKey(id), id.toLowerCase())?.[0] ??
      this.quotas.keyOf(id)
    );
  }

  /** The conversations whose `wakeMs` has come, with that time, longest waiting first. */
  due(partition: number, nowMs: number, limit: number): [key: string, wakeMs: number][] {
    const sql =
      'SELECT key, wake_ms FROM conversations WHERE partition_id = ? AND wake_ms <= ? ORDER BY wake_ms LIMIT ?';
    return this.database.all(sql, partition, nowMs, limit);
  }

  unconsulted(partition: number, limit: number): string[] {
    const sql =
      'SELECT key FROM conversations INDEXED BY conversations_to_consult WHERE partition_id = ? AND unconsulted LIMIT ?';
    return this.database.all<[string]>(sql, partition, limit).map(([key]) => key);
  }

  countOpen(partition: number): { readonly traces: number; readonly conversations: number } {
    const count = (sql: string): number => this.database.get<[number]>(sql, partition)?.[0] ?? 0;
    return {
      traces: count('SELECT count(*) FROM traces INDEXED BY open_traces WHERE partition_id = ? AND NOT closed'),
      conversations: count('SELECT count(*) FROM conversations WHERE partition_id = ? AND wake_ms IS NOT NULL'),
    };
  }

  /** Writes the changes in one transaction. `alongside` runs inside it too. */
  apply(partition: number, changes: Changes, alongside: () => void): void {
    this.database.transaction(() => {
      this.write(changes, () => partition);
      this.database.run('INSERT OR REPLACE INTO progress VALUES (?, ?)', partition, changes.position);
      alongside();
    });
  }

  /** Writes each record to the partition that `partitionOf` gives for it. Call inside a transaction. */
  write(changes: ChangeLists, partitionOf: PartitionOf): void {
    this.#saveTraces(changes.traces, partitionOf);
    for (const key of changes.removed) this.database.run('DELETE FROM conversations WHERE key = ?', key);
    this.#saveConversations(changes.conversations, partitionOf);
    this.findings.update({ ...changes, conversations: changes.conversations.map(({ record }) => record) });
    if (changes.quotas) this.quotas.apply(changes.quotas);
  }

  saveTraces(traces: readonly TraceRecord[], partition: number): void {
    this.#saveTraces(traces, () => partition);
  }

  #saveTraces(traces: readonly TraceRecord[], partitionOf: PartitionOf): void {
    const rows = traces.map((trace) => [
      trace.traceId,
      partitionOf(trace),
      trace.key,
      firstPosition(trace.pieces),
      Number(trace.closed),
      Number(!trace.letGo && trace.movedTo === null),
      JSON.stringify(packRecord(trace, this.#stock)),
    ]);
    this.database.insert('traces', rows, UPDATE_TRACE);
  }

  /** Removes a conversation and its traces. Call inside a transaction. */
  remove(key: string): void {
    this.findings.removeConversations([key]);
    this.quotas.erase(key);
    this.database.run('DELETE FROM traces WHERE trace_id IN (SELECT trace_id FROM traces WHERE key = ?)', key);
    this.database.run('DELETE FROM conversations WHERE key = ?', key);
  }

  /** The traces that began before `position` in conversations that still have a deadline, oldest first. */
  openBefore(position: number, limit: number): TraceRecord[] {
    const sql = `
      SELECT traces.record FROM traces INDEXED BY traces_by_age JOIN conversations USING (key)
      WHERE first_position < ? AND graded_here AND wake_ms IS NOT NULL LIMIT ?`;
    return this.#parsed(this.database.all(sql, position, limit));
  }

  /** The traces with a span before `position`, of the conversations that started before `startMs`. */
  begunBefore(position: number, startMs: number): [traceId: string, key: string][] {
    const sql =
      'SELECT trace_id, key FROM traces JOIN conversations USING (key) WHERE first_position < ? AND start_ms < ?';
    return this.database.all(sql, position, startMs);
  }

  /** How many open traces have their first span from `start` up to `end`. */
  countOpenBetween(start: number, end: number): number {
    const sql = 'SELECT count(*) FROM traces WHERE first_position >= ? AND first_position < ? AND NOT closed';
    return this.database.get<[number]>(sql, start, end)?.[0] ?? 0;
  }

  /** Records that these conversations lack some of their traces, whether or not any other has arrived. */
  markIncomplete(keys: readonly string[]): void {
    this.tombstones.add(keys);
    this.database.run(`UPDATE conversations SET expired = 1 WHERE ${KEY_IN_LIST}`, JSON.stringify(keys));
  }

  /** Has the next tick work out these conversations' deadlines again. */
  wake(keys: readonly string[]): void {
    this.database.run(`UPDATE conversations SET wake_ms = 0 WHERE ${KEY_IN_LIST}`, JSON.stringify(keys));
  }

  hasClosedBefore(position: number): boolean {
    return this.database.get('SELECT 1 FROM traces WHERE first_position < ? AND closed', position) !== undefined;
  }

  /** Removes up to `limit` closed traces that began before `position`. Gives the number of conversations that went. */
  expire(position: number, limit: number): number {
    let gone = 0;
    this.database.transaction(() => {
      const sql = `
        DELETE FROM traces WHERE rowid IN (SELECT rowid FROM traces WHERE first_position < ? AND closed LIMIT ?)
        RETURNING key, partition_id, record, trace_id`;
      const rows = this.database.all<[string, number, string, string]>(sql, position, limit);
      for (const [, partition, text] of rows) this.saveTraces(remainsOf(JSON.parse(text), position), partition);
      const keys = JSON.stringify(rows.map(([key]) => key));
      const empty = 'NOT EXISTS (SELECT 1 FROM traces WHERE traces.key = conversations.key AND graded_here)';
      const removed = this.database.all<[string]>(
        `DELETE FROM conversations WHERE ${KEY_IN_LIST} AND ${empty} RETURNING key`,
        keys,
      );
      this.findings.removeTraces(
        new Set(rows.map(([, , , traceId]) => traceId)),
        rows.map(([key]) => key),
      );
      this.findings.removeConversations(removed.flat());
      this.quotas.expire(rows.map(([, , , traceId]) => traceId));
      this.tombstones.add(removed.flat().filter(isConversationKey));
      gone = removed.length;
      this.database.run(`UPDATE conversations SET expired = 1 WHERE ${KEY_IN_LIST}`, keys);
    });
    return gone;
  }

  #parsed(rows: readonly [string][]): TraceRecord[] {
    return rows.map(([text]) => unpackRecord(JSON.parse(text), this.#stock));
  }

  #saveConversations(conversations: readonly ConversationRow[], partitionOf: PartitionOf): void {
    const rows = conversations.map(({ record, unconsulted, outcome }) => [
      record.key,
      partitionOf(record),
      record.wakeMs,
      Number(unconsulted),
      Number(record.expired),
      record.startMs,
      this.gradeSets.idOf(outcome),
      record.summary?.service ?? null,
      record.summary?.agent ?? null,
      record.summary?.version ?? null,
      stringifyJson(packRecord(record, this.#stock)),
      record.startMs + Math.max(0, Math.floor(record.summary?.duration_ms ?? 0)),
    ]);
    this.database.insert('conversations', rows, UPDATE_CONVERSATION);
  }
}
