/** Keyboard shortcuts. Everything that they reach can also be reached with Tab and Enter. */

const FINDINGS = '[data-row="finding"]';

const standIns = new WeakMap<Element, (by: 1 | -1) => void>();

/** Has `n` and `p` call `open` when they reach this row, which hides findings. Gives the function that ends that. */
export function standInForFindings(row: Element, open: (by: 1 | -1) => void): () => void {
  standIns.set(row, open);
  return () => standIns.delete(row);
}

function move(selector: string, by: 1 | -1): void {
  const rows = [...document.querySelectorAll<HTMLElement>(selector)];
  const side = by === 1 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const isBeyond = (row: HTMLElement): boolean =>
    Boolean((document.activeElement?.compareDocumentPosition(row) ?? 0) & side);
  const next = by === 1 ? rows.find(isBeyond) : rows.findLast(isBeyond);
  const standIn = [document.activeElement, next].find(
    (row) => row && rows.includes(row as HTMLElement) && standIns.has(row),
  );
  const open = standIn && selector === FINDINGS ? standIns.get(standIn) : undefined;
  if (open) {
    open(by);
    return;
  }
  next?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: selector === FINDINGS ? 'center' : 'nearest' });
}

const SHORTCUTS = new Map<string, () => void>([
  ['j', () => move('[data-row]', 1)],
  ['k', () => move('[data-row]', -1)],
  ['n', () => move(FINDINGS, 1)],
  ['p', () => move(FINDINGS, -1)],
  ['/', () => document.getElementById('find-run')?.focus()],
]);

/** Listens to the page's own shortcuts, or to those of a view, until the function that it returns is called. */
export function listenToKeys(shortcuts: ReadonlyMap<string, (event: KeyboardEvent) => void> = SHORTCUTS): () => void {
  const listener = (event: KeyboardEvent): void => {
    const isTyping = event.target instanceof Element && event.target.matches('input:not([type="checkbox"]), select');
    const isInDialog = document.querySelector('dialog:modal') !== null;
    const shortcut = shortcuts.get(event.key);
    if (!shortcut || isTyping || isInDialog || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    shortcut(event);
  };
  addEventListener('keydown', listener);
  return () => removeEventListener('keydown', listener);
}
