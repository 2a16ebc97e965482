import type { GuardMessage } from '../guard/types.js';
import { isObject } from '../shared.js';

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
