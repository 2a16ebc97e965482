/** Records the calls of hosted tools. The runner has no hook for them, so they are read from the model's replies. */

import { context } from '@opentelemetry/api';
import { toolSpec } from '../../call.js';
import type { Completion } from '../../recording.js';
import { runIn } from '../../run.js';
import { isObject, override, safely } from '../../shared.js';
import { expectReply, HostedCalls, hostedCallsOf } from '../hosted-calls.js';
import { addOptions, claim, effectOf } from '../options.js';
import { parsedArguments } from './arguments.js';
import { inFrameworkTrace } from './framework-spans.js';
import { observe } from './observe.js';
import type { OpenAIAgentOptions } from './options.js';

export interface OfferedTool {
  readonly type: string;
  readonly name: string;
  readonly environment?: { readonly type: string };
  readonly providerData?: { readonly type?: string };
}

interface Item {
  readonly type?: string;
  readonly id?: string;
  readonly callId?: string;
  readonly name?: string;
  readonly status?: string;
  readonly arguments?: string;
  readonly action?: object;
  readonly output?: unknown;
  /** This is the rest of the item, as the provider sent it. */
  readonly providerData?: Readonly<Record<string, unknown>>;
}

interface Request {
  readonly tools?: readonly OfferedTool[];
}

interface Reply {
  readonly output: readonly Item[];
}

interface Model {
  getResponse(request: Request): Promise<Reply>;
  getStreamedResponse(request: Request): AsyncIterable<{ readonly type: string; readonly response?: Reply }>;
}

interface RunnerConfig {
  readonly model?: unknown;
  readonly modelProvider?: object;
}

/** These only list tools, ask for an approval, or call other tools, which are then steps themselves. */
const NO_CALL = /^(?:mcp_list_tools|mcp_approval_\w+|tool_search|programmatic_tool_calling)$/;

/** An item with no object of arguments has them as its own fields, beside these. */
const NO_ARGUMENT = /^(?:type|id|status|error|results|outputs|container_id|created_by)$/;

/** These HTTP statuses turn a request away before the model sees it. */
const REFUSED_STATUS = /^(?:400|401|403|404|413|422|429)$/;

export const isHosted = ({ type, environment, providerData }: OfferedTool): boolean =>
  type === 'hosted_tool'
    ? !NO_CALL.test(providerData?.type ?? '')
    : type === 'shell' && (environment?.type ?? 'local') !== 'local';

export function watchRunner({ model, modelProvider: provider }: RunnerConfig, given: OpenAIAgentOptions): void {
  watchModel(model, given);
  if (!provider) return;
  const options = addOptions(provider, given);
  if (claim(provider)) observe(provider, 'getModel', (named) => watchModel(named, options));
}

/** Returns false if `candidate` is not a model, but the name of one. */
export function watchModel(candidate: unknown, given: OpenAIAgentOptions): boolean {
  if (!isObject(candidate)) return false;
  const options = addOptions(candidate, given);
  if (!claim(candidate)) return true;
  const model = candidate as object as Model;
  const { getResponse, getStreamedResponse } = model;
  override(model, 'getResponse', async function (this: Model, request: Request) {
    const outcome = watchRequest(request, options);
    const reply = await Promise.resolve(getResponse.call(this, request)).catch(outcome.fail);
    outcome.reply(reply);
    return reply;
  });
  return override(model, 'getStreamedResponse', async function* (this: Model, request: Request) {
    const outcome = watchRequest(request, options);
    try {
      for await (const event of getStreamedResponse.call(this, request)) {
        if (event.type === 'response_done' && event.response) outcome.reply(event.response);
        yield event;
      }
    } catch (error) {
      outcome.fail(error);
    }
  });
}

interface RequestWatcher {
  reply(reply: Reply): void;
  /** Throws the error again. */
  fail(error: unknown): never;
}

/** The provider may have run hosted tools for a reply that never arrives, unless it refused the request. */
function watchRequest(request: Request, options: OpenAIAgentOptions): RequestWatcher {
  const stopExpecting = safely(() => (request.tools?.some(isHosted) ? expectReply() : undefined));
  return {
    reply: (reply) =>
      safely(() => {
        inFrameworkTrace(options, () => recordReply(request, reply, options));
        stopExpecting?.();
      }),
    fail(error) {
      if (isObject(error) && REFUSED_STATUS.test(String(error.status))) stopExpecting?.();
      throw error;
    },
  };
}

function recordReply({ tools = [] }: Request, { output }: Reply, options: OpenAIAgentOptions): void {
  const run = runIn(context.active());
  const calls = run ? hostedCallsOf(run) : new HostedCalls();
  const shell = tools.find((tool) => tool.type === 'shell' && isHosted(tool));
  const begin = (name: string, callId: string, args: () => unknown, isApproved?: boolean): void =>
    calls.begin(toolSpec(name, 'framework', { effect: effectOf(options, name) }), { callId, args, isApproved });

  for (const item of output) {
    const { type, name = '', providerData: data = {} } = item;
    // A call that waited for approval goes by the id of its request, as it does when read from a model's span.
    const callId = String(data.approval_request_id || (item.callId ?? item.id ?? crypto.randomUUID()));
    if (type === 'shell_call' && shell) begin(shell.name, callId, () => item.action);
    if (type === 'shell_call_output') calls.end(callId, { kind: 'value', value: item.output });
    const kind = String(data.type ?? name);
    if (type !== 'hosted_tool_call' || NO_CALL.test(kind)) continue;
    // The provider runs a call that needed an approval only once it has one.
    const isApproved = Boolean(data.approval_request_id);
    const tool = kind === 'mcp_call' ? String(data.name) : name.replace(/_call$/, '');
    begin(tool, callId, () => argumentsOf(item), isApproved);
    calls.end(callId, completionOf(item));
  }
}

function argumentsOf({ arguments: text, providerData = {} }: Item): unknown {
  const { arguments: written = text, action } = providerData;
  if (typeof written === 'string') return parsedArguments(written);
  const own = Object.entries(providerData).filter(([key, value]) => value != null && !NO_ARGUMENT.test(key));
  return action ?? (own.length > 0 ? Object.fromEntries(own) : undefined);
}

function completionOf({ status, output, providerData = {} }: Item): Completion {
  const { error, results, outputs } = providerData;
  if (error || status === 'failed' || providerData.status === 'failed')
    return { kind: 'error', error: error ?? 'failed' };
  const value = output ?? results ?? outputs;
  return value == null ? { kind: 'unread' } : { kind: 'value', value };
}
