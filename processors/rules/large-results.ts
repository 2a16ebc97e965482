import type { Content, Step } from '../model/trajectory.js';
import { hasLazyFields, peek } from '../util/lazy.js';

const MAX_HELD_BYTES = 4 * 2 ** 20;
const SLOW_BYTES = 2048;

/** This is 0 for content that is in memory anyway. */
export const storedBytes = (content: Content): number => (content.state === 'present' && content.storedBytes) || 0;

/** Whether reading `content` again costs more than caching what was learnt from it. */
export const isSlowToRead = (content: Content): boolean => storedBytes(content) > SLOW_BYTES;

const hasLazyValues = (step: Step): boolean =>
  [step, step.attributes].some(hasLazyFields) ||
  [step.args, step.result].some((content) => content.state === 'truncated' && hasLazyFields(content));

export const contentBytes = (steps: readonly Step[]): number =>
  steps.reduce((bytes, { args, result }) => bytes + storedBytes(args) + storedBytes(result), 0);

/** Whether the values of `steps` are too large to be held at once, so that each must be let go before the next. */
export const haveLargeValues = (steps: readonly Step[]): boolean =>
  steps.some(hasLazyValues) || contentBytes(steps) > MAX_HELD_BYTES;

/** These fields of a step may be large. */
export type LargePart = 'args' | 'result' | 'attributes' | 'errorText' | 'effects';

/** Whether reading the part may read from storage. */
export function isStored(step: Step, part: LargePart): boolean {
  if (part === 'errorText' || part === 'effects') return typeof peek(step, part) === 'function';
  return hasLazyFields(step[part]) || (part !== 'attributes' && storedBytes(step[part]) > 0);
}

/** Keeps, for each part, only what was made of the step that was read last. A loop over a large run then holds one. */
export class LastRead<T> {
  readonly #byPart = new Map<LargePart, { readonly step: Step; readonly value: T }>();

  of(step: Step, part: LargePart, read: () => T): T {
    const last = this.#byPart.get(part);
    if (last?.step === step) return last.value;
    const value = read();
    this.#byPart.set(part, { step, value });
    return value;
  }
}
