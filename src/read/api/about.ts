import { z } from 'zod';
import { GUARD_ACTIONS } from '../../../processors/model/guard.js';
import type { RuleInfo } from '../../../processors/model/verdict.js';
import { type FindingList, type FindingTally, JUDGEMENTS } from '../../contracts/findings.js';
import { VERSION } from '../../util/package.js';
import { reviewCounts } from './finding-schemas.js';
import { totalOf } from './findings.js';
import { defineOperation } from './operation.js';
import { kind, mode, scope, severity, text } from './view-schemas.js';

const ruleView = z.object({
  ruleset: z.string(),
  ruleset_hash: z.string(),
  mode,
  shadows: text.describe('The rule set that this shadow set would replace.'),
  rule: z.string(),
  type: z.string(),
  kind,
  severity,
  scope,
  guard: z
    .enum(GUARD_ACTIONS)
    .nullable()
    .describe('What it does before a call. With null, or in a shadow set, it only watches.'),
  description: text,
  labels: z.record(z.string(), z.string()),
  reviews: reviewCounts,
});

const info = z.object({
  version: z.string(),
  trace_url: text.describe('Opens a trace in your own backend, once `{trace_id}` is replaced.'),
  ingest_needs_token: z.boolean(),
});

export type RuleView = z.output<typeof ruleView>;
export type Info = z.output<typeof info>;

async function reviewsByRule(
  rules: readonly RuleInfo[],
  findings: FindingList,
): Promise<(rule: RuleInfo) => RuleView['reviews']> {
  const rulesets = [...new Set(rules.map(({ ruleset }) => ruleset))];
  const asked = rulesets.flatMap((ruleset) => JUDGEMENTS.map((status) => findings.tally({ ruleset, status })));
  const tallies = (await Promise.all(asked)).flat();
  return ({ ruleset, id }) => {
    const own = tallies.filter((tally) => tally.ruleset === ruleset && tally.rule === id);
    const count = (status: FindingTally['status']): number => totalOf(own.filter((tally) => tally.status === status));
    return { confirmed: count('confirmed'), false_alarm: count('false_alarm'), accepted: count('accepted') };
  };
}

export const listRules = defineOperation({
  name: 'listRules',
  method: 'GET',
  path: '/api/v1/rules',
  access: 'read',
  summary: 'The rules that are loaded now',
  query: z.object({}),
  reply: z.object({ rules: z.array(ruleView) }),
  async answer(_call, { grader, archive }) {
    const { rules } = grader();
    const reviewsOf = await reviewsByRule(rules, archive.findings);
    const views = rules.map((rule) => ({
      ruleset: rule.ruleset,
      ruleset_hash: rule.rulesetHash,
      mode: rule.mode,
      shadows: rule.shadows,
      rule: rule.id,
      type: rule.type,
      kind: rule.kind,
      severity: rule.severity,
      scope: rule.scope,
      guard: rule.guard ?? null,
      description: rule.description,
      labels: rule.labels,
      reviews: reviewsOf(rule),
    }));
    return { rules: views };
  },
});

export const getInfo = defineOperation({
  name: 'getInfo',
  method: 'GET',
  path: '/api/v1/info',
  access: 'read',
  summary: "The service's version, and its link to your trace backend",
  query: z.object({}),
  reply: info,
  answer: async (_call, { traceUrl, hasIngestToken = false }) => ({
    version: VERSION,
    trace_url: traceUrl,
    ingest_needs_token: hasIngestToken,
  }),
});
