import { loadSetup, ruleSourcesOf, type Setup } from '../loading/setup.js';
import { UserError } from '../util/errors.js';

/** Throws `UserError`. */
export async function loadGuardSetup(rules: string | object, warn?: (message: string) => void): Promise<Setup> {
  const { files, documents } = ruleSourcesOf(rules);
  // With none, the built-in sets would be loaded, and would let every call through.
  if (files.length + documents.length === 0) throw new UserError('the guard was given no rules');
  const setup = await loadSetup({ rules: files }, documents);
  if (!setup.grader.rules.some(({ guard, mode }) => guard && mode === 'active')) {
    warn?.('no active rule has `guard: deny` or `guard: ask`, so the guard allows every call');
  }
  return setup;
}
