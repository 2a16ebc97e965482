/** What one process of the hook must tell the next about a session, wherever the guard is. */

import { canonical } from '../../../../processors/json/equality.js';
import { hashOf, type Store } from '../../../guard/store.js';
import { UserError } from '../../../util/errors.js';
import type { Call } from './agents.js';
import type { PromptEvent, ToolEvent } from './event.js';

/** A call that was let through, by an agent that gives calls no id. */
interface OpenCall {
  readonly id: string;
  readonly tool: string;
  readonly argsHash: string;
}

export interface Session {
  workspace: string;
  readonly prompts: string[];
  open: OpenCall[];
}

/** A call that the user turned down has no result, and stays open until it is pushed out. */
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

export function openCall(session: Session, id: string, call: Call): void {
  session.open = [...session.open, { id, tool: call.tool, argsHash: argsHashOf(call) }].slice(-MAX_OPEN_CALLS);
}

/**
 * Gives the id of the call that a result belongs to: the latest with these arguments. Failing that it is the latest of
 * this tool, since the user can edit a call after it was checked.
 */
export function closeCall(session: Session, call: Call): string | undefined {
  const candidates = session.open.filter(({ tool }) => tool === call.tool);
  const argsHash = argsHashOf(call);
  const found = candidates.findLast((each) => each.argsHash === argsHash) ?? candidates.at(-1);
  session.open = session.open.filter((each) => each !== found);
  return found?.id;
}
