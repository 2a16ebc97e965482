import { z } from 'zod';
import { Decimal } from '../../util/decimal.js';
import { durationMs } from '../../util/units.js';
import { stepExpression } from '../cel/expression.js';
import { okCalls } from '../selector.js';

export const quotaOptions = z.strictObject({
  calls: okCalls.prefault({}),
  per: z
    .union([stepExpression.transform((only) => [only]), z.array(stepExpression)], {
      error: 'expected a CEL expression, or a list of them',
    })
    .prefault([])
    .describe('Steps with equal values share a sum'),
  sum: z
    .union([stepExpression, z.number().min(0).transform(String).pipe(stepExpression)], {
      error: 'expected a CEL expression, or a number that is not negative',
    })
    .optional()
    .describe('What a step adds; 1 if left out'),
  max: z
    .union([z.number(), z.bigint()], { error: 'expected a number' })
    .refine((max) => max >= 0, 'must not be negative')
    .transform((max) => Decimal.from(max) as Decimal),
  window: durationMs
    .refine((ms) => ms > 0, 'must be longer than 0; leave it out for a sum that is for ever')
    .optional()
    .describe('For ever, if left out'),
});

export type QuotaOptions = z.output<typeof quotaOptions>;
