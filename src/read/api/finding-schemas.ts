/** The JSON of the routes under `/findings`. The page and the command line take their types from here. */

import { z } from 'zod';
import { FINDING_STATUSES, REVIEW_STATUSES } from '../../contracts/findings.js';
import { count, instant, json, mode, named, severity, text } from './view-schemas.js';

const MAX_FINDINGS_A_REQUEST = 1000;
const MAX_BY_CHARACTERS = 200;
const MAX_NOTE_CHARACTERS = 2000;

const review = named('Review', z.object({ status: z.enum(REVIEW_STATUSES), by: z.string(), note: text, at: instant }));

export const listedFinding = named(
  'ListedFinding',
  z.object({
    id: z.string(),
    trajectory_id: z.string(),
    trace_id: z.string(),
    span_id: text,
    service: text,
    agent: text,
    version: text,
    ruleset: z.string(),
    mode,
    rule: z.string(),
    severity,
    message: z.string(),
    tool: text,
    step: count.nullable(),
    args: json.describe("The start of the call's arguments, masked. Null if there is no call, or none were captured."),
    shortened: z
      .array(z.string())
      .describe('What is not whole: `args.KEY` for a value that was cut, and `args` if anything else is missing.'),
    at: instant.describe('When its step began; with no step, when its trace ended.'),
    labels: z.record(z.string(), z.string()),
    blocked: z.boolean(),
    status: z.enum(FINDING_STATUSES),
    reviews: z.array(review).describe('Oldest first.'),
    url: z.string(),
  }),
);

export const findingsPage = z.object({
  findings: z.array(listedFinding),
  total: count.describe('How many match the filters, on all pages.'),
  next: text.describe('Null on the last page.'),
});

const names = z.array(z.object({ name: z.string(), total: count })).describe('The commonest, and those first.');

export const findingsSummary = z.object({
  rules: z
    .array(z.object({ ruleset: z.string(), rule: z.string(), severity, total: count, latest_at: instant }))
    .describe('The rule with the latest finding comes first.'),
  tools: names,
  services: names,
  agents: names,
  versions: names,
  review: z
    .enum(['allowed', 'needs_token', 'not_configured'])
    .describe('Whether this caller may review. `not_configured`: no `auth.review_token`.'),
});

const idsError = `expected a list of 1 to ${MAX_FINDINGS_A_REQUEST} finding ids`;
const byError = `expected who reviews, in 1 to ${MAX_BY_CHARACTERS} characters`;
const noteError = `expected text of at most ${MAX_NOTE_CHARACTERS} characters`;

export const reviewRequest = z.strictObject({
  ids: z.array(z.string(idsError), idsError).min(1, idsError).max(MAX_FINDINGS_A_REQUEST, idsError),
  status: z.enum(REVIEW_STATUSES).describe('`open` undoes a review. `accepted` is true, and allowed this once.'),
  by: z.string(byError).trim().min(1, byError).max(MAX_BY_CHARACTERS, byError),
  note: z.string(noteError).trim().max(MAX_NOTE_CHARACTERS, noteError).nullish(),
});

export const reviewReply = z.object({ findings: z.array(listedFinding).describe('As they are now.') });

export const reviewCounts = z
  .object({ confirmed: count, false_alarm: count, accepted: count })
  .describe("How many of the rule's stored findings have each status.");

export type ListedFinding = z.output<typeof listedFinding>;
export type FindingsPage = z.output<typeof findingsPage>;
export type FindingsSummary = z.output<typeof findingsSummary>;
export type ReviewRequest = z.input<typeof reviewRequest>;
export type ReviewReply = z.output<typeof reviewReply>;
