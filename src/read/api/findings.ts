import { z } from 'zod';
import { parseJson } from '../../../processors/json/text.js';
import { SEVERITIES } from '../../../processors/model/verdict.js';
import { compareText, groupBy } from '../../../processors/util/lists.js';
import { shortened } from '../../../processors/util/text.js';
import { findingUrl } from '../../../processors/views/links.js';
import {
  FINDING_STATUSES,
  type FindingFilter,
  type FindingTally,
  type StoredFinding,
} from '../../contracts/findings.js';
import { TIME_BOUND_EXPECTED } from '../queries/time-bound.js';
import {
  type FindingsSummary,
  findingsPage,
  findingsSummary,
  type ListedFinding,
  reviewReply,
  reviewRequest,
} from './finding-schemas.js';
import { type ApiRequest, defineOperation, NotFound, type OperationContext } from './operation.js';
import { formatCursor, pageParameters, timeBound } from './parameters.js';

const MAX_IDS = 100;
const MAX_LABELS = 20;
const MAX_NAMES_IN_SUMMARY = 100;
const MAX_IDS_IN_MESSAGE = 5;
const MAX_ID_IN_MESSAGE = 64;

const filterParameters = {
  status: z.enum(FINDING_STATUSES).optional(),
  rule: z.string().optional(),
  ruleset: z
    .string()
    .optional()
    .describe('The findings of a shadow set are listed only with this, `id` or `trajectory`.'),
  severity: z.enum(SEVERITIES).optional(),
  tool: z.string().optional(),
  blocked: z
    .literal('true', 'expected true')
    .transform(() => true as const)
    .optional()
    .describe('Only the findings that made the guard refuse a call.'),
  label: z
    .array(z.string().regex(/^[^:]+:/, 'expected KEY:VALUE'))
    .max(MAX_LABELS, `expected at most ${MAX_LABELS}`)
    .optional()
    .describe('`KEY:VALUE`. If it is repeated, a finding must have each.'),
  service: z.string().optional(),
  agent: z.string().optional(),
  version: z.string().optional(),
  since: timeBound.optional().describe(`The earliest \`at\`: ${TIME_BOUND_EXPECTED}.`),
  until: timeBound.optional().describe('Only findings before this, written like `since`.'),
  id: z
    .string()
    .transform((list) => list.split(','))
    .refine((ids) => ids.length <= MAX_IDS, `expected at most ${MAX_IDS}`)
    .optional()
    .describe(`Up to ${MAX_IDS} finding ids, with commas between them.`),
  trajectory: z.string().optional().describe('A conversation id, or any of its trace ids.'),
};

function filterOf(query: z.output<z.ZodObject<typeof filterParameters>>): FindingFilter {
  const { id, label, since, until, ...same } = query;
  return { ...same, ids: id, labels: label, sinceMs: since, untilMs: until };
}

function listed(finding: StoredFinding, { pageUrl, grader }: OperationContext): ListedFinding {
  // The arguments were masked when they were stored, but a rule may have added a detector since.
  const { masker } = grader();
  const { view, subject, call } = finding;
  return {
    id: view.id,
    trajectory_id: subject.trajectoryId,
    trace_id: view.trace_id,
    span_id: view.span_id,
    service: subject.service,
    agent: subject.agent,
    version: subject.version,
    ruleset: finding.ruleset,
    mode: finding.mode,
    rule: finding.rule,
    severity: finding.severity,
    message: view.message,
    tool: call?.tool ?? null,
    step: view.step,
    args: call?.args ? masker.json(parseJson(call.args)) : null,
    shortened: [...(call?.shortened ?? [])],
    at: new Date(finding.atMs).toISOString(),
    labels: view.labels ?? {},
    blocked: finding.blocked,
    status: finding.status,
    reviews: [...finding.reviews],
    url: findingUrl(pageUrl(), view),
  };
}

