import { dirname } from 'node:path';
import type { z } from 'zod';
import { checkExposure } from '../../ingest/receivers/config.js';
import { Document, readDocument } from '../documents/document.js';
import { resolveRuleSources } from '../rules/sources.js';
import { configSchema } from './schema.js';

export type Config = z.output<typeof configSchema> & {
  /** Relative paths start here. Those of rules, cases and the store already include it. */
  readonly baseDir: string;
};

/** No path gives the defaults. Throws `UserError`. */
export function loadConfig(path?: string): Config {
  const document = path === undefined ? new Document('defaults', '{}') : readDocument(path, { env: true });
  const config = document.parse(configSchema);
  const exposure = checkExposure(config.receivers, config.auth);
  if (exposure) throw document.error(['receivers'], exposure);
  return {
    ...config,
    rules: resolveRuleSources(config.rules, document.resolvePath),
    cases: config.cases.map(document.resolvePath),
    storage: { ...config.storage, path: document.resolvePath(config.storage.path) },
    baseDir: dirname(path ?? '.'),
  };
}
