import { Fifo } from './fifo.js';

/** After this many urgent jobs in a row another job gets a turn, so that a stream of them cannot starve the rest. */
const MAX_URGENT_IN_A_ROW = 32;

/** Runs asynchronous jobs one at a time, the urgent ones first. A job that fails does not hold up the next. */
export class PriorityMutex {
  readonly #urgent = new Fifo<() => Promise<void>>();
  readonly #ordinary = new Fifo<() => Promise<void>>();
  #isRunning = false;

  /** A job is never interrupted, so a long one should ask this and end early. */
  get hasUrgent(): boolean {
    return this.#urgent.size > 0;
  }

  run<T>(job: () => T | Promise<T>, { isUrgent = false } = {}): Promise<T> {
    return new Promise((resolve, reject) => {
      (isUrgent ? this.#urgent : this.#ordinary).push(() => Promise.resolve().then(job).then(resolve, reject));
      if (!this.#isRunning) void this.#runAll();
    });
  }

  async #runAll(): Promise<void> {
    this.#isRunning = true;
    for (let inARow = 0; this.#urgent.size + this.#ordinary.size > 0; ) {
      const isUrgent = this.hasUrgent && (inARow < MAX_URGENT_IN_A_ROW || this.#ordinary.size === 0);
      const queue = isUrgent ? this.#urgent : this.#ordinary;
      const job = queue.first;
      queue.shift();
      inARow = isUrgent ? inARow + 1 : 0;
      await job?.();
    }
    this.#isRunning = false;
  }
}
