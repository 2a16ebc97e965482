/** Claude Code writes its own notices under the user's name, and a refusal as a failed result. These tell them apart. */

import { asList, asText } from '../../../../processors/dialects/shapes/values.js';
import { type Json, type JsonObject, member } from '../../../../processors/json/value.js';
import { textsIn } from './values.js';

export type UserLine =
  /** The text is null for a message that is only an image or a document. */
  | { readonly kind: 'prompt'; readonly text: string | null }
  /** A slash command is a request only if the model goes on to answer it. `expansion` is the prompt that it stands for. */
  | { readonly kind: 'command' | 'expansion'; readonly text: string }
  | { readonly kind: 'local_output' | 'interruption' | 'summary' | 'notice' };

const NOTICE =
  /^\s*(?:<(?:system-reminder|ide_\w+|bash-(?:input|stdout|stderr)|local-command-\w+|[\w-]+-(?:notification|hook)|(?:teammate|agent|cross-session)-message|channel|tick)[ >]|Caveat: The messages below|Stop hook feedback:|Another Claude session sent a message)/;
const REMINDER_END = '</system-reminder>';

const REFUSAL =
  /^(?:<tool_use_error>)?(?:The user doesn't want to |Permission (?:for this (?:tool use|action) (?:was|has been) denied|to use \w[\s\S]* has been denied)|Claude requested permissions to |This command requires approval|This Bash command contains multiple operations|Hook PreToolUse:\S+ denied|PreToolUse:\S+ hook error)/;

/**
 * Tells whether a result that is marked as an error says that a person, a setting or a hook kept the call from running.
 * Later versions record the kind of denial, which also covers a hook's own words.
 */
export const isRefusal = (text: string, kind?: Json): boolean =>
  typeof kind === 'string' ? !/^(?:interrupt|cancel)/.test(kind) : REFUSAL.test(text);

/** Returns what the user typed in refusing a call. */
export const feedbackIn = (refusal: string): string | undefined =>
  /^The user doesn't want to [^\n]* the user said:\s(.+)/s.exec(refusal)?.[1];

function tagged(text: string, tag: string): string | undefined {
  const start = text.indexOf(`<${tag}>`);
  const end = text.indexOf(`</${tag}>`, start);
  return start < 0 || end < 0 ? undefined : asText(text.slice(start + tag.length + 2, end).trim());
}

/** A reminder may stand in front of what the user typed, in the same text. */
function withoutNotices(text: string): string {
  if (!NOTICE.test(text)) return text;
  const end = text.trimStart().startsWith('<system-reminder>') ? text.lastIndexOf(REMINDER_END) : -1;
  const rest = end < 0 ? '' : text.slice(end + REMINDER_END.length).trim();
  return NOTICE.test(rest) ? '' : rest;
}

/** `flags` is the line, or the attachment, that holds `content`. */
export function userLineOf(content: Json | undefined, flags: JsonObject): UserLine {
  const texts = textsIn(content);
  const [first = ''] = texts;
  if (flags.isCompactSummary === true || first.startsWith('This session is being continued from a previous')) {
    return { kind: 'summary' };
  }
  if (first.startsWith('[Request interrupted by user')) return { kind: 'interruption' };
  if (/^<local-command-std(?:out|err)>/.test(first)) return { kind: 'local_output' };
  if ((member(flags.origin, 'kind') ?? 'human') !== 'human') return { kind: 'notice' };
  const text = texts.map(withoutNotices).filter(Boolean).join('\n');
  if (flags.isMeta === true || flags.isSynthetic === true)
    return text ? { kind: 'expansion', text } : { kind: 'notice' };
  const command = /^\s*<command-(?:name|message)>/.test(text) && tagged(text, 'command-name');
  if (command) return { kind: 'command', text: `${command} ${tagged(text, 'command-args') ?? ''}`.trim() };
  if (text) return { kind: 'prompt', text };
  return texts.length === 0 && asList(content).length > 0 ? { kind: 'prompt', text: null } : { kind: 'notice' };
}
