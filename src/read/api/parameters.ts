import { z } from 'zod';
import { tryParseJson } from '../../../processors/json/text.js';
import { GRADES } from '../../../processors/model/verdict.js';
import { type Cursor, type Filter, RUN_TIMES } from '../../contracts/archive.js';
import { parseTimeBound, TIME_BOUND_EXPECTED } from '../queries/time-bound.js';

function parsedBy<T>(parse: (text: string) => T | undefined, expected: string): z.ZodType<T, string> {
  return z.string().transform((text, context) => {
    const value = parse(text);
    if (value === undefined) context.addIssue(`expected ${expected}, got ${JSON.stringify(text)}`);
    return value ?? z.NEVER;
  });
}

export const timeBound = parsedBy(parseTimeBound, TIME_BOUND_EXPECTED);

export const formatCursor = ({ atMs, key }: Cursor): string =>
  Buffer.from(JSON.stringify([atMs, key])).toString('base64url');

function parseCursor(text: string): Cursor | undefined {
  const { data } = z.tuple([z.number(), z.string()]).safeParse(tryParseJson(Buffer.from(text, 'base64url').toString()));
  return data && { atMs: data[0], key: data[1] };
}

const MAX_LIMIT = 1000;
const limitError = `expected a whole number from 1 to ${MAX_LIMIT}`;

export const pageParameters = {
  limit: z.coerce.number(limitError).int(limitError).min(1, limitError).max(MAX_LIMIT, limitError).default(50),
  cursor: parsedBy(parseCursor, 'the `next` of an earlier reply').optional().describe('The `next` of the page before.'),
};

export const trafficParameters = {
  service: z.string().optional(),
  agent: z.string().optional(),
  version: z.string().optional(),
  since: timeBound.optional().describe(`The earliest time: ${TIME_BOUND_EXPECTED}.`),
  until: timeBound.optional().describe('Only times before this, written like `since`.'),
  time: z
    .enum(RUN_TIMES)
    .optional()
    .describe(
      'Whether `since`, `until`, the order and the periods go by the `start` of a run, or by its latest `end`.',
    ),
};

export const filterParameters = {
  grade: z
    .enum(GRADES)
    .optional()
    .describe('With `rule`, a grade which that rule gave. Alone, a grade which any active rule gave.'),
  worst_grade: z
    .enum(GRADES)
    .optional()
    .describe("The run's own grade, as the overview counts it. With `rule` or `ruleset`, the worst that they gave."),
  rule: z.string().optional(),
  ruleset: z.string().optional(),
  ...trafficParameters,
};

export function filterOf(query: z.output<z.ZodObject<typeof filterParameters>>): Filter {
  const { grade, worst_grade: worstGrade, rule, ruleset, service, agent, version, time } = query;
  const [sinceMs, untilMs] = [query.since, query.until];
  const filter: Filter = { grade, worstGrade, rule, ruleset, service, agent, version, time, sinceMs, untilMs };
  return Object.fromEntries(Object.entries(filter).filter(([, value]) => value !== undefined));
}
