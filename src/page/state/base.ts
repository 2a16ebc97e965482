/**
 * The path that the page is served under: `/`, or a proxy's prefix such as `/tools/trailcheck/`. It is read from the
 * address of this script, which lies in `assets/` below it.
 */
export const BASE = new URL(import.meta.url).pathname.replace(/assets\/[^/]*$/, '');
