/** Gemini CLI calls a command that failed a success, and gives its exit code in the last lines of the text. */

import { asNumber } from './values.js';

export const SHELL = 'run_shell_command';
const [OPENING, CLOSING] = [/^<untrusted_context[^>\n]*>\n/, '\n</untrusted_context>'];
const TRAILER = /^(Exit Code|Signal|Background PIDs|Process Group PGID): (.*)$/;
const STOPPED = /^Command was (?:automatically )?cancelled/;
export const REFUSAL =
  /^(?:\[Operation Cancelled\] (?:Reason: )?User (?:denied|did not allow|cancelled operation)|Tool "[^"]*" was canceled by the user|Tool execution (?:blocked|(?:for "[^"]*" )?(?:denied by policy|requires user confirmation)))/;

export function unwrapped(text: string): string {
  return OPENING.test(text) && text.endsWith(CLOSING) ? text.slice(0, -CLOSING.length).replace(OPENING, '') : text;
}

/** A command that was cancelled or killed has no exit code. */
export function shellOutputOf(text: string): { readonly output: string; readonly exitCode: number | undefined } {
  if (STOPPED.test(text)) return { output: text, exitCode: undefined };
  const lines = unwrapped(text).split('\n');
  const fields = new Map<string | undefined, string | undefined>();
  for (let field = TRAILER.exec(lines.at(-1) ?? ''); field && !fields.has(field[1]); ) {
    fields.set(field[1], field[2]);
    lines.pop();
    field = TRAILER.exec(lines.at(-1) ?? '');
  }
  const output = lines.join('\n').replace(/^Output: (?:\(empty\)$)?/, '');
  const wasKilled = !['(none)', '0'].includes(fields.get('Signal') ?? '0');
  return { output, exitCode: wasKilled ? undefined : (asNumber(fields.get('Exit Code')) ?? 0) };
}
