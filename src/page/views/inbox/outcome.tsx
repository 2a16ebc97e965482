import type { VNode } from 'preact';
import { plural } from '../../../../processors/util/text.js';
import { type Done, failure, outcome } from './reviews.js';
import type { Triage } from './triage.js';

function sentenceOf({ status, changes: { length } }: Done): string {
  if (status === 'false_alarm') return `Marked ${plural(length, 'false alarm')}.`;
  return `${{ open: 'Opened', confirmed: 'Confirmed', accepted: 'Accepted' }[status]} ${plural(length, 'finding')}.`;
}

function dismiss(): void {
  failure.value = null;
  outcome.value = null;
}

/** Says what the last review did. It lies over the page, so it moves nothing, and stays until the next one. */
export function Outcome({ triage }: { triage: Triage }): VNode {
  const [last, failed] = [outcome.value, failure.value];
  const isReview = last !== null && typeof last !== 'string';
  const falseAlarms = failed ? undefined : triage.justReviewed();
  const hasKey = !triage.falseAlarmsAmong(triage.selection.targets.value);
  return (
    <div class="outcome" role="status">
      {(failed || last) && (
        <p class="toast">
          {failed && <span class="toned fail">{failed}</span>}
          {last && !failed && <span>{typeof last === 'string' ? last : sentenceOf(last)}</span>}
          {isReview && !failed && (
            <button type="button" class="link" onClick={() => triage.undo()}>
              Undo <kbd class="optional">u</kbd>
            </button>
          )}
          {falseAlarms && (
            <button type="button" class="link" onClick={() => triage.writeException(falseAlarms)}>
              Write an exception {hasKey && <kbd class="optional">e</kbd>}
            </button>
          )}
          <button type="button" class="close" aria-label="Dismiss" onClick={dismiss}>
            ×
          </button>
        </p>
      )}
    </div>
  );
}
