import type { EffectClass } from '../call.js';
import { acceptGuard, type GuardOption } from '../guarded-calls/option.js';
import { shared } from '../shared.js';

export interface AdapterOptions extends GuardOption {
  /** Each tool's effect class, by name. */
  readonly effects?: Readonly<Record<string, EffectClass>>;
}

export const effectOf = ({ effects = {} }: AdapterOptions, name: string): EffectClass | undefined =>
  Object.hasOwn(effects, name) ? effects[name] : undefined;

const traced = shared('traced', () => new WeakSet<object>());

export const isClaimed = (target: object): boolean => traced.has(target);

/** Returns true only the first time, so that an adapter that is applied twice records each call once. */
export function claim(target: object): boolean {
  if (traced.has(target)) return false;
  traced.add(target);
  return true;
}

const optionsByTarget = shared('adapterOptions', () => new WeakMap<object, AdapterOptions>());

/**
 * An agent, a tool or a client is watched once, but may be given options several times, and a guard that comes later must
 * not be lost. This returns the one object that holds them all.
 */
export function addOptions<Options extends AdapterOptions>(target: object, more: Options): Options {
  acceptGuard(more);
  const all = optionsByTarget.get(target) ?? {};
  optionsByTarget.set(target, all);
  return Object.assign(all, more, { effects: { ...all.effects, ...more.effects }, guard: more.guard ?? all.guard });
}
