/**
 * Answers one event of a coding agent.
 *
 * Agents run the call unless the hook exits with 2 and writes to stderr, so every way of failing ends in that. It also
 * holds back a prompt or a result that could not be recorded, so that the model does not know more than the guard.
 */

import { remoteGuard } from '../../../../instrumentation/guard/client.js';
import { Store } from '../../../guard/store.js';
import { messageOf, UserError } from '../../../util/errors.js';
import { EXIT } from '../../exit.js';
import { AGENTS, type EventKind } from './agents.js';
import { eventOf, kindOf, type PromptEvent, parseEvent, type ToolEvent } from './event.js';
import { type HookOptions, type HookSettings, settingsOf } from './options.js';
import { type Answer, relay } from './relay.js';
import { addPrompt, updateSession } from './session.js';

export { quickOptions } from './options.js';

const MAX_EVENT_MIB = 64;
const MAX_REASON_LENGTH = 8000;
const FAILURES: Readonly<Record<EventKind, string>> = {
  call: 'This call was not run, because the guard could not check it',
  result: 'The call has run, so do not repeat it, but the guard could not record its result',
  prompt: 'This prompt was not sent, because the guard could not record it',
};

let thread: typeof import('./in-thread.js') | undefined;

async function readInput(): Promise<string> {
  if (process.stdin.isTTY) throw new UserError('it reads an event on standard input; --print-config sets that up');
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of process.stdin) {
    bytes += chunk.length;
    if (bytes > MAX_EVENT_MIB * 2 ** 20) throw new UserError(`the event is over ${MAX_EVENT_MIB} MiB`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

async function answer(event: PromptEvent | ToolEvent, settings: HookSettings): Promise<Answer> {
  const store = new Store(settings.store);
  if (event.kind === 'prompt') return void (await updateSession(store, event, (session) => addPrompt(session, event)));
  const { url, agent, timeoutMs } = settings;
  if (url === undefined) {
    thread = await import('./in-thread.js');
    return thread.relayInThread({ event, settings });
  }
  const warnings: string[] = [];
  const options = { url, token: process.env.TRAILCHECK_INGEST_TOKEN, timeoutMs: timeoutMs / 2 };
  const guard = remoteGuard(options, (message) => warnings.push(message));
  const given = await relay(event, { agent: AGENTS[agent], store, guard });
  // A refusal already gives its cause.
  if (warnings.length > 0 && given?.decision !== 'deny') throw new UserError(warnings[0]);
  return given;
}

/** The reason may quote the model's arguments, and is shown in a terminal. */
async function printable(reason: string): Promise<string> {
  const { safeText } = await import('../../../read/reports/terminal.js');
  return `trailcheck: ${safeText(reason.slice(0, MAX_REASON_LENGTH))}`;
}

async function refuse(reason: string): Promise<void> {
  const text = `${await printable(reason)}\n`;
  await new Promise((resolve) => process.stderr.write(text, resolve));
  await thread?.stopThread();
  process.exit(EXIT.broken);
}

async function askUser(reason: string): Promise<void> {
  const output = {
    hookEventName: 'PreToolUse',
    permissionDecision: 'ask',
    permissionDecisionReason: await printable(reason),
  };
  process.stdout.write(`${JSON.stringify({ hookSpecificOutput: output })}\n`, (error) => error ?? process.exit(0));
}

export async function run(options: HookOptions): Promise<void> {
  let kind: EventKind | undefined = 'call';
  const fail = (error: unknown): Promise<void> => refuse(`${FAILURES[kind ?? 'call']}: ${messageOf(error)}`);
  process.exitCode = EXIT.broken;
  process.once('uncaughtException', fail);
  try {
    const settings = settingsOf(options);
    // This also keeps the process from ending without an answer.
    setTimeout(() => fail(`there was no answer within ${settings.timeoutMs / 1000} s`), settings.timeoutMs);
    const fields = parseEvent(await readInput());
    const agent = AGENTS[settings.agent];
    kind = kindOf(fields, agent);
    const given = kind && (await answer(eventOf(fields, kind, agent), settings));
    if (!given) process.exit(0);
    await (given.decision === 'ask' ? askUser(given.reason) : refuse(given.reason));
  } catch (error) {
    await fail(error);
  }
}
