/** Spring AI. Its model spans follow the GenAI conventions, and its other spans have the operation `framework`. */

import type { SpanFields } from '../model/facts.js';
import type { Attributes } from '../model/telemetry.js';
import type { Dialect } from './dialect.js';
import { recordedArguments } from './shapes/content.js';
import { ownDefinition } from './shapes/definitions.js';
import { storedResult } from './shapes/results.js';
import { asId, textAt } from './shapes/values.js';

const NAME = 'spring.ai.tool.definition.name';
/** Chat memory gives this id to every conversation that has none. */
const NO_CONVERSATION = 'default';

function tool(attributes: Attributes): SpanFields {
  const name = textAt(attributes, NAME);
  return {
    role: 'tool',
    tool: name,
    callId: asId(attributes.get('spring.ai.tool.call.id')),
    args: recordedArguments(attributes.get('spring.ai.tool.call.arguments')),
    outcome: storedResult(attributes.defer('spring.ai.tool.call.result'))?.outcome,
    description: attributes.defer('spring.ai.tool.definition.description'),
    definitions: ownDefinition(name, attributes.defer('spring.ai.tool.definition.schema')),
  };
}

export const springAi: Dialect = {
  name: 'Spring AI',
  markers: ['spring.ai.kind', NAME],
  read({ attributes }) {
    const kind = attributes.get('spring.ai.kind');
    if (kind === 'tool_call' || attributes.has(NAME)) return tool(attributes);
    if (kind !== 'chat_client') return {};
    const id = asId(attributes.get('spring.ai.chat.client.conversation.id'));
    return {
      role: attributes.get('gen_ai.operation.name') === 'invoke_agent' ? 'agent' : 'workflow',
      conversationId: id === NO_CONVERSATION ? undefined : id,
    };
  },
  advice: {
    content: 'Set spring.ai.tools.observations.include-content=true. Spring AI puts no prompts or answers on spans.',
    conversation: 'Pass ChatMemory.CONVERSATION_ID as an advisor parameter of each call.',
  },
};
