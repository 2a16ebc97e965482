/** What one process of the hook must tell the next about a session, wherever the guard is. */

import { canonical } from '../../../../processors/json/equality.js';
import { hashOf, type Store } from '../../../guard/store.js';
import { UserError } from '../../../util/errors.js';
import type { Call, OpenCall } from './agents.js';
import type { PromptEvent, ToolEvent } from './event.js';

export interface Session {
  workspace: string;
  readonly prompts: string[];
  open: OpenCall[];
}

const MAX_OPEN_CALLS = 256;
/** Every check carries all of the prompts. */
const MAX_PROMPTS_LENGTH = 2_000_000;

export async function updateSession<T>(
  store: Store,
  { session, folder, kind }: PromptEvent | ToolEvent,
  change: (session: Session) => T,
): Promise<T> {
  if (kind === 'prompt' || !store.has(session)) await store.sweep(session);
  return store.updateState(session, { workspace: folder, prompts: [], open: [] }, change);
}

export function addPrompt(session: Session, { prompt, folder }: PromptEvent): void {
  session.prompts.push(prompt);
  if (session.prompts.reduce((length, text) => length + text.length + 1, 0) > MAX_PROMPTS_LENGTH) {
    throw new UserError(`this session's prompts are over ${MAX_PROMPTS_LENGTH} characters; start a new session`);
  }
  // The agent's shell may have moved down into a folder, which does not narrow the workspace.
  const isBelow = ['/', '\\'].some((separator) => folder.startsWith(session.workspace + separator));
  if (!isBelow) session.workspace = folder;
}

const argsHashOf = ({ args }: Call): string => hashOf(canonical(args));

export function openCall(session: Session, { call, fields }: ToolEvent, id: string, wasAsked: boolean): void {
  const prompts = fields.agent_id == null ? session.prompts.length : undefined;
  const others = session.open.filter((each) => each.id !== id).slice(1 - MAX_OPEN_CALLS);
  session.open = [...others, { id, tool: call.tool, argsHash: argsHashOf(call), wasAsked, prompts }];
}

export function closeCall(session: Session, id: string | undefined): void {
  session.open = session.open.filter((each) => each.id !== id);
}

/**
 * Finds the call of a result that has no id: the latest with these arguments. Failing that it is the latest of this
 * tool, since the user can edit a call after it was checked.
 */
export function idOfResult({ open }: Session, call: Call): string | undefined {
  const candidates = open.filter(({ tool }) => tool === call.tool);
  const argsHash = argsHashOf(call);
  return (candidates.findLast((each) => each.argsHash === argsHash) ?? candidates.at(-1))?.id;
}
