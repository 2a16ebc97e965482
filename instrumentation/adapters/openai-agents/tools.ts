/** The framework's objects, as far as the adapter reads them. */

import { type ToolSpec, toolSpec } from '../../call.js';
import { definitionOf } from '../../schema.js';
import { effectOf } from '../options.js';
import type { OpenAIAgentOptions } from './options.js';
import type { OfferedTool } from './provider-calls.js';

/** True stands for all of a tool's calls. */
interface Decisions {
  readonly approved: boolean | readonly string[];
  readonly rejected: boolean | readonly string[];
  readonly messages?: Readonly<Record<string, string>>;
}

export interface RunContext {
  isToolApproved(call: { toolName: string; callId: string }): boolean | undefined;
  toJSON(): { readonly approvals: Readonly<Record<string, Decisions>> };
}

export interface Tool extends OfferedTool {
  readonly description?: string;
  readonly parameters?: unknown;
  readonly shell?: object;
  readonly editor?: object;
  readonly needsApproval?: (runContext: RunContext, args: unknown, callId: string) => Promise<boolean>;
}

export function specOf(tool: Tool, options: OpenAIAgentOptions, more: Partial<ToolSpec> = {}): ToolSpec {
  // The framework's traces have this one name for every computer tool.
  const name = tool.type === 'computer' ? 'computer' : tool.name;
  const definition = tool.type === 'function' ? definitionOf(name, tool.parameters, tool.description) : undefined;
  return toolSpec(name, 'framework', { effect: effectOf(options, name), definition, ...more });
}
