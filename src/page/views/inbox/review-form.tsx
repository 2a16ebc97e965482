import type { VNode } from 'preact';
import type { ReviewStatus } from '../../../contracts/findings.js';
import { STATUS_TONES } from '../../parts/status.js';
import { reviewer } from './reviews.js';
import type { Triage } from './triage.js';

const BUTTONS: readonly (readonly [status: ReviewStatus, text: string, key: string, title: string])[] = [
  ['confirmed', 'Confirm', 'c', 'The finding is true. Its alert stays.'],
  ['false_alarm', 'False alarm', 'f', 'The rule was wrong. This ends the alert.'],
  ['accepted', 'Accept', 'a', 'The finding is true, and allowed this once. This ends the alert.'],
];

export function ReviewForm({ triage }: { triage: Triage }): VNode {
  const { note, unsigned } = triage;
  const leave = (event: KeyboardEvent & { currentTarget: HTMLInputElement }): void => {
    if (event.isComposing || (event.key !== 'Enter' && event.key !== 'Escape')) return;
    // Otherwise the same Enter would follow the link that now gets the focus.
    event.preventDefault();
    event.stopPropagation();
    const waiting = event.key === 'Enter' ? unsigned.value : null;
    event.currentTarget.blur();
    if (waiting) void triage.review(waiting);
    else triage.focusCursor();
  };
  // The cursor moves on after a review, so the second click of a double click would review the next finding.
  const click = (status: ReviewStatus) => (event: MouseEvent) => event.detail < 2 && triage.review(status);
  return (
    <div class="review-form">
      <input
        id="note"
        aria-label="Note"
        placeholder="Note (optional)"
        autocomplete="off"
        maxLength={2000}
        value={note.value}
        onInput={(event) => {
          note.value = event.currentTarget.value;
        }}
        onKeyDown={leave}
      />
      <div class="judgements">
        {BUTTONS.map(([status, text, key, title]) => (
          <button
            key={status}
            type="button"
            class={`action ${STATUS_TONES[status]}`}
            title={title}
            onClick={click(status)}
          >
            {text} <kbd class="optional">{key}</kbd>
          </button>
        ))}
      </div>
      <label class="signature small">
        <span class={unsigned.value ? 'toned fail' : 'quiet'} aria-live="polite">
          {unsigned.value ? 'Give your name, then Enter' : 'Reviewing as'}
        </span>
        <input
          id="reviewer"
          placeholder="Your name"
          autocomplete="name"
          maxLength={200}
          value={reviewer.value ?? ''}
          onInput={(event) => {
            reviewer.value = event.currentTarget.value || null;
          }}
          onKeyDown={leave}
          onBlur={() => {
            unsigned.value = null;
          }}
        />
      </label>
    </div>
  );
}
