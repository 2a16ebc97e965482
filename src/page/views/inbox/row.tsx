import { type Signal, useComputed } from '@preact/signals';
import type { VNode } from 'preact';
import { isList, isObject, type Json } from '../../../../processors/json/value.js';
import { shortened } from '../../../../processors/util/text.js';
import { safeText } from '../../../read/reports/terminal.js';
import { classes, dateTime, leafText } from '../../parts/format.js';
import { GuardChip } from '../../parts/guard-chip.js';
import { StatusBadge } from '../../parts/status.js';
import { findingHref } from '../../state/router.js';
import { hrefWithLabel } from './filters.js';
import type { Row } from './list.js';
import { pending } from './reviews.js';
import { focusRow, rowId, type Triage } from './triage.js';

/** A row cuts each value at this length, so that a long one does not crowd out the rest. */
const VALUE_CHARACTERS = 80;

function inOneLine(value: Json): string {
  if (isList(value)) return `[${value.map(inOneLine).join(', ')}]`;
  if (!isObject(value)) return leafText(value);
  const members = Object.entries(value).map(([key, item]) => `${key}: ${inOneLine(item)}`);
  return `{${members.join(', ')}}`;
}

function Arguments({ row: { args, shortened: cut } }: { row: Row }): VNode {
  if (args === null) {
    return (
      <span class="quiet small">{cut.length > 0 ? 'its arguments are in the run' : 'arguments not captured'}</span>
    );
  }
  if (!isObject(args)) return <code>{inOneLine(args)}</code>;
  return (
    <code>
      {Object.entries(args).map(([key, value]) => (
        <span key={key} class="argument">
          <bdi class="quiet">{key}:</bdi> <bdi>{shortened(inOneLine(value), VALUE_CHARACTERS)}</bdi>{' '}
        </span>
      ))}
      {cut.includes('args') && '…'}
    </code>
  );
}

/** Its size is fixed, so that no change of status can move a row. */
function Standing({ row, isPending }: { row: Row; isPending: boolean }): VNode {
  const by = row.status === 'open' || row.status === 'retracted' ? undefined : row.reviews.at(-1)?.by;
  if (isPending || row.isGone)
    return <span class="standing quiet small">{isPending ? 'Saving…' : 'No longer stored'}</span>;
  return (
    <span class="standing">
      {row.status !== 'open' && <StatusBadge status={row.status} />}
      {by && <span class="clip quiet small">{by}</span>}
    </span>
  );
}

export function FindingRow({ state, triage }: { state: Signal<Row>; triage: Triage }): VNode {
  const row = state.value;
  const { id } = row;
  const { selection, list } = triage;
  // Each of these is computed, so that a key renders only the rows that it changes.
  const isCurrent = useComputed(() => selection.cursor.value === id).value;
  const isSelected = useComputed(() => selection.ids.value.has(id)).value;
  const isPending = useComputed(() => pending.value.has(id)).value;
  const place = row.step === null ? 'The whole run' : `Step ${row.step}`;
  const hasLeft = row.isGone || Boolean(list.query.status && list.query.status !== row.status);

  const moveCursorHere = (): void => {
    selection.cursor.value = id;
  };
  const click = (event: MouseEvent): void => {
    const isIn = (selector: string): boolean => event.target instanceof Element && !!event.target.closest(selector);
    if (isIn('a')) return;
    moveCursorHere();
    // Moving the focus would drop text that the user has just dragged over.
    if (getSelection()?.type !== 'Range') focusRow(id, { scroll: !isIn('.pick') });
  };
  return (
    // biome-ignore lint/a11y/useKeyWithClickEvents: the keyboard reaches a row by its link
    <li
      id={rowId(id)}
      class={classes('inbox-row', isSelected && 'selected', hasLeft && 'left')}
      aria-current={isCurrent}
      onClick={click}
      onFocusIn={moveCursorHere}
    >
      {triage.mayReview.value && (
        <label class="pick">
          <input
            type="checkbox"
            aria-label={`Select ${row.tool ?? place} at ${dateTime(row.at)}`}
            checked={isSelected}
            onChange={() => selection.toggle(id)}
          />
        </label>
      )}
      <div class="about">
        <p class="invocation">
          <a data-row="finding" data-finding={id} href={findingHref(row)} title="Open it in its run">
            {row.tool === null ? place : <code>{row.tool}</code>}
          </a>{' '}
          <GuardChip blocked={row.blocked} /> {row.tool !== null && <Arguments row={row} />}
        </p>
        <p class="says small">{row.message}</p>
        <p class="context quiet small">
          <time dateTime={row.at} title={row.at}>
            {dateTime(row.at)}
          </time>
          <span class="clip">{[row.service, row.agent, row.version].filter(Boolean).join(' · ')}</span>
          {Object.entries(row.exact.labels).map(([key, value]) => (
            <a key={key} class="chip" href={hrefWithLabel(`${key}:${value}`)} title="Show only this label">
              {safeText(`${key}: ${value}`)}
            </a>
          ))}
        </p>
      </div>
      <Standing row={row} isPending={isPending} />
    </li>
  );
}
