// Payments in conversations of their own, and a quota on them.
import { call, trace } from './spans.js';

export const HOUR_MS = 3_600_000;
export const DAILY = {
  id: 'daily',
  type: 'quota',
  calls: 'pay',
  per: ['args.vendor'],
  sum: 'args.amount',
  max: 100,
  window: '24h',
};

export const pay = (amount, args = {}, options = {}) => call('pay', { vendor: 'V1', amount, ...args }, options);

/** The spans of one trace that starts at `startMs`. `steps` is a step, a list of them, or the amount of one payment. */
export const paying = (conversation, startMs, steps, options = {}) =>
  trace(typeof steps === 'number' ? [pay(steps)] : [steps].flat(), { conversation, startMs, ...options }).spans;
