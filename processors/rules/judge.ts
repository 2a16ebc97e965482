import { createHash } from 'node:crypto';
import { z } from 'zod';
import { stringifyJson } from '../json/text.js';
import { suggestion } from '../util/nearest.js';
import { answersOf } from './answers/answers.js';
import {
  completionRequest,
  instructionsFor,
  type JudgeCriterion,
  readVotes,
  runAsData,
  type Vote,
} from './consulting/judge-prompt.js';
import { headers, headerValue, timeoutMs } from './consulting/options.js';
import { checkWholeRead, PromptTooLongError } from './consulting/prompt-size.js';
import { RUBRICS } from './consulting/rubrics.js';
import { isHttpUrl } from './consulting/url-template.js';
import { type Consultation, defineRule, OptionError } from './define.js';
import { ANY_GAP, missingByEnd, type Observation, undecided, unknownFromGap, unreadablePart } from './observations.js';
import { name, oneOrMore } from './options.js';

const MAX_RUN_CHARACTERS = 400_000;
const MAX_REASONING_CHARACTERS = 500;

const options = z.strictObject({
  rubric: oneOrMore(name)
    .optional()
    .describe(`Criteria in your own words, or ${Object.keys(RUBRICS).join(', ')}`),
  model: name,
  endpoint: name.optional().describe('The base URL of an OpenAI-compatible API; by default, OPENAI_BASE_URL'),
  api_key: headerValue.optional(),
  headers,
  samples: z.int().min(1).max(15).default(1),
  sample_rate: z.number().min(0).max(1).default(1),
  calls_per_minute: z.int().min(1).default(60),
  calls_per_day: z.int().min(0).default(1000),
  retries: z.int().min(0).max(10).default(3),
  timeout: timeoutMs.prefault('60s'),
});

function criterionOf(written: string, index: number): JudgeCriterion {
  if (Object.hasOwn(RUBRICS, written)) return { id: written, text: RUBRICS[written as keyof typeof RUBRICS] };
  if (!/^[a-z]+(?:_[a-z]+)+$/.test(written)) return { id: `criterion_${index + 1}`, text: written };
  throw new OptionError(['rubric', index], `unknown rubric "${written}"${suggestion(written, Object.keys(RUBRICS))}`);
}

const invariantsOf = ({ siblings, masker }: Consultation): JudgeCriterion[] =>
  siblings
    .filter(({ info }) => info.kind === 'invariant')
    .map(({ info: { id, description }, written }) => ({
      id: `invariant:${id}`,
      text: masker.text(description ?? `The run keeps this rule: ${stringifyJson(written)}`),
    }));

/** Sampling by hash agrees on every node and at every grading, and a higher rate includes a lower rate's sample. */
const isSampled = (id: string, rate: number): boolean =>
  createHash('sha256').update(id).digest().readUInt32BE() < rate * 2 ** 32;

function tally(
  { id }: JudgeCriterion,
  votes: readonly Vote[],
  { steps, masker, isExcepted }: Consultation,
): Observation[] {
  const [first] = votes;
  if (!first || votes.every(({ verdict }) => verdict === 'pass')) return [];
  const details = { key: id, anyStep: true };
  if (votes.some(({ verdict }) => verdict !== first.verdict)) {
    const message = `the judge's samples disagree on ${id}: ${votes.map(({ verdict }) => verdict).join(', ')}`;
    return [undecided(null, { reason: 'judge_disagreement', message }, details)];
  }
  const said = `${id}: ${masker.text(first.reasoning).slice(0, MAX_REASONING_CHARACTERS)}`;
  if (first.verdict === 'unknown') {
    return [undecided(null, { reason: 'judge_unsure', message: `the judge cannot tell ${said}` }, details)];
  }
  const cited = first.steps.map((at) => steps.find(({ index }) => index === at) ?? null);
  const step = cited.find((each) => each && !isExcepted(each)) ?? cited[0] ?? null;
  return [missingByEnd(step, `the judge fails ${said}`, { ...details, due: 'closed' })];
}