export const listFindings = defineOperation({
  name: 'listFindings',
  method: 'GET',
  path: '/api/v1/findings',
  access: 'read',
  summary: 'Findings of all runs, newest first by their own time',
  query: z.object({ ...filterParameters, ...pageParameters }),
  reply: findingsPage,
  async answer({ query: { limit, cursor, ...filter } }, context) {
    const after = cursor && { atMs: cursor.atMs, id: cursor.key };
    const { findings, total, next } = await context.archive.findings.page(filterOf(filter), limit, after);
    return {
      findings: findings.map((finding) => listed(finding, context)),
      total,
      next: next && formatCursor({ atMs: next.atMs, key: next.id }),
    };
  },
});

export const totalOf = (tallies: readonly FindingTally[]): number =>
  tallies.reduce((total, { findings }) => total + findings, 0);

/** A rule whose severity has changed is listed once, with that of its latest finding. */
function byRule(tallies: readonly FindingTally[]): FindingsSummary['rules'] {
  const latestFirst = tallies.toSorted((a, b) => b.latestMs - a.latestMs);
  return [...groupBy(latestFirst, ({ ruleset, rule }) => JSON.stringify([ruleset, rule])).values()].map((own) => {
    const { ruleset, rule, severity, latestMs } = own[0] as FindingTally;
    return { ruleset, rule, severity, total: totalOf(own), latest_at: new Date(latestMs).toISOString() };
  });
}

const commonest = (
  tallies: readonly FindingTally[],
  field: 'tool' | 'service' | 'agent' | 'version',
): FindingsSummary['tools'] =>
  [...groupBy(tallies, (tally) => tally[field])]
    .flatMap(([name, own]) => (name === null ? [] : [{ name, total: totalOf(own) }]))
    .sort((a, b) => b.total - a.total || compareText(a.name, b.name))
    .slice(0, MAX_NAMES_IN_SUMMARY);

function reviewingBy({ may }: ApiRequest<unknown>, { hasReviewToken }: OperationContext): FindingsSummary['review'] {
  if (may('review')) return 'allowed';
  return hasReviewToken ? 'needs_token' : 'not_configured';
}

export const summarizeFindings = defineOperation({
  name: 'summarizeFindings',
  method: 'GET',
  path: '/api/v1/findings/summary',
  access: 'read',
  summary: 'How many findings match, by rule, tool, service, agent and version',
  query: z.object(filterParameters),
  reply: findingsSummary,
  async answer(call, context) {
    const tallies = await context.archive.findings.tally(filterOf(call.query));
    return {
      rules: byRule(tallies),
      tools: commonest(tallies, 'tool'),
      services: commonest(tallies, 'service'),
      agents: commonest(tallies, 'agent'),
      versions: commonest(tallies, 'version'),
      review: reviewingBy(call, context),
    };
  },
});

function unknownFindings(ids: readonly string[]): NotFound {
  const shown = ids.slice(0, MAX_IDS_IN_MESSAGE).map((id) => JSON.stringify(shortened(id, MAX_ID_IN_MESSAGE)));
  const more = ids.length > shown.length ? `, or ${ids.length - shown.length} more of these` : '';
  return new NotFound(`no stored finding has the id ${shown.join(', ')}${more}; nothing was reviewed`);
}

export const reviewFindings = defineOperation({
  name: 'reviewFindings',
  method: 'POST',
  path: '/api/v1/findings/review',
  access: 'review',
  summary: 'Review findings, all of them or none',
  query: z.object({}),
  body: reviewRequest,
  reply: reviewReply,
  failures: { 404: 'An id is unknown, and nothing has changed.' },
  async answer({ body: { ids, status, by, note } }, context) {
    const { archive, grader } = context;
    const { masker } = grader();
    const result = await archive.review(ids, { status, by: masker.text(by), note: note ? masker.text(note) : null });
    if ('unknownIds' in result) throw unknownFindings(result.unknownIds);
    return { findings: result.findings.map((finding) => listed(finding, context)) };
  },
});
