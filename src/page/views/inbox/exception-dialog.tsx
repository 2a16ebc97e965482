import type { VNode } from 'preact';
import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import { plural } from '../../../../processors/util/text.js';
import { type Condition, exceptEntry, type Offer, offerFor } from './exception.js';
import type { Row } from './list.js';

/** Shows the entry in its place in the rule, and copies it alone. */
function Entry({ rule, entry, isComplete }: { rule: string; entry: string; isComplete: boolean }): VNode {
  const text = useRef<HTMLElement>(null);
  const [told, setTold] = useState<{ entry: string; text: string }>();
  const copy = async (): Promise<void> => {
    try {
      await navigator.clipboard.writeText(entry);
      setTold({ entry, text: 'Copied.' });
    } catch {
      // A page on plain HTTP may not use the clipboard, except on localhost.
      if (text.current) getSelection()?.selectAllChildren(text.current);
      setTold({ entry, text: 'The entry is selected: copy it with Ctrl+C or ⌘C.' });
    }
  };
  return (
    <>
      <pre class="entry">
        <span class="quiet">{`- id: ${rule}\n  except:`}</span>
        <code ref={text}>{entry}</code>
      </pre>
      <p class="copy">
        <span class="quiet small" role="status">
          {isComplete ? told?.entry === entry && told.text : 'An exception needs a reason.'}
        </span>
        <button type="button" class="primary" disabled={!isComplete} onClick={copy}>
          Copy the entry
        </button>
      </p>
    </>
  );
}

function warningOf({ key, conditions }: Offer, chosen: readonly Condition[]): string | undefined {
  if (conditions.length === 0) return 'There is nothing that an exception could be built on here. Write one by hand.';
  if (chosen.length === 0) return 'Choose at least one condition.';
  if (key === 'when') return 'This covers every such run, whatever it does.';
  return chosen.some(({ isArgument }) => isArgument)
    ? undefined
    : 'This covers every call of the tool, whatever its arguments.';
}

export function ExceptionDialog({ rows, onClose }: { rows: readonly Row[]; onClose(): void }): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => dialog.current?.showModal(), []);
  const offer = useMemo(() => offerFor(rows.map(({ exact }) => exact)), [rows]);
  const [chosen, setChosen] = useState(offer.conditions.filter(({ isSuggested }) => isSuggested));
  const [reason, setReason] = useState(rows[0]?.reviews.at(-1)?.note ?? '');
  const [until, setUntil] = useState('');

  const toggle = (condition: Condition): void =>
    setChosen(offer.conditions.filter((each) => chosen.includes(each) !== (each === condition)));
  const entry = exceptEntry({ key: offer.key, conditions: chosen.map(({ cel }) => cel), reason: reason.trim(), until });
  const warning = warningOf(offer, chosen);
  const endsTooSoon = rows.some(({ at }) => Date.parse(until) <= Date.parse(at));
  const { rule = '', ruleset = '' } = rows[0] ?? {};
  return (
    <dialog ref={dialog} class="card exception" aria-labelledby="exception-title" onClose={onClose}>
      <header>
        <h2 id="exception-title">
          An exception to <code>{rule}</code>
        </h2>
        <button type="button" class="close" aria-label="Close" onClick={() => dialog.current?.close()}>
          ×
        </button>
      </header>
      <p class="quiet">
        Paste the entry into the rule set <code>{ruleset}</code>. Once the rules reload, it takes away the open findings
        that it covers, and their alerts.
      </p>
      <fieldset>
        <legend>
          It covers a {offer.key === 'where' ? 'call' : 'run'} if
          {rows.length > 1 && ` (what the ${plural(rows.length, 'listed finding')} share)`}
        </legend>
        {offer.conditions.map((condition) => (
          <label key={condition.cel}>
            <input type="checkbox" checked={chosen.includes(condition)} onChange={() => toggle(condition)} />
            <code>{condition.cel}</code>
          </label>
        ))}
        {offer.unusable.length > 0 && (
          <p class="quiet small">
            Masked or shortened, so not offered: <code>{offer.unusable.join(', ')}</code>
          </p>
        )}
        {warning && <p class="toned inconclusive small">{warning}</p>}
      </fieldset>
      {chosen.length > 0 && (
        <>
          <div class="terms">
            <label>
              Reason
              <input id="reason" value={reason} autofocus onInput={(event) => setReason(event.currentTarget.value)} />
            </label>
            <label>
              Until (optional, UTC)
              <input
                type="date"
                max="9999-12-31"
                value={until}
                onInput={(event) => setUntil(event.currentTarget.value)}
              />
            </label>
          </div>
          {endsTooSoon && <p class="toned inconclusive small">It would end before the finding, and so not cover it.</p>}
          <Entry rule={rule} entry={entry} isComplete={reason.trim() !== ''} />
        </>
      )}
    </dialog>
  );
}