/** Content that the judge could not read might have changed a pass. */
const unseenBy = (evidence: Consultation): Observation[] => [
  ...evidence.steps.flatMap((step) => {
    if (step.args.state !== 'present') return undecided(step, unreadablePart(step, 'args'), { bearsOnRun: true });
    const lacksResult = step.status === 'ok' && step.result.state !== 'present';
    return lacksResult ? undecided(step, unreadablePart(step, 'result'), { bearsOnRun: true }) : [];
  }),
  ...answersOf(evidence).unread,
];

/**
 * The model is shown no expected path, and is sent no temperature or token limit. The endpoint's defaults therefore hold, and
 * a reply that they cut short is an error. The reply's form is given as a schema and also described in the prompt, because
 * some servers do not show the model a schema.
 */
export const judge = defineRule({
  type: 'judge',
  kind: 'outcome',
  options,
  prepare(given, { ports }) {
    const endpoint = given.endpoint ?? ports.environment('OPENAI_BASE_URL');
    if (endpoint === undefined) throw new OptionError([], 'a judge needs an endpoint, or OPENAI_BASE_URL to be set');
    if (!isHttpUrl(endpoint)) throw new OptionError(['endpoint'], 'the endpoint must be an http:// or https:// URL');
    // The environment's key goes only to the environment's endpoint.
    const key = given.api_key ?? (given.endpoint ? undefined : ports.environment('OPENAI_API_KEY')?.trim());
    if (!headerValue.optional().safeParse(key).success)
      throw new OptionError([], 'OPENAI_API_KEY is not one line of text');
    const connection = {
      endpoint,
      headers: { ...(key && { authorization: `Bearer ${key}` }), ...given.headers },
      timeoutMs: given.timeout,
      retries: given.retries,
      callsPerMinute: given.calls_per_minute,
      callsPerDay: given.calls_per_day,
    };
    return { ...given, ports, connection, own: (given.rubric ?? ['task_completion']).map(criterionOf) };
  },
  async consult(evidence, { ports, connection, own, model, samples, sample_rate }) {
    const { rule, traceId, trajectory, graded, gaps } = evidence;
    if (!isSampled(traceId ?? trajectory.traces[0]?.traceId ?? trajectory.id, sample_rate)) return null;
    const failed = graded.find(
      (each) =>
        each.grade === 'fail' &&
        each.rule.ruleset === rule.ruleset &&
        (traceId === null || each.findings.some((finding) => finding.traceId === traceId)),
    );
    if (failed) {
      const explanation = `the judge was not asked: ${failed.rule.id} failed, and it cannot overrule that`;
      return { applies: false, explanation, despite: ANY_GAP };
    }
    // Any gap would make the verdict inconclusive, so the model is not worth paying for.
    if (gaps[0]) return [undecided(null, unknownFromGap(gaps[0]))];
    const run = runAsData(evidence, MAX_RUN_CHARACTERS);
    if (run.length > MAX_RUN_CHARACTERS) {
      return [undecided(null, { reason: 'too_large', message: 'the run is too long to show to the judge' })];
    }
    const criteria = [...invariantsOf(evidence), ...own];
    const indexes = new Set(evidence.steps.map(({ index }) => index));
    const replies: Vote[][] = [];
    for (let sample = 0; sample < samples; sample++) {
      // Models favour what they read first.
      const listed = sample % 2 === 0 ? criteria : criteria.toReversed();
      const asked = ports.askModel({
        ...connection,
        account: `${rule.ruleset}/${rule.id}`,
        sample,
        body: completionRequest(model, listed, run),
        read({ text, promptTokens }) {
          checkWholeRead(instructionsFor(listed) + run, promptTokens);
          return readVotes(text, criteria, indexes);
        },
      });
      const reply = await asked.catch((error) => (error instanceof PromptTooLongError ? error : Promise.reject(error)));
      if (reply instanceof PromptTooLongError)
        return [undecided(null, { reason: 'too_large', message: reply.message })];
      const message = `the judge has made its ${connection.callsPerDay} calls for today`;
      if (!reply) return [undecided(null, { reason: 'daily_cap', message })];
      replies.push(reply);
    }
    const votesOn = (at: number): Vote[] => replies.flatMap((reply) => reply[at] ?? []);
    const observations = criteria.flatMap((criterion, at) => tally(criterion, votesOn(at), evidence));
    return { observations: [...observations, ...unseenBy(evidence)], score: 1 - observations.length / criteria.length };
  },
});
