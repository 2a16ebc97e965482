/** The address is the page's whole state, so that every view and filter can be linked to. */

import { computed, signal } from '@preact/signals';
import { useEffect } from 'preact/hooks';
import { findingUrl } from '../../../processors/views/links.js';
import { BASE } from './base.js';
import { savePlace } from './place.js';

export type Query = Readonly<Record<string, string | null | undefined>>;

/** A list repeats its parameter. */
export type ListQuery = Readonly<Record<string, Query[string] | readonly string[]>>;

/** The page may be opened without its prefix, as through a forwarded port, or without the slash that ends it. */
function moveUnderBase(): void {
  const { pathname, search, hash } = location;
  if (pathname.startsWith(BASE)) return;
  history.replaceState(null, '', BASE + (`${pathname}/` === BASE ? '' : pathname.slice(1)) + search + hash);
}
moveUnderBase();

export const address = signal(new URL(location.href));

/** The address's path without the prefix, such as `/runs`. */
export const route = computed(() => address.value.pathname.slice(BASE.length - 1));

export const parameter = (name: string): string | undefined => address.value.searchParams.get(name) || undefined;

export const parameters = (...names: readonly string[]): Query =>
  Object.fromEntries(names.map((name) => [name, parameter(name)]));

export function withQuery(path: string, query: ListQuery = {}): string {
  const search = new URLSearchParams();
  for (const [name, values] of Object.entries(query)) {
    for (const value of [values].flat()) if (value) search.append(name, value);
  }
  return search.size > 0 ? `${path}?${search}` : path;
}

/** Links to a path of this service, such as `/runs`, under its prefix. */
export const href = (path: string, query?: ListQuery): string => withQuery(BASE + path.slice(1), query);

export const runHref = (id: string, query?: Query): string => href(`/runs/${encodeURIComponent(id)}`, query);

export const findingHref = (finding: Parameters<typeof findingUrl>[1]): string => findingUrl(BASE, finding);

/** Links to the first page of this view, with some parameters changed. */
export function hrefWith(changes: ListQuery): string {
  const { searchParams } = address.value;
  const kept = Object.fromEntries([...searchParams.keys()].map((name) => [name, searchParams.getAll(name)]));
  return href(route.value, { ...kept, cursor: null, ...changes });
}

export function navigate(to: string, { replace = false } = {}): void {
  const next = new URL(to, location.href);
  const isOtherPage =
    next.pathname !== location.pathname || next.searchParams.get('cursor') !== (parameter('cursor') ?? null);
  savePlace();
  history[replace || next.href === location.href ? 'replaceState' : 'pushState'](null, '', next);
  address.value = next;
  if (!isOtherPage) return;
  scrollTo(0, 0);
  document.querySelector('main')?.focus({ preventScroll: true });
}

/** Plain links move between views without a reload. Those with a `target` are left to the browser. */
export function listenToLinks(): void {
  addEventListener('popstate', () => {
    address.value = new URL(location.href);
  });
  addEventListener('click', (event) => {
    const link = event.target instanceof Element ? event.target.closest('a') : null;
    const isModified = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;
    const isOurs = link?.href.startsWith(location.origin + BASE);
    if (!link || !isOurs || link.target || isModified || event.defaultPrevented) return;
    event.preventDefault();
    // Safari does not focus a link that is clicked, and Back returns to the one that had the focus.
    link.focus({ preventScroll: true });
    navigate(link.href);
  });
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · trailcheck`;
  }, [title]);
}
