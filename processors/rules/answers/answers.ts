import type { Message } from '../../model/trajectory.js';
import { peek } from '../../util/lazy.js';
import type { Evidence } from '../define.js';
import { type Undecided, undecided, unreadable } from '../observations.js';

export type CapturedAnswer = Message & { readonly text: string };

export const isCaptured = (message: Message): message is CapturedAnswer => peek(message, 'text') !== null;

export const unreadAnswer = (traceId?: string): Undecided =>
  undecided(null, unreadable('not_captured', 'the answer'), { path: 'output', traceId });

/** Returns the agent's answers, and an undecided observation for each one whose text was not captured. */
export function answersOf({ messages }: Evidence): { answers: CapturedAnswer[]; unread: Undecided[] } {
  const said = messages.filter(({ role }) => role === 'assistant');
  return {
    answers: said.filter(isCaptured),
    unread: said.filter((message) => !isCaptured(message)).map(({ traceId }) => unreadAnswer(traceId)),
  };
}
