/** The Agent Trajectory Interchange Format, into which Harbor converts the logs of many agents. */

import { basename } from 'node:path';
import { z } from 'zod';
import { commandOutputOf } from '../../../../processors/dialects/shapes/codex-output.js';
import { argumentsOf } from '../../../../processors/dialects/shapes/content.js';
import { modelOf, usageOf, withCacheCounts } from '../../../../processors/dialects/shapes/usage.js';
import { asCount, asList, asNumber, asText, firstMember } from '../../../../processors/dialects/shapes/values.js';
import type { Path } from '../../../../processors/json/path.js';
import { type Json, member, nestsTooDeep } from '../../../../processors/json/value.js';
import type { Usage } from '../../../../processors/model/trajectory.js';
import type {
  AgentLog,
  LogEntry,
  LoggedCall,
  LoggedResult,
  LoggedThread,
} from '../../../../processors/trajectory/agent-logs/log.js';
import type { FileEntry } from '../entry.js';
import { idText, jsonObject } from '../openai.js';
import { listOf, readIfValid } from '../validation.js';
import { isRefusal } from './claude-code-texts.js';
import { codexResult } from './codex-results.js';
import { geminiCommandResult } from './gemini-cli-results.js';
import { commandResult, keyOf, loggedResult, textIn, timeOf } from './values.js';

const json = z.custom<Json>().optional();
const text = z.string().nullish();
const reference = z.object({ trajectory_id: text, trajectory_path: text });
const observed = z.object({
  source_call_id: idText.nullish(),
  content: json,
  subagent_trajectory_ref: listOf(reference),
  extra: json,
});
const stepSchema = z.object({
  source: z.enum(['system', 'user', 'agent'], 'expected system, user or agent'),
  timestamp: json,
  model_name: text,
  message: json,
  tool_calls: listOf(z.object({ tool_call_id: idText.nullish(), function_name: z.string().min(1), arguments: json })),
  observation: z.object({ results: listOf(observed) }).nullish(),
  metrics: json,
  is_copied_context: z.boolean().nullish(),
  extra: json,
});
const documentSchema = z.object({
  session_id: idText.nullish(),
  trajectory_id: text,
  agent: z.object({
    name: z.string(),
    version: idText.nullish(),
    model_name: text,
    tool_definitions: json,
    extra: json,
  }),
  steps: z.array(stepSchema),
  continued_trajectory_ref: text,
  subagent_trajectories: listOf(jsonObject),
});

type Document = z.infer<typeof documentSchema>;
type AtifStep = z.infer<typeof stepSchema>;
type Observed = z.infer<typeof observed>;

/** OpenHands and mini-swe-agent give the exit code in these ways. */
const EXIT_CODE =
  /^<returncode>(-?\d+)<\/returncode>|\n\[(?:The command completed|Command finished) with exit code (-?\d+)\.?\]\s*$/;

/** The format has no field for a failure. So it is read from `extra`, or from the text as the agent itself wrote it. */
function resultFrom(tool: string, { content, extra }: Observed): LoggedResult {
  const output = textIn(content) ?? '';
  const isError = [extra, member(extra, 'tool_result_metadata')].some(
    (each) => firstMember(each, 'is_error', 'tool_result_is_error') === true,
  );
  if (isError) return loggedResult(output, null, isRefusal(output.replace(/^\[\w+\]\s*/, '')) ? 'denied' : 'error');
  if (tool === 'run_shell_command') return geminiCommandResult(output, null);
  if (output.startsWith('apply_patch verification failed')) return loggedResult(output, null, 'error');
  if (commandOutputOf(tool, output)) return codexResult(tool, output, null);
  const inText = EXIT_CODE.exec(output);
  const exitCode = asNumber(firstMember(extra, 'exit_code', 'returncode') ?? inText?.[1] ?? inText?.[2]);
  return exitCode === undefined ? loggedResult(output, null) : commandResult(output, exitCode, null);
}

function usageFrom(metrics: Json | undefined): Usage | undefined {
  const usage = usageOf(member(metrics, 'prompt_tokens'), member(metrics, 'completion_tokens'));
  const written = asCount(member(member(metrics, 'extra'), 'cache_creation_input_tokens')) ?? 0;
  return usage && withCacheCounts(usage, asCount(member(metrics, 'cached_tokens')) ?? 0, written, false);
}

const resultsOf = (step: AtifStep): Observed[] => step.observation?.results ?? [];

const idsIn = ({ subagent_trajectory_ref: references }: Observed): string[] =>
  references.flatMap(({ trajectory_id: id, trajectory_path: path }) => [id ?? [], path ? basename(path) : []].flat());

