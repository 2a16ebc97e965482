import type { Alert } from '../../../processors/publishing/notices.js';
import type { ArchiveEvent } from '../../contracts/archive.js';
import type { Changes } from '../../contracts/records.js';

/** The listeners that follow an archive as it changes, such as the page and `tail`. */
export class Watchers {
  readonly #listeners = new Set<(event: ArchiveEvent) => void>();

  get areWatching(): boolean {
    return this.#listeners.size > 0;
  }

  add(listener: (event: ArchiveEvent) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Call when findings have changed, and their runs have not. */
  notifyOfReviews(alerts: readonly Alert[]): void {
    this.#tell(alerts, true);
  }

  notify({ alerts, conversations, removed }: Pick<Changes, 'alerts' | 'conversations' | 'removed'>): void {
    this.#tell(alerts, conversations.length + removed.length > 0);
  }

  #tell(alerts: readonly Alert[], isStored: boolean): void {
    for (const listener of this.#listeners) {
      for (const alert of alerts) listener({ type: 'alert', alert });
      if (isStored) listener({ type: 'stored' });
    }
  }
}
