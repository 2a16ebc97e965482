import { z } from 'zod';
import { compare } from '../../../processors/statistics/comparison.js';
import { scan, splitRuns } from '../queries/scan.js';
import { shadowSets } from '../queries/shadow-sets.js';
import { defineOperation } from './operation.js';
import { filterOf, trafficParameters } from './parameters.js';
import { comparison, setDifference } from './report-schemas.js';

export const getShadowDifference = defineOperation({
  name: 'getShadowDifference',
  method: 'GET',
  path: '/api/v1/shadow',
  access: 'read',
  summary: 'What each loaded shadow rule set would change',
  query: z.object(trafficParameters),
  reply: z.object({ rulesets: z.array(setDifference) }),
  async answer({ query, signal }, context) {
    const sets = shadowSets(context.grader().rules);
    if (sets.length === 0) return { rulesets: [] };
    for await (const run of scan(context.archive, filterOf(query), signal)) {
      for (const { difference, verdictsOf } of sets) difference.add(run, verdictsOf(run));
    }
    return { rulesets: sets.map(({ difference }) => difference.result()) };
  },
});

const sideValue = z.string('expected a value of `by`, such as a version');

export const getComparison = defineOperation({
  name: 'getComparison',
  method: 'GET',
  path: '/api/v1/compare',
  access: 'read',
  summary: 'A candidate agent against a baseline, by the verdicts that were published',
  query: z.object({
    by: z.string().default('version').describe('`version`, `agent`, `service`, or a kept attribute.'),
    baseline: sideValue,
    candidate: sideValue,
    ...trafficParameters,
  }),
  reply: comparison,
  async answer({ query, signal }, { archive }) {
    return compare(await splitRuns(scan(archive, filterOf(query), signal), query));
  },
});
