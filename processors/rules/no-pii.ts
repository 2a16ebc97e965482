import { z } from 'zod';
import { DEFAULT_PII_KINDS, PII_KINDS, piiDetectors } from '../detectors/pii.js';
import { defineRule } from './define.js';
import { oneOrMore } from './options.js';
import { scan, scanGuarding, scanOptions } from './scanning/scan.js';
import { Scanner } from './scanning/scanner.js';

const kindList = oneOrMore(z.enum(PII_KINDS));

export const noPii = defineRule({
  type: 'no_pii',
  kind: 'invariant',
  options: z.strictObject({
    ...scanOptions,
    kinds: kindList.prefault([...DEFAULT_PII_KINDS]),
    allow_whole: kindList.optional().describe('Kinds that may be a whole argument, as an IBAN is in a payment'),
  }),
  prepare: ({ kinds, allow, ...where }) => ({ ...where, scanner: new Scanner(piiDetectors(kinds), allow) }),
  detectors: ({ scanner }) => scanner.detectors,
  guarding: scanGuarding,
  check: scan,
});
