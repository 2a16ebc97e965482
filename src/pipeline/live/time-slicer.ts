/**
 * Grading shares its thread with the receivers and the exporters, so it works in steps and yields between them.
 *
 * A step cannot be interrupted, and one that reads a result of many megabytes is long. To take a request and deliver its
 * alert needs many rounds of the event loop, and each of those would wait for another such step. So after a long step
 * its service rests, which leaves the thread to the others.
 */

import { setImmediate } from 'node:timers/promises';
import type { Clock } from '../../util/clock.js';

/** How long grading may keep the receivers waiting before it yields to the event loop. */
const TIME_SLICE_MS = 2;
/** How much routing or updating is done before the other gets a turn. */
export const TURN_MS = 20;
const LONG_STEP_MS = 50;
/** A rest is this many times its step, since receiving and forwarding large values, and their garbage, use up part of it. */
const REST_FACTOR = 2;
/** A step seems to take any time if the process is paused in it, so no more than this is held against it. */
export const MAX_CHARGED_MS = 5000;
/** A service rests only if another has had work this recently, or there would be no one to rest for. */
const ACTIVE_FOR_MS = 60_000;

export class TimeSlicer {
  #allowsRest = false;
  readonly #restingUntilMs = new Map<string, number>();
  #yieldedMs = 0;
  #lastService: string | undefined;
  #switchedMs = Number.NEGATIVE_INFINITY;

  /** `isInterrupted` says whether a turn that has lasted so long must end now, because a guard's check is waiting. */
  constructor(
    private readonly clock: Pick<Clock, 'monotonicMs'>,
    readonly isInterrupted: (spentMs: number) => boolean,
  ) {}

  get isAnyResting(): boolean {
    return this.#restingUntilMs.size > 0;
  }

  isResting(service: string): boolean {
    return this.#restingUntilMs.has(service);
  }

  /** Call on each tick. Nothing else ends a rest, so there are none before the first call. */
  endRestsThatAreOver(): void {
    this.#allowsRest = true;
    const nowMs = this.clock.monotonicMs();
    for (const [service, untilMs] of this.#restingUntilMs) if (untilMs <= nowMs) this.#restingUntilMs.delete(service);
  }

  /** Runs one step of a service's work, and then yields if that is due. Gives the time that the step itself took. */
  async step(service: string, work: () => Promise<void>): Promise<number> {
    const beganMs = this.clock.monotonicMs();
    const mayRest = this.#noteWork(service, beganMs);
    await work();
    const endedMs = this.clock.monotonicMs();
    const tookMs = Math.min(endedMs - beganMs, MAX_CHARGED_MS);
    if (tookMs >= LONG_STEP_MS && mayRest) this.#restAfter(service, tookMs, endedMs);
    await this.yieldIfDue();
    return tookMs;
  }

  /** To receive a large span was a long step too. The requests that it held up must not wait for its reading as well. */
  noteLargeSpan(service: string): void {
    const nowMs = this.clock.monotonicMs();
    if (this.#noteWork(service, nowMs) && !this.isResting(service)) this.#restAfter(service, LONG_STEP_MS, nowMs);
  }

  async yieldIfDue(): Promise<void> {
    if (this.clock.monotonicMs() - this.#yieldedMs < TIME_SLICE_MS) return;
    await setImmediate();
    this.#yieldedMs = this.clock.monotonicMs();
  }

  #restAfter(service: string, stepMs: number, nowMs: number): void {
    this.#restingUntilMs.set(service, nowMs + Math.min(REST_FACTOR * stepMs, MAX_CHARGED_MS));
  }

  /** Tells whether the service may rest for this work. */
  #noteWork(service: string, nowMs: number): boolean {
    if (service !== (this.#lastService ?? service)) this.#switchedMs = nowMs;
    this.#lastService = service;
    return this.#allowsRest && nowMs - this.#switchedMs < ACTIVE_FOR_MS;
  }
}
