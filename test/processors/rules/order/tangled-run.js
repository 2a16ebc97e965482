// Makes runs that are hard to put in order: wide turns, threads that overlap, tied and skewed clocks, and lost content.
import { orderWith, PLACE } from '../../../../processors/trajectory/order.js';
import { runOf } from '../../../support/rules.js';

export const SEEDS = Array.from({ length: Number(process.env.FUZZ_RUNS ?? 120) }, (_, seed) => seed);
const SKEW_MS = 30;

/** This is the generator Mulberry32. */
function diceOf(seed) {
  let state = seed;
  const random = () => {
    state = (state + 0x6d2b79f5) | 0;
    let bits = Math.imul(state ^ (state >>> 15), 1 | state);
    bits ^= bits + Math.imul(bits ^ (bits >>> 7), 61 | bits);
    return ((bits ^ (bits >>> 14)) >>> 0) / 2 ** 32;
  };
  const below = (count) => Math.floor(random() * count);
  return { below, pick: (...items) => items[below(items.length)], chance: (share) => random() < share };
}

/** A call of `a`, `b` or `reset`. Its result is the value that calls with the same `k` have as their argument. */
function callOf(dice, tool, { keys, lost }) {
  const k = `value ${dice.below(keys)}`;
  const call = { tool, args: { k }, result: { k } };
  if (!dice.chance(lost)) return call;
  const hidden = { k: '[REDACTED]' };
  const losses = [{ args: hidden }, { result: hidden }, { args_state: 'not_captured' }, { status: 'pending' }];
  return { ...call, ...dice.pick(...losses, { args: {} }, { error: true }) };
}

/** Gives each call with its place. With `isPlain`, turns follow one another and no time or content is lost. */
function callsOf(dice, isPlain) {
  const mess = (...choices) => (isPlain ? choices[0] : dice.pick(...choices));
  const [keys, lost, odd, threads] = [dice.pick(1, 2, 6), mess(0, 0, 0.03, 0.2), mess(0, 0.03, 0.3), mess(1, 1, 3)];
  const clocks = Array(threads).fill(100);
  const latest = Array(threads).fill([]);
  const calls = [];
  for (let turn = 0, turns = 2 + dice.below(9); turn < turns; turn++) {
    const thread = clocks.indexOf(Math.min(...clocks));
    for (const place of latest[thread]) if (!dice.chance(odd)) place.seenByTurn = turn;
    const [usual, other] = [0, 1].map(() => dice.pick('a', 'a', 'b', 'b', 'reset'));
    const [fromMs, spreadMs] = [clocks[thread], dice.pick(1, 4, 200)];
    latest[thread] = Array.from({ length: dice.pick(1, 1, 2, 4, 20, 45) }, () => {
      const startMs = fromMs + dice.below(spreadMs) - (dice.chance(odd) ? 60 : 0);
      const place = { service: 'agent', startMs, endMs: startMs + dice.pick(0, 1, 3, 10), turn, thread };
      clocks[thread] = Math.max(clocks[thread], place.endMs + (isPlain ? 5 : dice.pick(0, 5)));
      if (dice.chance(odd)) place.endMs += 300;
      if (dice.chance(odd)) place.service = dice.pick('crm', 'mail');
      if (dice.chance(odd)) place.isVague = true;
      if (dice.chance(odd)) place.within = calls[dice.below(calls.length)]?.place;
      if (dice.chance(odd)) Object.assign(place, { runId: dice.pick('x', 'y'), stepIndex: dice.below(50) });
      calls.push({ call: callOf(dice, dice.chance(0.85) ? usual : other, { keys, lost }), place });
      return place;
    });
    if (dice.chance(2 * odd)) for (const place of latest[thread].splice(0)) place.turn = undefined;
  }
  return { calls, keys, lost, endMs: Math.max(...clocks) };
}

/** Gives each call an amount `n` in tenths, and each result a limit. Dice of their own leave the rest of the run as it is. */
function addAmounts(calls, seed, lost) {
  const dice = diceOf(~seed);
  const tenths = (most) => (dice.chance(lost / 2) ? dice.pick('[REDACTED]', '1', -0.1) : dice.below(most) / 10);
  const most = dice.pick(5, 20, 100);
  for (const { call } of calls) {
    call.args = { ...call.args, n: tenths(4) };
    call.result = { ...call.result, limit: tenths(most) };
  }
}

function move(occurrence, place) {
  const [startMs, endMs] = place.isVague ? [null, null] : [place.startMs, place.endMs];
  Object.assign(occurrence, { startMs, endMs, turn: place.turn ?? null, [PLACE]: place });
}

export function tangledRun(seed, { isPlain = false, hasAmounts = false } = {}) {
  const dice = diceOf(seed);
  const { calls, keys, lost, endMs } = callsOf(dice, isPlain);
  const denials = dice.pick(0, 0.1);
  const approvals = Array.from({ length: dice.pick(1, 5, 60) }, () => ({
    approval: dice.chance(denials) ? 'denied' : 'approved',
    ...(dice.chance(0.8) && { tool: dice.pick('a', 'b', 'b') }),
    ...(dice.chance(0.5) && { args: { k: dice.chance(lost) ? '[REDACTED]' : `value ${dice.below(keys)}` } }),
  }));
  const messages = Array.from({ length: dice.pick(1, 4, 40) }, () => ({ user: dice.pick('yes', 'no') }));
  if (hasAmounts) addAmounts(calls, seed, lost);
  const run = runOf([...messages, ...approvals, ...calls.map(({ call }) => call)]);
  for (const [i, step] of run.steps.entries()) move(step, calls[i].place);
  for (const list of [run.approvals, run.messages]) {
    const service = dice.pick('agent', 'crm');
    const fromMs = dice.below(endMs);
    const spreadMs = dice.pick(5, endMs - fromMs);
    // The fraction keeps any two from ending together.
    const times = list.map((_, i) => fromMs + dice.below(spreadMs) + i / 1000).sort((a, b) => a - b);
    for (const [i, each] of list.entries()) move(each, { service, startMs: times[i], endMs: times[i] });
  }
  return { ...run, clockSkewMs: SKEW_MS, order: orderWith(SKEW_MS) };
}
