import { context } from '@opentelemetry/api';
import { runIn } from '../../run.js';
import { safely } from '../../shared.js';
import { markMissingSteps } from '../hosted-calls.js';
import { addOptions, claim, isClaimed } from '../options.js';
import { currentOtelSpan } from './framework-spans.js';
import { abandonUnstarted, guardTools, onAgentStart, onInstructions } from './guard.js';
import { type Handoff, onToolEnd, onToolStart, type ToolCall, traceHandoff } from './local-calls.js';
import { traceAgentMcpServer } from './mcp-servers.js';
import { observe } from './observe.js';
import type { OpenAIAgentOptions } from './options.js';
import { isHosted, type OfferedTool, watchModel, watchRunner } from './provider-calls.js';
import type { RunContext, Tool } from './tools.js';

interface ToolDetails {
  readonly toolCall: ToolCall;
}

interface Agent {
  readonly name: string;
  readonly model: unknown;
  readonly mcpServers: readonly object[];
  readonly handoffs: readonly (Agent | { readonly agent: Agent })[];
  on(event: 'agent_tool_start', listener: (context: RunContext, tool: Tool, details: ToolDetails) => void): unknown;
  on(
    event: 'agent_tool_end',
    listener: (context: RunContext, tool: Tool, output: string, details: ToolDetails) => void,
  ): unknown;
  on(event: 'agent_start', listener: (context: RunContext, agent: unknown, input?: unknown) => void): unknown;
  on(event: 'agent_handoff', listener: (context: unknown, next: Agent) => void): unknown;
}

/**
 * Makes the tool calls of an OpenAI Agents agent, of its clones and of those it hands off to, steps of the enclosing run.
 * It also records each approval that let a call resume, of which the framework's own traces show nothing.
 */
export function traceOpenAIAgent<A extends { on: unknown }>(agent: A, given: OpenAIAgentOptions = {}): A {
  const options = addOptions(agent, given);
  safely(() => options.runner && watchRunner(options.runner.config, options));
  if (claim(agent)) watchAgent(agent as A & Agent, options);
  if (options.guard && claim(options)) guardAgent(agent as A & Agent, options);
  return agent;
}

function watchAgent(agent: Agent, options: OpenAIAgentOptions): void {
  const follow = (next: Agent): void => extendTo(next, options);
  agent.on('agent_tool_start', (run, tool, { toolCall }) => {
    const start = (): void => onToolStart(run, tool, toolCall, { agent, options });
    // An error here ends the run, which is better than a call that goes unchecked.
    if (options.guard) start();
    else safely(start);
  });
  agent.on('agent_tool_end', (_run, _tool, output, { toolCall }) => safely(() => onToolEnd(toolCall, output)));
  agent.on('agent_handoff', (_run, next) => safely(() => follow(next)));
  observe(agent, 'clone', follow);
  // The runner calls these two before each turn.
  observe(agent, 'getAllTools', (tools: OfferedTool[]) => prepareTurn(agent, tools, options));
  observe(agent, 'getEnabledHandoffs', (handoffs: Handoff[]) => {
    for (const handoff of handoffs) traceHandoff(handoff, options);
  });
  extendToHandoffs(agent, options);
}

/** An agent that is traced already keeps its own options, but takes the guard if it has none. */
function extendTo(next: Agent, options: OpenAIAgentOptions): void {
  if (!isClaimed(next)) traceOpenAIAgent(next, options);
  else if (options.guard && !addOptions<OpenAIAgentOptions>(next, {}).guard)
    traceOpenAIAgent(next, { guard: options.guard });
}

/** A run that was saved after a handoff resumes with no event. */
function extendToHandoffs(agent: Agent, options: OpenAIAgentOptions): void {
  safely(() => {
    for (const next of agent.handoffs) extendTo('agent' in next ? next.agent : next, options);
  });
}

function guardAgent(agent: Agent, options: OpenAIAgentOptions): void {
  const owner = { agent, options };
  agent.on('agent_start', (run, _agent, input) => onAgentStart(run, input));
  agent.on('agent_tool_end', (run, _tool, _output, { toolCall }) => abandonUnstarted(run, toolCall.callId));
  observe(agent, 'getSystemPrompt', (instructions, run: RunContext) => onInstructions(run, instructions, owner));
  observe(agent, 'getAllTools', (tools: Tool[], run: RunContext) => guardTools(run, tools, owner));
  extendToHandoffs(agent, options);
}

const warned = new WeakSet<Agent>();

function prepareTurn(agent: Agent, tools: readonly OfferedTool[], options: OpenAIAgentOptions): void {
  for (const server of agent.mcpServers) traceAgentMcpServer(server);
  const seesReplies = watchModel(agent.model, options) || options.runner || currentOtelSpan(options);
  const run = runIn(context.active());
  if (seesReplies || !run || !tools.some(isHosted)) return;
  markMissingSteps(run);
  if (warned.has(agent)) return;
  warned.add(agent);
  process.emitWarning(
    `trailcheck cannot see the hosted tool calls of the agent "${agent.name}", so its runs will have the gap ` +
      'missing_steps. Give traceOpenAIAgent the Runner that runs it, as { runner }.',
  );
}
