/**
 * Nearly every verdict says that a rule found nothing, in the same words as the last time. Each such stock verdict is
 * stored once, in the table `wordings`, and rows refer to it by number. It holds no text from a trace, so an erasure has
 * nothing to find here, and the table grows only as rules change.
 */

import { STOCK_EXPLANATIONS } from '../../../processors/model/verdict.js';
import { sameSummary, type VerdictSummary } from '../../../processors/publishing/notices.js';
import { append } from '../../../processors/util/lists.js';
import type { VerdictView } from '../../../processors/views/types.js';
import type { Database } from './database.js';

/** A verdict as it is stored, or as it is exported. */
export type StockVerdict = VerdictSummary & Partial<Pick<VerdictView, 'ruleset_hash' | 'mode' | 'labels' | 'history'>>;

const MAX_CACHED = 2000;
const STOCK: readonly string[] = Object.values(STOCK_EXPLANATIONS);

const isStock = ({ explanation, score, reason, revision, history }: StockVerdict): boolean =>
  revision === 1 && !history && reason === null && (score ?? 1) === 1 && STOCK.includes(explanation);

const areEqual = (a: StockVerdict, b: StockVerdict): boolean =>
  sameSummary(a, b) &&
  a.ruleset_hash === b.ruleset_hash &&
  a.mode === b.mode &&
  a.scope === b.scope &&
  (a.labels === b.labels || JSON.stringify(a.labels) === JSON.stringify(b.labels));

/** A verdict that was stored by format 1 or 2 still has its id. */
const wordingOf = (verdict: StockVerdict): string =>
  JSON.stringify({ ...verdict, id: undefined, ...('trace_id' in verdict && { trace_id: null }) });

export type Stock = Pick<StockVerdicts, 'numberOf' | 'at'>;

/** Numbers stock verdicts by their place in `wordings`, which it adds to. That suits rows which travel with the list. */
export function listedStock(wordings: StockVerdict[]): Stock {
  return {
    numberOf(verdict) {
      if (!isStock(verdict)) return undefined;
      const number = wordings.findIndex((each) => each.rule === verdict.rule && areEqual(each, verdict));
      return number >= 0 ? number : wordings.push(JSON.parse(wordingOf(verdict))) - 1;
    },
    at: (number) => wordings[number] as StockVerdict,
  };
}

export class StockVerdicts {
  readonly #byRule = new Map<string, { readonly wording: StockVerdict; readonly number: number }[]>();
  readonly #byNumber = new Map<number, StockVerdict>();

  constructor(private readonly database: Database) {
    database.onRollback(() => this.#clearCache());
  }

  /** Gives undefined for a verdict that is not a stock one. Call inside a transaction. */
  numberOf(verdict: StockVerdict): number | undefined {
    if (!isStock(verdict)) return undefined;
    for (const { wording, number } of this.#byRule.get(verdict.rule) ?? []) {
      if (areEqual(wording, verdict)) return number;
    }
    const text = wordingOf(verdict);
    this.database.run('INSERT OR IGNORE INTO wordings (wording) VALUES (?)', text);
    const [number = 0] = this.database.get<[number]>('SELECT id FROM wordings WHERE wording = ?', text) ?? [];
    const wording = this.#cache(number, text);
    append(this.#byRule, verdict.rule, { wording, number });
    return number;
  }

  /** The verdict that it gives names no trace. */
  at(number: number): StockVerdict {
    const known = this.#byNumber.get(number);
    if (known) return known;
    const [text] = this.database.get<[string]>('SELECT wording FROM wordings WHERE id = ?', number) ?? [];
    if (text === undefined) throw new Error(`the index has lost wording ${number}`);
    return this.#cache(number, text);
  }

  #cache(number: number, text: string): StockVerdict {
    if (this.#byNumber.size >= MAX_CACHED) this.#clearCache();
    // Format 2 stored an empty id.
    const { id: _, ...wording } = JSON.parse(text);
    this.#byNumber.set(number, wording);
    return wording;
  }

  #clearCache(): void {
    this.#byRule.clear();
    this.#byNumber.clear();
  }
}
