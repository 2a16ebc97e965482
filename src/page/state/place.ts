/**
 * Back and Forward return to where the reader was. The browser cannot do that by itself, because a view's rows come
 * only after it has tried. So each entry of the history holds its place, which is restored once the rows are there.
 */

interface Place {
  readonly scrollY: number;
  /** The link that had the focus, which of those with that address it was, and how far down the window it stood. */
  readonly link: { readonly href: string; readonly nth: number; readonly top: number } | null;
}

/** Once the reader does any of these, the page must not move under them. */
const READER_EVENTS = ['wheel', 'pointerdown', 'keydown'] as const;

/** A place that has not been reached by then is gone, as when its row has been erased. */
const GIVE_UP_MS = 10_000;

let restoring: AbortController | undefined;

const linksTo = (href: string): HTMLAnchorElement[] =>
  [...document.querySelectorAll<HTMLAnchorElement>('main a')].filter((link) => link.href === href);

export const isRestoringPlace = (): boolean => restoring?.signal.aborted === false;

export function savePlace(): void {
  restoring?.abort();
  const focused = document.activeElement;
  const link =
    focused instanceof HTMLAnchorElement && focused.closest('main')
      ? { href: focused.href, nth: linksTo(focused.href).indexOf(focused), top: focused.getBoundingClientRect().top }
      : null;
  history.replaceState({ scrollY, link } satisfies Place, '');
}

/** Gives whether the place was reached. */
function moveTo({ scrollY: y, link }: Place): boolean {
  const element = link && linksTo(link.href)[link.nth];
  if (!link || !element) {
    scrollTo(0, y);
    return !link && Math.abs(scrollY - y) < 1;
  }
  element.focus({ preventScroll: true });
  scrollBy(0, element.getBoundingClientRect().top - link.top);
  return Math.abs(element.getBoundingClientRect().top - link.top) < 1;
}

function restorePlace(): void {
  restoring?.abort();
  const place: Place = history.state ?? { scrollY: 0, link: null };
  const attempt = new AbortController();
  const retry = (): void => {
    if (!attempt.signal.aborted && !document.querySelector('.loading') && moveTo(place)) attempt.abort();
  };
  const observer = new MutationObserver(retry);
  observer.observe(document.body, { childList: true, subtree: true });
  attempt.signal.addEventListener('abort', () => observer.disconnect());
  for (const name of READER_EVENTS) addEventListener(name, () => attempt.abort(), { signal: attempt.signal });
  // A change of the fragment alone may add no rows.
  requestAnimationFrame(retry);
  setTimeout(() => attempt.abort(), GIVE_UP_MS);
  restoring = attempt;
}

export function keepPlaces(): void {
  history.scrollRestoration = 'manual';
  addEventListener('popstate', restorePlace);
  addEventListener('scrollend', () => isRestoringPlace() || savePlace());
  if (history.state) restorePlace();
}
