/** The pane beside the list shows what a review would apply to, and has the means to review it. */

import type { ComponentChildren, VNode } from 'preact';
import { plural } from '../../../../processors/util/text.js';
import { dateTime, integer } from '../../parts/format.js';
import { JsonValue } from '../../parts/json-value.js';
import { StatusBadge } from '../../parts/status.js';
import { findingHref } from '../../state/router.js';
import { KeyHelp } from './keys.js';
import type { Row } from './list.js';
import { ReviewForm } from './review-form.js';
import type { Triage } from './triage.js';

const History = ({ row }: { row: Row }): VNode => (
  <section>
    <h3>Reviews</h3>
    <ol class="history">
      {row.reviews.map(({ status, by, note, at }, place) => (
        <li key={place}>
          <p class="small">
            <StatusBadge status={status} /> <b class="clip">{by}</b>
            <time class="quiet" dateTime={at} title={at}>
              {dateTime(at)}
            </time>
          </p>
          {note && <p>{note}</p>}
        </li>
      ))}
    </ol>
  </section>
);

const Details = ({ row }: { row: Row }): VNode => (
  <>
    {row.reviews.length > 0 && <History row={row} />}
    <section>
      <h3>Finding</h3>
      <p>{row.message}</p>
      {row.blocked && <p class="quiet">The guard stopped this call, so it did not run.</p>}
    </section>
    {row.args !== null && (
      <section>
        <h3>Arguments{row.shortened.length > 0 && ', shortened'}</h3>
        <JsonValue key={row.id} value={row.args} root="args" />
      </section>
    )}
  </>
);

/** What can follow a review: an exception for a false alarm, or a change of mind. */
function FollowUps({ triage, ids }: { triage: Triage; ids: readonly string[] }): VNode | null {
  const falseAlarms = triage.falseAlarmsAmong(ids);
  const mayReopen = triage.mayReview.value && triage.hasReviewed(ids);
  if (!falseAlarms && !mayReopen) return null;
  return (
    <p class="follow-ups">
      {falseAlarms && (
        <button type="button" class="action" onClick={() => triage.writeException(falseAlarms)}>
          Write an exception <kbd class="optional">e</kbd>
        </button>
      )}
      {mayReopen && (
        <button type="button" class="action" onClick={() => triage.review('open')}>
          Open again <kbd class="optional">o</kbd>
        </button>
      )}
    </p>
  );
}

function headingOf(triage: Triage, row: Row | undefined): ComponentChildren {
  const { fetched, ids } = triage.selection;
  if (fetched.value !== null) return <h2>Selecting… {fetched.value > 0 && integer(fetched.value)}</h2>;
  if (ids.value.size > 0 || !row) return <h2>{plural(ids.value.size, 'finding')} selected</h2>;
  return (
    <>
      <h2 class="clip">
        <code>{row.rule}</code>
      </h2>
      <a class="small" href={findingHref(row)}>
        {row.step === null ? 'See the run' : `See step ${row.step}`}
      </a>
    </>
  );
}

export function Pane({ triage }: { triage: Triage }): VNode {
  const { selection, list } = triage;
  const targets = selection.targets.value;
  const isSelecting = selection.ids.value.size > 0 || selection.fetched.value !== null;
  if (targets.length === 0 && !isSelecting) {
    return (
      <aside class="card pane idle" aria-label="Review">
        <header>
          <h2>Choose a finding{triage.mayReview.value && ' to review'}</h2>
        </header>
        <KeyHelp triage={triage} />
      </aside>
    );
  }
  const row = targets.length === 1 ? list.rowOf(targets[0] ?? '') : undefined;
  const unshown = targets.filter((id) => !list.rowOf(id)).length;
  const close = (): void => {
    if (isSelecting) selection.clear();
    else selection.cursor.value = null;
  };
  return (
    <aside class="card pane" aria-label="Review">
      <header>
        {headingOf(triage, row)}
        <button type="button" class="close" aria-label={isSelecting ? 'Select nothing' : 'Close'} onClick={close}>
          ×
        </button>
      </header>
      {triage.mayReview.value && targets.length > 0 && !row?.isGone && <ReviewForm triage={triage} />}
      <div class="particulars">
        {row?.isGone && <p class="quiet">This finding is no longer stored.</p>}
        {unshown > 0 && (
          <p class="quiet">That includes {plural(unshown, 'older finding')} that the list does not show.</p>
        )}
        <FollowUps triage={triage} ids={targets} />
        {row && <Details row={row} />}
      </div>
      <details class="keys optional">
        <summary class="quiet small">Keys</summary>
        <KeyHelp triage={triage} />
      </details>
    </aside>
  );
}
