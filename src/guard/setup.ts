import { NOTHING_GUARDS } from '../../processors/grading/guards.js';
import { loadSetup, ruleSourcesOf, type Setup } from '../loading/setup.js';
import { UserError } from '../util/errors.js';

/** Throws `UserError`. */
export async function loadGuardSetup(rules: string | object, warn?: (message: string) => void): Promise<Setup> {
  const { files, documents } = ruleSourcesOf(rules);
  // With none, the built-in sets would be loaded, and would let every call through.
  if (files.length + documents.length === 0) throw new UserError('the guard was given no rules');
  const setup = await loadSetup({ rules: files }, documents);
  if (setup.grader.guards.isEmpty) warn?.(NOTHING_GUARDS);
  return setup;
}
