/** Indexes which messages of the state stream hold data of which traces, so that an erasure can find them. */

import type { Database } from '../storage/database.js';
import type { LogLabel, Mention } from './log.js';

export class Mentions {
  #unsaved: Mention[] = [];

  constructor(private readonly database: Database) {}

  add(mentions: readonly Mention[]): void {
    for (const mention of mentions) this.#unsaved.push(mention);
  }

  addMessage(label: LogLabel, sequence: number): void {
    if ('traceIds' in label) for (const traceId of label.traceIds) this.#unsaved.push([sequence, traceId]);
  }

  /** Runs `write`, and saves in the same transaction what has been added since the last time. */
  saveWith(write: () => void): void {
    this.database.transaction(() => {
      write();
      const sql = 'INSERT OR IGNORE INTO mentions SELECT value ->> 0, value ->> 1 FROM json_each(?)';
      if (this.#unsaved.length > 0) this.database.run(sql, JSON.stringify(this.#unsaved));
    });
    this.#unsaved = [];
  }

  /** Gives the sequence numbers of the saved messages that hold data of these traces. */
  of(traceIds: readonly string[]): number[] {
    const sql = 'SELECT DISTINCT sequence FROM mentions WHERE trace_id IN (SELECT value FROM json_each(?))';
    return this.database.all<[number]>(sql, JSON.stringify(traceIds)).flat();
  }

  forgetBefore(sequence: number): void {
    this.database.run('DELETE FROM mentions WHERE sequence < ?', sequence);
  }
}
