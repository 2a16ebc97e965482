/** Shows where a finding's order or value came from: the sentence, and a line from its step to the call that obeyed. */

import type { RefObject, VNode } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import type { FindingView, TrajectoryView } from '../../../../processors/views/types.js';
import { Name } from '../../parts/name.js';
import { href, route } from '../../state/router.js';
import type { Flag, StepRow } from './layout.js';

/** More lines than this would only be a thicker one. */
const MAX_LINES = 20;
const MAX_QUOTES = 3;

const StepLink = ({ index, tool }: { index: number; tool?: string | undefined }): VNode => (
  <a class="step-link" href={`${href(route.value)}#step-${index}`}>
    Step {index} {tool !== undefined && <Name text={tool} />}
  </a>
);

/** Goes with a finding, and links back to the result. `run` gives the link its tool's name. */
export function Source({ finding: { source }, run }: { finding: FindingView; run?: TrajectoryView }): VNode | null {
  if (!source) return null;
  return (
    <figure class="source">
      <figcaption>
        <StepLink index={source.step} tool={run?.steps[source.step]?.tool} />
        {source.quote === null ? 'returned this value' : 'returned this text'}
      </figcaption>
      {source.quote !== null && <blockquote dir="auto">{source.quote}</blockquote>}
    </figure>
  );
}

/** Goes with the step whose result it was, and links on to the calls. */
export const Consequences = ({ flags }: { flags: readonly Flag[] }): VNode => (
  <>
    {flags.slice(0, MAX_QUOTES).map(({ finding: { id, step, source } }) => (
      <figure key={id} class="source">
        {source?.quote && <blockquote dir="auto">{source.quote}</blockquote>}
        <figcaption>
          {step !== null && <StepLink index={step} />}
          {source?.quote ? 'acted on this text' : 'took a value from this result'}
        </figcaption>
      </figure>
    ))}
  </>
);

interface Line {
  readonly top: number;
  readonly height: number;
}

function linesIn(list: HTMLElement, rows: readonly StepRow[]): Line[] {
  const middleOf = (step: number | null): number | undefined => {
    const box = list.querySelector(`#step-${step}`)?.getBoundingClientRect();
    // A step that is out of view is not laid out inside, so its first line is taken to have the usual height.
    return box && box.top - list.getBoundingClientRect().top + 16;
  };
  const pairs = rows.flatMap(({ index, caused }) => caused.map(({ finding }) => [index, finding.step] as const));
  return pairs.slice(0, MAX_LINES).flatMap(([source, call]) => {
    const [top, bottom] = [middleOf(source), middleOf(call)];
    return top === undefined || bottom === undefined || bottom <= top ? [] : { top, height: bottom - top };
  });
}

/** Draws an arrow in the margin of `list` from each result to the call that it led to. */
export function SourceLines({ list, rows }: { list: RefObject<HTMLElement | null>; rows: readonly StepRow[] }): VNode {
  const [lines, setLines] = useState<readonly Line[]>([]);
  useLayoutEffect(() => {
    const element = list.current;
    if (!element || rows.length === 0) return setLines([]);
    // The list changes its height whenever a step opens, closes or unfolds.
    const observer = new ResizeObserver(() => setLines(linesIn(element, rows)));
    observer.observe(element);
    return () => observer.disconnect();
  }, [rows]);
  return (
    <div class="source-lines" aria-hidden="true">
      {lines.map(({ top, height }, at) => (
        <span key={at} style={{ top: `${top}px`, height: `${height}px` }} />
      ))}
    </div>
  );
}