/** A result that names no call answers the calls that have none: each its own if the numbers agree, or else all. */
function callsOf(step: AtifStep, key: string): LoggedCall[] {
  const byId = new Map(resultsOf(step).map((result) => [result.source_call_id, result]));
  const unnamed = resultsOf(step).filter(({ source_call_id: id }) => !id);
  return step.tool_calls.map(({ tool_call_id: id, function_name: tool, arguments: args }, i, calls) => {
    const answer = (id && byId.get(id)) || unnamed[unnamed.length === calls.length ? i : unnamed.length - 1];
    const ids = answer ? idsIn(answer) : [];
    return {
      key: `${key}:${i}`,
      callId: id ?? null,
      tool,
      args: argumentsOf(args),
      atMs: timeOf(step.timestamp),
      result: answer && resultFrom(tool, answer),
      delegation: ids.length > 0 ? { ids } : undefined,
    };
  });
}

function entriesOf(step: AtifStep, key: string, { agent }: Document, hasCalls: boolean): LogEntry[] {
  const atMs = timeOf(step.timestamp);
  const text = textIn(step.message);
  if (step.source !== 'agent') return text === undefined ? [] : [{ type: step.source, key, atMs, text }];
  const model = modelOf(step.model_name ?? agent.model_name);
  // An agent that writes its actions as prose has their results recorded, and never a call.
  const wantsTools = !hasCalls && resultsOf(step).length > 0;
  return [
    { type: 'reply', key, atMs, text, model, usage: usageFrom(step.metrics), calls: callsOf(step, key), wantsTools },
  ];
}

function threadsOf(document: Document, key: string, isSubagent: boolean): LoggedThread[] {
  const { steps, agent, trajectory_id: id } = document;
  const own: LoggedThread = { ids: id ? [id] : [], isSubagent, name: agent.name, entries: [] };
  const sidechain: LoggedThread = { ids: [], isSubagent: true, entries: [] };
  const hasCalls = steps.some(({ tool_calls: calls }) => calls.length > 0);
  for (const [i, step] of steps.entries()) {
    const thread = member(step.extra, 'is_sidechain') === true ? sidechain : own;
    if (!step.is_copied_context) thread.entries.push(...entriesOf(step, `${key}:${i}`, document, hasCalls));
  }
  return [own, sidechain];
}

function logOf(documents: readonly Document[], key: string): AgentLog {
  const [root] = documents as [Document];
  const { agent, continued_trajectory_ref: next } = root;
  const steps = documents.flatMap((document) => document.steps);
  const paths = steps.flatMap(resultsOf).flatMap((result) => result.subagent_trajectory_ref);
  return {
    agent: agent.name,
    version: agent.version ?? null,
    id: root.session_id ?? root.trajectory_id ?? null,
    // Converters give unrelated runs the same session id, so only a reference or the same content joins two files.
    links: [key],
    files: [...paths.map(({ trajectory_path: path }) => path), next].flatMap((path) => path ?? []),
    helpers: steps.flatMap((step) => (step.tool_calls.length === 0 ? resultsOf(step).flatMap(idsIn) : [])),
    workspace: asText(member(agent.extra, 'cwd') ?? outermostOf(member(agent.extra, 'cwds'))) ?? null,
    hasEnded: !next,
    isContinuation: root.steps.some((step) => step.is_copied_context),
    tools: agent.tool_definitions && !nestsTooDeep(agent.tool_definitions) ? agent.tool_definitions : undefined,
    threads: documents.flatMap((document, i) => threadsOf(document, `${key}:${i}`, i > 0)),
  };
}

/** Of the folders that the agent was in, the workspace is the one that holds all the others. */
function outermostOf(folders: Json | undefined): string | undefined {
  const [first, ...others] = asList(folders)
    .flatMap((each) => asText(each) ?? [])
    .sort();
  return others.every((other) => other.startsWith(`${first}/`)) ? first : undefined;
}

export function readAtif(value: Json, path: Path): FileEntry[] | undefined {
  if (!asText(member(value, 'schema_version'))?.startsWith('ATIF-')) return undefined;
  const documents: Document[] = [];
  const waiting: [Json, Path][] = [[value, path]];
  for (const [each, where] of waiting) {
    const damaged = readIfValid(documentSchema, each, where, (document) => {
      documents.push(document);
      for (const [i, inner] of document.subagent_trajectories.entries()) {
        waiting.push([inner, [...path, 'subagent_trajectories', i]]);
      }
      return [];
    });
    if (damaged.length > 0) return damaged;
  }
  return [{ type: 'log', log: logOf(documents, keyOf(value)) }];
}
