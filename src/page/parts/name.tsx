import type { VNode } from 'preact';
import { classes } from './format.js';

/** No real name is longer than this, and one from a trace can be of any length. */
const MAX_LENGTH = 128;

/** The name of a rule or a tool. Where it does not fit, it wraps between its words, and is never clipped. */
export function Name({ text, class: more }: { text: string; class?: string }): VNode {
  const shown = text.length > MAX_LENGTH ? `${text.slice(0, MAX_LENGTH)}…` : text;
  return (
    <code class={classes('name', more)}>
      {shown.split(/(?<=[_./])(?![_./])/).flatMap((word, i) => (i === 0 ? [word] : [<wbr key={i} />, word]))}
    </code>
  );
}
