/** Turns the messages that came with a check into those of a trajectory. */

import type { RecordedMessage } from '../../model/guard.js';
import type { Content, Message, SystemMessage } from '../../model/trajectory.js';
import { peek, setLazy } from '../../util/lazy.js';
import { groupBy } from '../../util/lists.js';
import { keyOf } from '../messages.js';
import { PLACE, type Placed } from '../order.js';

/** Records are at least a microsecond apart, so this puts a message after the last record and before its own check. */
const LEAD_MS = 0.0005;

export interface MessageSource {
  readonly traceId: string;
  readonly service: string | null;
  readonly atMs: number;
}

interface Messages {
  readonly user: Message[];
  readonly system: SystemMessage[];
}

export function messagesAt(recorded: readonly RecordedMessage[], { traceId, service, atMs }: MessageSource): Messages {
  const place = { service, startMs: atMs - LEAD_MS, endMs: atMs - LEAD_MS };
  const occurrence = { traceId, startMs: atMs, endMs: atMs, [PLACE]: place };
  const messages: Messages = { user: [], system: [] };
  for (const message of recorded) {
    const text = peek(message, 'text') ?? null;
    if (message.role === 'user') {
      messages.user.push(setLazy<Placed<Message>, 'text'>({ ...occurrence, role: 'user', text: null }, 'text', text));
    } else {
      const content: Content = setLazy({ state: 'present' as const, value: null as string | null }, 'value', text);
      messages.system.push({ ...occurrence, content: () => content });
    }
  }
  return messages;
}

/** A check carries all that the user has said so far, so it replaces the earlier messages that spans did not capture. */
export const withoutUncaptured = (messages: readonly Message[], untilMs: number): Message[] =>
  messages.filter((each) => each.role !== 'user' || peek(each, 'text') !== null || (each.startMs ?? 0) > untilMs);

/** Returns a test for a message that is not a user's message in `known`. Each known message is matched at most once. */
export function notAmong(known: readonly Message[]): (message: Message) => boolean {
  const textOf = (message: Message): string | null => keyOf(peek(message, 'text') ?? null);
  let unused: Map<string | null, Message[]> | undefined;
  return (message) => {
    unused ??= groupBy(
      known.filter(({ role }) => role === 'user'),
      textOf,
    );
    return unused.size === 0 || !unused.get(textOf(message))?.pop();
  };
}
