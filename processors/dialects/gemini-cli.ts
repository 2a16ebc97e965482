/** Gemini CLI puts its own record of a call where the GenAI conventions have messages. */

import { type Json, member } from '../json/value.js';
import type { Dialect } from './dialect.js';
import { recordedArguments } from './shapes/content.js';
import { SHELL, shellOutputOf, unwrapped } from './shapes/gemini-cli-output.js';
import { withoutKey } from './shapes/loose-json.js';
import { storedResult } from './shapes/results.js';
import { asId, asList, asText, decoded, mapDeferred } from './shapes/values.js';

/** The program puts the tool's name before a call's id, everywhere but in the history that it sends to the model. */
export function callIdOf(raw: Json | undefined, tool: Json | undefined): string | undefined {
  const [id, prefix] = [asId(raw), `${asText(tool)}__`];
  return id?.startsWith(prefix) ? id.slice(prefix.length) : id;
}

/** Unwraps what a tool told the model. `answer` is the `functionResponse` of a part. */
export function toolResponse(answer: Json | undefined): Json | undefined {
  const response = member(answer, 'response');
  const output = response === undefined ? undefined : withoutKey(response, 'output');
  if (typeof output !== 'string') return output;
  if (member(answer, 'name') !== SHELL) return unwrapped(output);
  const shell = shellOutputOf(output);
  return shell.exitCode === 0 ? shell.output : { error: shell.output };
}

function resultIn(raw: Json): Json {
  const [part] = asList(member(member(decoded(raw), 'response'), 'responseParts'));
  // A record that was cut short stays as it is, and is read as truncated.
  return toolResponse(member(part, 'functionResponse')) ?? raw;
}

export const geminiCli: Dialect = {
  name: 'Gemini CLI',
  markers: ['gen_ai.tool.call_id'],
  read({ attributes }) {
    if (attributes.get('gen_ai.operation.name') !== 'tool_call') return undefined;
    const request = decoded(attributes.get('gen_ai.input.messages'));
    const output = attributes.defer('gen_ai.output.messages');
    const status = member(decoded(output?.read()), 'status');
    return {
      role: 'tool',
      callId: callIdOf(attributes.get('gen_ai.tool.call_id'), attributes.get('gen_ai.tool.name')),
      args: recordedArguments(member(request, 'args') ?? asText(request)),
      outcome: storedResult(mapDeferred(output, resultIn))?.outcome,
      signal: status === 'error' || status === 'cancelled' ? 'error' : undefined,
    };
  },
  advice: {
    content: 'Leave telemetry.logPrompts on in settings.json, and let its log records through as well as its spans.',
    truncated: 'Its spans are cut at 10,000 characters and its log records are not, so let those through too.',
  },
};
