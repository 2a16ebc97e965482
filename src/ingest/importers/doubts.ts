import { getOrCreate } from '../../../processors/util/lists.js';
import type { LocatedEntry } from './entry.js';
import { placeIn } from './problems.js';

/** Collects, over all files, the signs that the input holds less than was recorded. Each is reported once. */
export class Doubts {
  readonly #seen = new Map<string, { readonly first: string; count: number }>();
  readonly #pageNumbers = new Set<number>();
  #hasEarlierPage = false;
  #hasLastPage = false;

  see(entry: LocatedEntry, file: string): void {
    if (entry.type === 'doubt') {
      this.add(entry.message, placeIn(file, entry.place));
    } else if (entry.type === 'page') {
      if (entry.number !== undefined) this.#pageNumbers.add(entry.number);
      if (entry.isLast) this.#hasLastPage = true;
      else this.#hasEarlierPage = true;
    }
  }

  add(message: string, place: string): void {
    getOrCreate(this.#seen, message, () => ({ first: place, count: 0 })).count++;
  }

  *messages(): Generator<string> {
    for (const [message, { first, count }] of this.#seen) {
      yield `${first}${count > 1 ? ` and ${count - 1} more` : ''}: ${message}`;
    }
    const missing = [...this.#pageNumbers].sort((a, b) => a - b).findIndex((number, i) => number !== i + 1);
    if (missing >= 0) yield `page ${missing + 1} of the API's results is missing, so runs may lack steps. Fetch it too`;
    if (this.#hasEarlierPage && !this.#hasLastPage) {
      yield "every page of the API's results says that more follow, so runs may lack steps. Fetch up to the last page";
    }
  }
}
