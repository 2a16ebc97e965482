/** Recognises the spans that no dialect can read and that still look like an agent's work, so that none goes unnoticed. */

import { isObject, type Json } from '../json/value.js';
import type { UnreadWork } from '../model/facts.js';
import type { Span } from '../model/telemetry.js';
import { opensLikeJson } from './shapes/content.js';
import { KNOWN_TOOLS } from './shapes/hosted.js';
import { asId, asText, decoded } from './shapes/values.js';

/** These conventions describe ordinary software. A header, a column or a build step may be called `tool_name` too. */
const ORDINARY = /^(?:http|url|db|rpc|messaging|graphql|code|process|faas|cicd|ci|build|vcs|test|feature_flag)\./;
const MAY_MATTER = /tool|function|call|kind|type|operation|model|token|span_attributes/i;

// These match a key whose words are joined by underscores, whether it had dots, hyphens, colons or capitals.
const TOOL_NAME =
  /(?:^|_)(?:tool(?:_?(?:call|use))?(?:_function)?_?name|function_?call_name|(?:agent|ai|llm|mcp)_tool)$/;
const CALL_ID = /(?:^|_)(?:tool_?(?:call|use)|function_?call)_?id$/;
const TOOL_INPUT = /(?:^|_)tool(?:_?call)?_(?:arg(?:ument)?s|input)$/;
/** Other software has these too, so they count only on a span whose name speaks of a tool. */
const WEAK_HINT = /(?:^|_)(?:tool|tool_id|call_id|function_name)$/;
const KIND =
  /(?:^|_)(?:(?:span|observation|run|step|event|operation)_(?:kind|type)|operation(?:_name)?|metadata_subtype|span_attributes(?:_type)?|type_node)$/;
const MODEL = /(?:^|_)(?:(?:llm|gen_ai)(?:_request)?_model(?:_name)?|(?:completion|output)_tokens)$/;

const TOOL_KIND = /^(?:(?:execute|call|run|invoke)_)?tool(?:_(?:call|use|execution|invocation))?$/;
const MODEL_KIND = /^llm(?:_call)?$/;
const TOOL_SPAN_NAME = /^(?:execute_tool|tool[._]call|call_tool)(?: |$)/;
const MODEL_CALL: UnreadWork = { looksLike: 'model' };

const inWords = (text: string): string =>
  text
    .replace(/([a-z])([A-Z])/g, '$1_$2')
    .replace(/[.:/-]/g, '_')
    .toLowerCase();

const PATTERNS = [TOOL_NAME, CALL_ID, KIND, TOOL_INPUT, WEAK_HINT, MODEL];
/** Most spans are ordinary ones, and a service uses the same few keys on all of them. */
const patternsByKey = new Map<string, RegExp | null>();
const MAX_CACHED_KEYS = 4096;
const MAX_CACHED_LENGTH = 128;

/** Returns the first of the patterns that a key matches. */
function patternOf(key: string): RegExp | null {
  const known = patternsByKey.get(key);
  if (known !== undefined) return known;
  const words = !ORDINARY.test(key) && MAY_MATTER.test(key) && inWords(key);
  const pattern = (words && PATTERNS.find((each) => each.test(words))) || null;
  if (patternsByKey.size >= MAX_CACHED_KEYS) patternsByKey.clear();
  if (key.length <= MAX_CACHED_LENGTH) patternsByKey.set(key, pattern);
  return pattern;
}

/** Some conventions put the kind in a JSON object, as its `type`. */
function kindIn(value: Json | undefined): string {
  const parsed = decoded(value);
  return inWords(asText(isObject(parsed) ? parsed.type : parsed) ?? '');
}

export function unreadWorkOf({ name, attributes }: Span): UnreadWork | undefined {
  let tool: string | undefined;
  let callId: string | undefined;
  let isTool = TOOL_SPAN_NAME.test(name);
  let isModel = false;
  for (const key of attributes.keys()) {
    const pattern = patternOf(key);
    if (pattern === null) continue;
    if (pattern === TOOL_NAME) tool ??= asText(decoded(attributes.get(key)));
    else if (pattern === CALL_ID) callId ??= asId(decoded(attributes.get(key)));
    else if (pattern === KIND) {
      const kind = kindIn(attributes.get(key));
      isTool ||= TOOL_KIND.test(kind);
      isModel ||= MODEL_KIND.test(kind);
    } else if (pattern === TOOL_INPUT) isTool = true;
    else if (pattern === WEAK_HINT) isTool ||= /(?:^|[_ :])tool(?:[_ :]|$)/.test(inWords(name));
    else isModel = true;
  }
  if (isTool || tool !== undefined || callId !== undefined) return { looksLike: 'tool', tool, callId };
  return isModel && attributes.get('gen_ai.operation.name') !== 'embeddings' ? MODEL_CALL : undefined;
}

/** The dialects find a model's whole reply under these keys. */
const REPLY_KEYS = [
  ...['gen_ai.output.messages', 'gen_ai.completion', 'output.value', 'gcp.vertex.agent.llm_response'],
  ...['langfuse.observation.output', 'mlflow.spanOutputs', 'lmnr.span.output', 'ai.response.toolCalls'],
];
const CALL_TYPE = `(?:${KNOWN_TOOLS.join('|')}|function|(?:custom_|server_)?tool)[_-]call|(?:server_|mcp_)?tool_use`;
/** A reply's prose cannot match this, since its quotes are escaped. */
const OPENS_CALL = new RegExp(
  `"(?:type": ?"(?:${CALL_TYPE})"|(?:tool_calls|toolCalls)": ?\\[\\s*\\{|(?:function_call|functionCall|toolUse)": ?\\{|toolCallId": ?")`,
);

/** Tells whether a model's reply has the opening of a call. If none was read, the reply is cut off or of an unknown shape. */
export const opensCall = ({ attributes }: Span): boolean =>
  REPLY_KEYS.some((key) => {
    const reply = attributes.get(key);
    return typeof reply === 'string' && opensLikeJson(reply) && OPENS_CALL.test(reply);
  });
