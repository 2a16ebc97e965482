/** Pairs the calls of one Codex log with what became of them, which the log may tell in several places. */

import { commandOutputOf } from '../../../../processors/dialects/shapes/codex-output.js';
import { argumentsOf } from '../../../../processors/dialects/shapes/content.js';
import { asId, asText, decoded, firstMember } from '../../../../processors/dialects/shapes/values.js';
import { isList, type Json, type JsonObject, member } from '../../../../processors/json/value.js';
import type { Content } from '../../../../processors/model/trajectory.js';
import type { LoggedCall } from '../../../../processors/trajectory/agent-logs/log.js';
import { findLastIndexSorted } from '../../../../processors/util/lists.js';
import { type FinishedCall, hidesCalls } from './codex-items.js';
import { codexResult } from './codex-results.js';
import { commandResult, loggedResult, textIn, UniqueKeys } from './values.js';

const SCRIPT_TOOL = 'exec';

/** A tool that the provider runs is named only by its item's type, as in `web_search_call`. */
function toolOf({ type, name, namespace }: JsonObject): string | undefined {
  if (type !== 'function_call' && type !== 'custom_tool_call') return asText(type)?.replace(/_call$/, '');
  const [tool, server] = [asText(name), asText(namespace)];
  return tool && server?.startsWith('mcp__') ? `${server.replace(/__$/, '')}__${tool}` : tool;
}

const freeText = (text: string): Content => ({ state: 'present', value: text });

export class CodexCalls {
  readonly #keys = new UniqueKeys();
  readonly #byId = new Map<Json | undefined, LoggedCall>();
  readonly #scripts: LoggedCall[] = [];
  /** These commands outlived their calls, and the model polls them by their process ids. */
  readonly #running = new Map<string | undefined, { readonly call: LoggedCall; output: string }>();

  /** Returns undefined if the call has no name. */
  ask(item: JsonObject, atMs: number | null): LoggedCall | undefined {
    const tool = toolOf(item);
    if (!tool) return undefined;
    const raw = firstMember(item, 'arguments', 'action') ?? {};
    const args = typeof item.input === 'string' ? freeText(item.input) : argumentsOf(raw);
    const call = this.#add(asText(item.call_id), tool, args, atMs);
    if (!call.callId) call.result = loggedResult(undefined, atMs, item.status === 'failed' ? 'error' : undefined);
    if (tool === SCRIPT_TOOL) this.#scripts.push(call);
    if (tool === 'spawn_agent') call.delegation = { ids: [] };
    return call;
  }

  /** Returns false if the log has no such call. */
  answer({ call_id: id, output, tools }: JsonObject, atMs: number | null): boolean {
    const call = this.#byId.get(id);
    if (!call) return !id;
    const raw = isList(output) ? (textIn(output) ?? '') : (member(output, 'content') ?? output ?? tools);
    const result = codexResult(call.tool, raw, atMs);
    // The record of its end, if it has one, knows best whether it failed. The output is what the model saw.
    const status = call.result && result.status === 'ok' ? call.result.status : result.status;
    const isRefused = call.result?.status === 'denied';
    call.result = {
      ...result,
      status: isRefused ? 'denied' : status,
      errorText: result.errorText ?? call.result?.errorText,
    };
    if (call.delegation) this.delegate(id, firstMember(decoded(raw), 'agent_id', 'task_name'));
    this.#follow(call, asText(raw) ?? '', atMs);
    return true;
  }

  delegate(callId: Json | undefined, threadId: Json | undefined): void {
    if (typeof threadId === 'string') this.#byId.get(callId)?.delegation?.ids.push(threadId);
  }

  /** Returns the call if the log has no other record of it, and no script made it. */
  finish({ id, tool, args, result }: FinishedCall, startMs: number | null): LoggedCall | undefined {
    const known = this.#byId.get(id);
    if (known) {
      if (!known.result || known.isBackground || result.status === 'denied') known.result = result;
      else if (result.status === 'error' && known.result.status === 'ok')
        known.result = { ...known.result, status: 'error' };
      return undefined;
    }
    const call = this.#add(id, tool, typeof args === 'string' ? freeText(args) : argumentsOf(args), startMs);
    call.result = result;
    // A command may end long after its script, and after others have begun.
    const at = findLastIndexSorted(this.#scripts, ({ atMs }) => (atMs ?? 0) <= (startMs ?? Number.POSITIVE_INFINITY));
    const script = this.#scripts[at] ?? this.#scripts.at(-1);
    if (!script) return call;
    script.nested ??= [];
    script.nested.push(call);
    return undefined;
  }

  /** Call this at the end of the log. `recordsAll` says that this version records every call of a script. */
  markScripts(recordsAll: boolean): void {
    for (const script of this.#scripts) script.hidesCalls = hidesCalls(script, recordsAll);
  }

  #add(id: string | undefined, tool: string, args: Content, atMs: number | null): LoggedCall {
    const key = this.#keys.of(id, tool, args.state === 'present' ? args.value : null);
    const call: LoggedCall = { key, callId: id ?? null, tool, args, atMs };
    if (id) this.#byId.set(id, call);
    return call;
  }

  /** A slow test run fails in a later poll, and that failure is the command's own. */
  #follow(call: LoggedCall, text: string, atMs: number | null): void {
    const command = commandOutputOf(call.tool, text);
    if (!command) return;
    if (call.tool !== 'write_stdin') {
      call.isBackground = command.processId !== undefined;
      if (call.isBackground) this.#running.set(command.processId, { call, output: command.output });
      return;
    }
    const processId = call.args.state === 'present' ? asId(member(call.args.value, 'session_id')) : undefined;
    const running = this.#running.get(processId);
    if (!running) return;
    running.output += command.output;
    if (command.exitCode === undefined) return;
    running.call.result = commandResult(running.output, command.exitCode, atMs);
    this.#running.delete(processId);
  }
}
