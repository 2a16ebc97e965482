/**
 * Agents keep other files beside their logs: tools' outputs, notes and saved copies of a chat. Those can hold anything,
 * such as damaged JSON or another program's traces, so they are known by where they lie and are never opened.
 */

import { basename } from 'node:path';

const CLAUDE_SESSION = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}(?:\.jsonl)?$/;
const IN_CLAUDE_PROJECT = /^(?:memory|sessions-index\.json)$/;
const IN_CLAUDE_SESSION = /^(?:tool-results|session-memory|workflows)$/;
const CLAUDE_SUBAGENT_NOTE = /^agent-.+\.meta\.json$/;
const IN_GEMINI_PROJECT =
  /^(?:logs\.json|checkpoint-.*\.json|checkpoints|shell_history|tool[-_]outputs?|memory|plans)$/;

/** `names` are the entries of `folder`. */
export function withoutSideFiles(folder: string, names: readonly string[]): string[] {
  const patterns = [CLAUDE_SUBAGENT_NOTE];
  if (names.some((name) => CLAUDE_SESSION.test(name))) patterns.push(IN_CLAUDE_PROJECT);
  if (CLAUDE_SESSION.test(basename(folder))) patterns.push(IN_CLAUDE_SESSION);
  if (names.includes('chats') || names.includes('.project_root')) patterns.push(IN_GEMINI_PROJECT);
  return names.filter((name) => !patterns.some((pattern) => pattern.test(name)));
}
