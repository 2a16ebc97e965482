/**
 * Guards an agent's function, shell and patch tools. It checks in `needsApproval`, the one place where a call can pause,
 * and refuses in place of the tool's own function. The runner skips `needsApproval` for a call that was approved, so
 * that one is checked as it starts.
 */

import type { ToolSpec } from '../../call.js';
import type { GuardMessage } from '../../guard/types.js';
import { callSiteOf } from '../../guarded-calls/call-site.js';
import { GuardedCall, reportAnswer } from '../../guarded-calls/guarded-call.js';
import { addMessages, messagesIn } from '../../guarded-calls/messages.js';
import { warnUnguarded } from '../../guarded-calls/option.js';
import { override } from '../../shared.js';
import { claim } from '../options.js';
import { currentOtelSpan } from './framework-spans.js';
import type { OpenAIAgentOptions } from './options.js';
import { isHosted } from './provider-calls.js';
import { type RunContext, specOf, type Tool } from './tools.js';

export interface GuardedAgent {
  readonly agent: { readonly name: string };
  readonly options: OpenAIAgentOptions;
}

/** What `needsApproval` saw of a call that has not started. */
interface Proposal {
  /** These are the arguments as the tool's schema parses them. */
  readonly args: unknown;
  /** A call that was paused has no decision yet. */
  readonly decided?: GuardedCall;
}

/** What is known of one run of the framework. A run that resumes from saved state starts a new one. */
class Progress {
  /** Agents may share a tool, so this says who last offered it to the model. */
  readonly owners = new WeakMap<Tool, GuardedAgent>();
  readonly proposals = new Map<string, Proposal>();
  readonly reportedRefusals = new Set<string>();
  /** The input that an agent started with waits here for its instructions. */
  input: GuardMessage[] = [];
  messages: GuardMessage[] = [];
}

const progresses = new WeakMap<RunContext, Progress>();

function progressOf(runContext: RunContext): Progress {
  const progress = progresses.get(runContext) ?? new Progress();
  progresses.set(runContext, progress);
  return progress;
}

export function onAgentStart(runContext: RunContext, input: unknown): void {
  progressOf(runContext).input = messagesIn(input);
}

export function onInstructions(runContext: RunContext, content: unknown, { options }: GuardedAgent): void {
  const progress = progressOf(runContext);
  progress.messages = [...(content ? messagesIn([{ role: 'system', content }]) : []), ...progress.input];
  const site = callSiteOf({ span: currentOtelSpan(options) });
  if (site && options.guard) addMessages(options.guard, site, progress.messages);
}

/** This runs before each turn, and when saved state is read. */
export function guardTools(runContext: RunContext, tools: readonly Tool[], owner: GuardedAgent): void {
  const progress = progressOf(runContext);
  for (const tool of tools) {
    if (isHosted(tool)) warnUnguarded(tool.name, 'the provider runs it');
    else if (tool.type === 'computer') warnUnguarded(tool.name, 'its only result is a screenshot');
    else if (tool.needsApproval) {
      progress.owners.set(tool, owner);
      if (claim(tool)) checkBeforeApproval(tool, tool.needsApproval);
    }
  }
  reportRefusals(runContext, progress, owner.options);
}

/** The runner shows a tool nothing of a call that a person refused. */
function reportRefusals(
  runContext: RunContext,
  { proposals, reportedRefusals }: Progress,
  options: OpenAIAgentOptions,
): void {
  const site = callSiteOf({ span: currentOtelSpan(options) });
  if (!site || !options.guard) return;
  for (const { rejected, messages = {} } of Object.values(runContext.toJSON().approvals)) {
    // A refusal of all of a tool's calls lists no ids, except with its message.
    for (const callId of Array.isArray(rejected) ? rejected : Object.keys(messages)) {
      if (reportedRefusals.has(callId)) continue;
      reportedRefusals.add(callId);
      proposals.delete(callId);
      reportAnswer(options.guard, site, callId, { decision: 'denied' });
    }
  }
}

function callOf(
  runContext: RunContext,
  owner: GuardedAgent,
  spec: ToolSpec,
  args: unknown,
  callId?: string,
): GuardedCall | undefined {
  const { agent, options } = owner;
  const { messages } = progressOf(runContext);
  const request = { args, callId, messages, agent: agent.name, span: currentOtelSpan(options) };
  return options.guard && new GuardedCall(options.guard, spec, request);
}

function checkBeforeApproval(tool: Tool, own: NonNullable<Tool['needsApproval']>): void {
  override(tool, 'needsApproval', async (runContext: RunContext, args: unknown, callId: string) => {
    const isWanted = await own.call(tool, runContext, args, callId);
    const { owners, proposals } = progressOf(runContext);
    const owner = owners.get(tool);
    const call = owner && callOf(runContext, owner, specOf(tool, owner.options), args, callId);
    if (!call) return isWanted;
    // A call that the app pauses is checked when it resumes, so that it holds no share of a quota meanwhile. The runner
    // also comes here for a call that it resumes from saved state.
    const isResuming = approvalOf(runContext, tool, callId) !== undefined;
    if (!isWanted && !isResuming) await call.check();
    const isHeld = isWanted || isResuming || call.isAsked;
    if (isHeld && !isResuming) call.pause();
    proposals.set(callId, { args, decided: isHeld ? undefined : call });
    return isHeld;
  });
}

/** The framework lists a tool in a namespace under both names, joined by a dot. */
function approvalOf(runContext: RunContext, { name }: Tool, callId: string): 'this call' | 'always' | undefined {
  const approvals = Object.entries(runContext.toJSON().approvals)
    .filter(([key]) => key === name || key.endsWith(`.${name}`))
    .map(([, { approved }]) => approved);
  if (approvals.some((approved) => Array.isArray(approved) && approved.includes(callId))) return 'this call';
  return approvals.includes(true) ? 'always' : undefined;
}

/** Gives the call that is starting, once it is decided. */
export async function decided(
  runContext: RunContext,
  owner: GuardedAgent,
  tool: Tool,
  spec: ToolSpec,
  given: unknown,
  callId = '',
): Promise<GuardedCall | undefined> {
  const { proposals } = progressOf(runContext);
  const proposal = proposals.get(callId);
  proposals.delete(callId);
  if (proposal?.decided) return proposal.decided;
  const call = callOf(runContext, owner, spec, proposal ? proposal.args : given, callId || undefined);
  // After `alwaysApprove` the runner pauses no more, and that yes does not cover calls that nobody has seen.
  const approval = approvalOf(runContext, tool, callId);
  const isApproved = approval === 'this call' || (approval === 'always' && proposal !== undefined);
  await (isApproved ? call?.resume({ decision: 'approved' }) : call?.decide());
  return call;
}

/** A guardrail of the app's may stop a call that the guard has allowed. */
export function abandonUnstarted(runContext: RunContext, callId = ''): void {
  const proposals = progresses.get(runContext)?.proposals;
  proposals?.get(callId)?.decided?.abandon("one of the app's guardrails stopped it");
  proposals?.delete(callId);
}
