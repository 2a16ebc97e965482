/** Runs the jobs that share a key one at a time, in the order given. A key with no job takes no memory. */
export class KeyedMutex {
  readonly #last = new Map<string, Promise<unknown>>();

  /** A job with several keys queues for all of them at once, so two jobs cannot wait for each other. */
  run<T>(keys: readonly string[], job: () => Promise<T>): Promise<T> {
    const result = Promise.all(keys.map((key) => this.#last.get(key))).then(job);
    const release = (): void => {
      for (const key of keys) if (this.#last.get(key) === done) this.#last.delete(key);
    };
    const done = result.then(release, release);
    for (const key of keys) this.#last.set(key, done);
    return result;
  }
}
