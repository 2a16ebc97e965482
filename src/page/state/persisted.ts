import { effect, type Signal, signal } from '@preact/signals';
import { BASE } from './base.js';

/** A setting shared by the browser's tabs and kept between visits. Where storage is barred, it lasts for this visit. */
export function persisted(name: string): Signal<string | null> {
  // Two services under one host share the browser's storage, and neither must be sent the other's token.
  const key = `trailcheck${BASE.slice(0, -1)}.${name}`;
  const setting = signal<string | null>(null);
  const read = (): void => {
    setting.value = localStorage.getItem(key);
  };
  try {
    read();
    effect(() => (setting.value === null ? localStorage.removeItem(key) : localStorage.setItem(key, setting.value)));
  } catch {
    return setting;
  }
  addEventListener('storage', read);
  // A page that Back takes from the browser's cache has missed the events meanwhile.
  addEventListener('pageshow', read);
  return setting;
}
