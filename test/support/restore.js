/** Test files share a process, so this undoes after each file what it stubbed, spied on or faked. */

import { afterAll, vi } from 'vitest';

afterAll(() => {
  vi.useRealTimers().restoreAllMocks().unstubAllEnvs().unstubAllGlobals();
});
