import { isList, type JsonObject, member } from '../../json/value.js';
import { asText } from './values.js';

/** Gives a serialised LlamaIndex message, which has `blocks`, in OpenAI's form. Any other is returned as it is. */
export function withoutLlamaIndexBlocks(message: JsonObject): JsonObject {
  const { blocks, additional_kwargs } = message;
  if (!isList(blocks) || additional_kwargs === undefined) return message;
  const ofType = (type: string): typeof blocks => blocks.filter((block) => member(block, 'block_type') === type);
  return {
    ...message,
    content: ofType('text')
      .map((block) => asText(member(block, 'text')) ?? '')
      .join('\n'),
    tool_call_id: member(additional_kwargs, 'tool_call_id') ?? null,
    tool_calls: ofType('tool_call').map((block) => ({
      id: member(block, 'tool_call_id') ?? null,
      name: member(block, 'tool_name') ?? null,
      arguments: member(block, 'tool_kwargs') ?? null,
    })),
  };
}
