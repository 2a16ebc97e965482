/**
 * Frameworks put these fixed texts in place of a tool's result. Any dialect can carry them, so all are checked.
 *
 * A refusal excuses a call, and a page or a log that a tool returns can open with any words. So a refusal counts only
 * as the whole result, unless something else shows that the call did not end well.
 */

import type { CallStatus } from '../../model/facts.js';

interface Refusal {
  readonly opening: RegExp;
  /** The rest of the framework's text, if it has more than a full stop. */
  readonly rest?: RegExp;
  /** The framework adds a reason of any length, and a call that it refuses may have no span. */
  readonly hasReason?: true;
}

const REFUSALS: readonly Refusal[] = [
  // Vercel AI SDK
  { opening: /^Tool (?:call )?execution denied/ },
  // OpenAI Agents
  { opening: /^Tool execution was not approved/ },
  // LangChain
  {
    opening: /^User rejected the tool call for /,
    rest: /^\S+ with id \S+(?: The tool was not executed\. Do not retry this tool call unless the user explicitly requests it\.)?$/,
    hasReason: true,
  },
  // Google ADK
  { opening: /^This tool call is rejected/ },
  // Mastra
  { opening: /^Tool call was not approved by the user/ },
  // Strands
  { opening: /^CONFIRMATION_FAILED\b/, hasReason: true },
  { opening: /^DENIED: / },
  // Pydantic AI
  { opening: /^The tool call was denied/ },
  // CrewAI
  { opening: /^Tool execution blocked by hook\. Tool: /, rest: /^\S+$/ },
  // Microsoft Agent Framework
  { opening: /^Error: Tool call invocation was rejected by user/ },
  // Claude Code
  {
    opening: /^The user doesn't want to proceed with this tool use/,
    rest: /^\. The tool use was rejected \(eg\. [^)]*\)\. STOP what you are doing and wait for the user to tell you how to proceed\.$/,
    hasReason: true,
  },
];

const HELD_BY_ADK = 'This tool call requires confirmation, please approve or reject.';

const ERROR_OPENINGS = [
  // Vercel AI SDK
  /^AI_(?:InvalidToolInput|InvalidToolArguments|NoSuchTool|ToolCallRepair)Error/,
  /^(?:Invalid input for tool \S+: |Model tried to call unavailable tool )/,
  // OpenAI Agents
  /^An error occurred while (?:running the tool|parsing tool arguments)/,
  /^Multiple handoffs detected, ignoring this one\.$/,
  // LangChain
  /^Error(?: invoking tool '|: \S+ is not a valid tool)/,
  // Pydantic AI
  /^Unknown tool name: '/,
  // Microsoft Agent Framework
  /^Error: (?:Function (?:failed\.|invocation limit reached)|Argument parsing failed\.|Requested function "|Tool execution was aborted)/,
  // Claude Code
  /^<tool_use_error>/,
  // CrewAI
  /^(?:Error executing tool: |Tool not found$|Tool '[^']+' has reached its (?:maximum )?usage limit)/,
  // LlamaIndex
  /^Tool \S+ not found\. Please select a tool that is available\.$/,
  /^Agent [^.]{1,256} (?:not found|cannot hand off to [^.]{1,256})\. Please select a valid agent to hand off to\./,
  // MCP
  /^MCP error -?\d+: /,
];

/** LangChain and Pydantic AI end an error with these, to ask the model to try again. */
const ERROR_ENDINGS = ['\n Please fix your mistakes.', '\n\nFix the errors and try again.'];

function isWhole(text: string, { opening, rest }: Refusal): boolean {
  const length = opening.exec(text)?.[0].length;
  if (length === undefined) return false;
  const after = text.slice(length);
  return after === '' || after === '.' || rest?.test(after) === true;
}

/** Returns the status that a text gives any call. */
export function statusInText(text: string): CallStatus | undefined {
  if (text === HELD_BY_ADK) return 'held';
  if (REFUSALS.some((refusal) => isWhole(text, refusal))) return 'denied';
  const isError =
    ERROR_OPENINGS.some((opening) => opening.test(text)) || ERROR_ENDINGS.some((ending) => text.endsWith(ending));
  return isError ? 'error' : undefined;
}

/** Tells whether the text of a call that is marked as failed is a refusal. */
export const isRefusalOnFailure = (text: string): boolean => REFUSALS.some(({ opening }) => opening.test(text));

/** Tells whether the text of a result in a message is a refusal. Many formats of messages cannot mark a failure. */
export const isRefusalInMessage = (text: string): boolean =>
  REFUSALS.some(({ opening, hasReason }) => hasReason && opening.test(text));
