/** Test files share a process, so this undoes after each file what it stubbed, spied on or faked. */

import { afterAll, vi } from 'vitest';

afterAll(() => {
  vi.useRealTimers().restoreAllMocks().unstubAllEnvs().unstubAllGlobals();
  // The tests' own modules hold counters and the time of their loading, so each file loads them anew. The build stays.
  vi.resetModules();
});
