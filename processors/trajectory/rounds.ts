/**
 * A provider that hosts tools runs them within one response, and the model reads each result before it goes on. Each
 * such round is a turn of its own, so that its calls come after the earlier ones and its text can be the answer.
 */

import { flatMap } from '../util/lists.js';
import type { TraceDraft, TurnDraft } from './drafts.js';
import { linkTurns, newTurn } from './turns.js';

/** The first round has the tokens of the whole response. */
const NO_TOKENS = { inputTokens: 0, outputTokens: 0, isCountedEarlier: true } as const;

function roundsOf(first: TurnDraft): TurnDraft[] {
  const { trace, thread, node, startMs, endMs, reply, usage, definitions } = first;
  if (!reply?.rounds) return [first];
  const calls = first.calls.splice(0).reverse();
  return reply.rounds.map((round, i) => {
    const turn =
      i === 0 ? first : { ...newTurn(trace, thread, node, startMs, endMs), usage: usage && NO_TOKENS, definitions };
    turn.reply = round;
    for (const call of calls.splice(calls.length - round.requests.length).reverse()) {
      call.turn = turn;
      turn.calls.push(call);
    }
    return turn;
  });
}

/** The turns must already have a call for each request of their replies. */
export function splitRounds(trace: TraceDraft): void {
  if (!trace.turns.some(({ reply }) => reply?.rounds)) return;
  trace.turns = flatMap(trace.turns, roundsOf);
  linkTurns(trace.turns);
}
