/** Collects the user's and system messages that go to the guard with each check. */

import { conversationsOf } from '../guard/conversations.js';
import type { Guard, GuardCheck, GuardMessage } from '../guard/types.js';
import { isObject } from '../shared.js';
import type { CallSite } from './call-site.js';

const ROLES = new Map<unknown, GuardMessage['role']>([
  ['user', 'user'],
  ['human', 'user'],
  ['system', 'system'],
  ['developer', 'system'],
]);

/** The user's and system messages in a list of any framework's. LangChain gives the role as `type`. */
export function messagesIn(list: unknown): GuardMessage[] {
  return (Array.isArray(list) ? list : []).flatMap((message: unknown) => {
    if (!isObject(message)) return [];
    const role = ROLES.get(message.role ?? message.type);
    // LangChain passes off a model's summary of the history, tool results included, as the user's message.
    const isSummary = isObject(message.additional_kwargs) && message.additional_kwargs.lc_source === 'summarization';
    return role && !isSummary ? { role, content: textOf(message.content) } : [];
  });
}

function textOf(content: unknown): string {
  if (!Array.isArray(content)) return typeof content === 'string' ? content : '';
  return content.flatMap((part) => (isObject(part) && typeof part.text === 'string' ? part.text : [])).join('\n');
}

/** Adds the messages that the model was given to their conversation, and returns all of its messages so far. */
export function addMessages(guard: Guard, site: CallSite, seen: readonly GuardMessage[] = []): GuardCheck['messages'] {
  const { input, request, isDelegated } = site.run;
  const needsInput = input !== undefined && !seen.some(({ role }) => role === 'user');
  const said: readonly GuardMessage[] = needsInput ? [...seen, { role: 'user', content: input }] : seen;
  return conversationsOf(guard).update(site.conversation, site.run, (conversation) => {
    if (!isDelegated) conversation.addMessages(said, request);
    return conversation.messages.length > 0 ? conversation.messages : undefined;
  });
}
