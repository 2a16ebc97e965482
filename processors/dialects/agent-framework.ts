/** Microsoft Agent Framework. Its spans follow the GenAI conventions, but for the conversation id. */

import type { Span } from '../model/telemetry.js';
import type { Dialect } from './dialect.js';

/** With OpenAI's Responses API it gives the id of the previous response, which changes with each turn. */
export const isPreviousResponse = ({ scopeName, attributes }: Span, id: string): boolean =>
  id.startsWith('resp_') && scopeName === 'agent_framework' && id === attributes.get('gen_ai.conversation.id');

export const agentFramework: Dialect = {
  name: 'Microsoft Agent Framework',
  markers: ['agent_framework.function.invocation.duration'],
  read: () => ({}),
  advice: {
    content: 'Set ENABLE_SENSITIVE_DATA=true.',
    conversation: "Open a span with session.id around each run: the id of the agent's session is not exported.",
  },
};
