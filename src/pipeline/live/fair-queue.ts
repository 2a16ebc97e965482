/**
 * A queue for each service, served by deficit round robin. The services that have work get equal shares of the time,
 * whatever their items cost. Each service's own items keep their order, and a service with none takes no memory.
 */

import type { Clock } from '../../util/clock.js';
import { Fifo } from '../../util/fifo.js';

/** How long a service is served before the next one is. What it takes beyond this, it makes up for in later rounds. */
const QUANTUM_MS = 2;

export interface Queued<T> {
  readonly service: string;
  readonly item: T;
  readonly sinceMs: number;
}

interface ServiceQueue<T> {
  readonly service: string;
  readonly items: Fifo<Queued<T>>;
  usedMs: number;
}

export class FairQueue<T> {
  size = 0;
  readonly #byService = new Map<string, ServiceQueue<T>>();
  /** The service that is being served comes first. */
  readonly #round = new Fifo<ServiceQueue<T>>();

  constructor(private readonly clock: Pick<Clock, 'nowMs'>) {}

  get longestWaitMs(): number {
    return this.services.reduce((longest, service) => Math.max(longest, this.waitMsOf(service)), 0);
  }

  /** The services that have work now. */
  get services(): string[] {
    return [...this.#byService.keys()];
  }

  /** Oldest first. */
  *itemsOf(service: string): Generator<T> {
    for (const { item } of this.#byService.get(service)?.items ?? []) yield item;
  }

  sizeOf(service: string): number {
    return this.#byService.get(service)?.items.size ?? 0;
  }

  /** How long the service's oldest item has waited. */
  waitMsOf(service: string): number {
    const oldest = this.#byService.get(service)?.items.first;
    return oldest ? this.clock.nowMs() - oldest.sinceMs : 0;
  }

  add(service: string, item: T): void {
    let queue = this.#byService.get(service);
    if (!queue) {
      queue = { service, items: new Fifo(), usedMs: 0 };
      this.#byService.set(service, queue);
      this.#round.push(queue);
    }
    queue.items.push({ service, item, sinceMs: this.clock.nowMs() });
    this.size++;
  }

  hasWorkExcept(isBlocked: (service: string) => boolean): boolean {
    for (const service of this.#byService.keys()) if (!isBlocked(service)) return true;
    return false;
  }

  /** Gives the turn to a service that is not blocked, and gives its oldest item. That stays queued until `finish`. */
  next(isBlocked: (service: string) => boolean = () => false): Queued<T> | undefined {
    let blockedInARow = 0;
    for (let queue = this.#round.first; queue && blockedInARow < this.#round.size; queue = this.#round.first) {
      if (isBlocked(queue.service)) blockedInARow++;
      else if (queue.usedMs < QUANTUM_MS) return queue.items.first;
      else [queue.usedMs, blockedInARow] = [queue.usedMs - QUANTUM_MS, 0];
      this.#round.shift();
      this.#round.push(queue);
    }
    return undefined;
  }

  /** Removes the item that `next` last gave, and charges its service for the time that it took. */
  finish(tookMs: number): void {
    const queue = this.#round.first;
    if (!queue) return;
    queue.items.shift();
    queue.usedMs += tookMs;
    this.size--;
    if (queue.items.size > 0) return;
    this.#round.shift();
    this.#byService.delete(queue.service);
  }
}
