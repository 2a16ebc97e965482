import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';

const RETRY_MS = 250;

/** False if `stop` came first. */
export const rest = (ms: number, stop: AbortSignal): Promise<boolean> =>
  sleep(ms, true, { signal: stop }).catch(() => false);

/** Tries until it works. Throws its last error once `stop` is aborted. */
export async function insist<T>(attempt: () => Promise<T>, stop: AbortSignal): Promise<T> {
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (!(await rest(RETRY_MS, stop))) throw error;
    }
  }
}

/** Lets loops wait for "something changed" without polling. */
export class Bell {
  readonly #listeners = new Set<() => void>();

  ring(): void {
    for (const listener of [...this.#listeners]) listener();
  }

  /** Resolves at the next ring, or once `stop` is aborted. */
  next(stop: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const listener = (): void => {
        this.#listeners.delete(listener);
        stop.removeEventListener('abort', listener);
        resolve();
      };
      if (stop.aborted) return resolve();
      this.#listeners.add(listener);
      stop.addEventListener('abort', listener);
    });
  }
}

/** A controller that is also aborted with any of `signals`. Abort it when done, to let go of them. */
export function linkedTo(...signals: readonly AbortSignal[]): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  for (const signal of signals)
    signal.addEventListener('abort', () => controller.abort(), { signal: controller.signal });
  if (signals.some((signal) => signal.aborted)) controller.abort();
  return controller;
}

/** Waits for `work`, but no longer than this. */
export function within(ms: number, work: Promise<void>): Promise<void> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(resolve, ms);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
