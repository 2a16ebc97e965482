import { z } from 'zod';
import { patternDetector } from '../detectors/detector.js';
import { SECRET_DETECTORS } from '../detectors/secrets.js';
import { defineRule } from './define.js';
import { oneOrMore } from './options.js';
import { pattern } from './pattern.js';
import { scan, scanGuarding, scanOptions } from './scanning/scan.js';
import { Scanner } from './scanning/scanner.js';

export const noSecrets = defineRule({
  type: 'no_secrets',
  kind: 'invariant',
  options: z.strictObject({ ...scanOptions, patterns: oneOrMore(pattern).optional() }),
  prepare: ({ patterns = [], allow, ...where }) => ({
    ...where,
    scanner: new Scanner([...SECRET_DETECTORS, ...patterns.map(patternDetector)], allow),
  }),
  detectors: ({ scanner }) => scanner.detectors,
  guarding: scanGuarding,
  check: scan,
});
