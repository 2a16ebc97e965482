import type { VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import { listenToKeys } from '../../state/keys.js';
import type { Triage } from './triage.js';

interface Shortcut {
  readonly key: string;
  readonly does: string;
  /** It is there for those who may only read, too. */
  readonly isForReaders?: boolean;
  act(triage: Triage): unknown;
}

function selectRow({ selection }: Triage): void {
  if (selection.cursor.value !== null) selection.toggle(selection.cursor.value);
}

function selectGroup(triage: Triage): void {
  const group = triage.groupAtCursor();
  if (group) void triage.selection.toggleGroup(group);
}

const SHORTCUTS: readonly Shortcut[] = [
  { key: 'c', does: 'confirm: it is true', act: (triage) => triage.review('confirmed') },
  { key: 'f', does: 'false alarm', act: (triage) => triage.review('false_alarm') },
  { key: 'a', does: 'accept: true, but allowed this once', act: (triage) => triage.review('accepted') },
  { key: 'o', does: 'open it again', act: (triage) => triage.review('open') },
  { key: 'm', does: 'write a note first', act: () => document.getElementById('note')?.focus() },
  { key: 'u', does: 'undo', act: (triage) => triage.undo() },
  { key: 'x', does: 'select', act: selectRow },
  { key: 'g', does: "select the rule's whole group", act: selectGroup },
  { key: 'Escape', does: 'select nothing', act: (triage) => triage.selection.clear() },
  {
    key: 'e',
    does: 'write an exception for a false alarm',
    isForReaders: true,
    act: (triage) =>
      triage.writeException(triage.falseAlarmsAmong(triage.selection.targets.value) ?? triage.justReviewed()),
  },
  { key: 'r', does: 'refresh the list', isForReaders: true, act: (triage) => triage.reload() },
];

const shortcutsFor = ({ mayReview }: Triage): Shortcut[] =>
  SHORTCUTS.filter(({ isForReaders }) => isForReaders || mayReview.value);

export function useInboxKeys(triage: Triage): void {
  useEffect(() => {
    const press = (shortcut: Shortcut) => (event: KeyboardEvent) => {
      // A key that is held down must not review one finding after another.
      if (!event.repeat && shortcutsFor(triage).includes(shortcut)) shortcut.act(triage);
    };
    return listenToKeys(new Map(SHORTCUTS.map((shortcut) => [shortcut.key, press(shortcut)])));
  }, [triage]);
}

export const KeyHelp = ({ triage }: { triage: Triage }): VNode => (
  <dl class="key-help small">
    <dt>
      <kbd>j</kbd> <kbd>k</kbd>
    </dt>
    <dd>next and previous</dd>
    <dt>
      <kbd>Enter</kbd>
    </dt>
    <dd>see it in its run</dd>
    {shortcutsFor(triage).flatMap(({ key, does }) => [
      <dt key={key}>
        <kbd>{key === 'Escape' ? 'Esc' : key}</kbd>
      </dt>,
      <dd key={does}>{does}</dd>,
    ])}
  </dl>
);
