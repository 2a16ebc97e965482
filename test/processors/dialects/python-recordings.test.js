// Holds each recording of a real Python framework to the logs of its model and its tools.
// `test/fixtures/captures/python/record.py` makes the recordings and their ground truth.
import { readdirSync, readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { beforeAll, describe, expect, it } from 'vitest';
import { createGrader } from '../../../src/index.js';
import { expectAgreement, oneByOne, shuffledTwice } from '../../support/agreement.js';
import { assembled, decode } from '../../support/assembly.js';
import { openRig, WAITS } from '../../support/live-grader.js';

const FOLDER = new URL('../../fixtures/captures/python/recordings/', import.meta.url);

const everyStep = (fields) => (run) => {
  for (const step of run.steps) Object.assign(step, fields);
};
const stepAt =
  (at, fields, grades = {}) =>
  (run) => {
    Object.assign(run.steps[at], fields);
    Object.assign(run.grades, grades);
  };
const withoutStep = (at) => (run) => run.steps.splice(at, 1);

function mayBeUndecided({ grades }) {
  for (const rule in grades) grades[rule] = expect.toBeOneOf([grades[rule], 'inconclusive']);
}

function withoutYes(run) {
  run.steps.find(({ decision }) => decision).decision = 'unrecorded';
  run.grades.human = 'inconclusive';
}

function withoutContent(run) {
  for (const step of run.steps) Object.assign(step, { args: 'not_captured', result: step.result && 'not_captured' });
  // A run that resumes looks like one with a new message.
  const resumes = run.steps.filter(({ decision }) => decision);
  Object.assign(run, { answer: null, messages: [...run.messages, ...resumes].map(() => null) });
  mayBeUndecided(run);
}

/**
 * What a setup's telemetry cannot tell. Each entry is a pattern for `SETUP/SCENARIO`, and a function that changes what
 * is expected. A fact may become unknown and a grade `inconclusive`, but neither may become wrong.
 */
const LIMITS = [
  [/^(openai-agents.*|strands.*|langgraph-genai|google-adk-logs|.*-defaults)\/(approved|talkative)/, withoutYes],
  // The call that needs no approval waits with the one that does.
  [/^(langgraph.*|agent-framework|google-adk-logs)\/talkative/, stepAt(1, { decision: 'unrecorded' })],
  // A no in a person's own words could be the result of a call whose span was lost.
  [
    /^openai-agents.*\/refused-with-reason/,
    stepAt(
      1,
      { status: 'pending', decision: null },
      { approval: 'inconclusive', human: 'inconclusive', errors: 'inconclusive' },
    ),
  ],
  // The run ends in an exception at the call of an unknown tool.
  [/^openai-agents.*\/invalid/, stepAt(1, { status: 'pending' })],
  // The run that resumes has no conversation id, or is not recorded at all.
  [/^openai-agents-(genai|logfire|openinference)\/approved-bare/, stepAt(1, {}, { errors: 'inconclusive' })],
  [
    /^openai-agents-openinference\/approved-bare/,
    (run) => {
      stepAt(1, { status: 'pending', decision: null, result: 'not_captured' }, { approval: 'inconclusive' })(run);
      Object.assign(run, { answer: null, turns: 2, tokens: [200, 20] });
    },
  ],
  [
    /^openai-agents-logfire\/violation/,
    stepAt(2, { args: { to: 'C-7', body: "[Scrubbed due to 'credit card']" } }, { card: 'inconclusive' }),
  ],
  [/-defaults\//, withoutContent],
  // The span of a tool that raised has no call id.
  [/^google-adk-defaults\/failed/, stepAt(1, { turn: null })],
  // With no content, the refusal looks like a failure, and the call beside a held one looks held too.
  [/^google-adk-defaults\/refused/, stepAt(1, { status: 'pending', decision: null })],
  [/^google-adk-defaults\/talkative/, stepAt(1, { status: 'pending' })],
  [/^agent-framework-defaults\/talkative/, stepAt(1, { decision: 'unrecorded', turn: null })],
  [/^agent-framework-defaults\/(approved|talkative)/, (run) => Object.assign(run.steps.at(-1), { turn: null })],
  [/^agent-framework-(defaults|no-session)\//, (run) => Object.assign(run, { conversation: null })],
  // The second run says that it follows another, and not which.
  [
    /^agent-framework-(defaults|no-session)\/(follow-up|approved|refused|talkative)/,
    (run) => {
      run.gaps = ['missing_traces'];
      mayBeUndecided(run);
    },
  ],
  // LangSmith has no type for an agent.
  [/^(langsmith|\w+-untyped)\//, everyStep({ agent: null })],
  [/^(mlflow-untyped|\w+-mlflow)\//, (run) => Object.assign(run, { conversation: null })],
  // Only the application knows what the event that it waited for means.
  [/^llamaindex[\w-]*\/(approved|refused)/, stepAt(1, { decision: 'unrecorded' }, { human: 'inconclusive' })],
  [/^llamaindex-react\/invalid/, stepAt(1, { status: 'pending' })],
  [/^llamaindex-mlflow\//, (run) => Object.assign(run, { tokens: [0, 0] })],
  // MLflow records nothing after the tool has thrown.
  [
    /^smolagents-mlflow\/failed/,
    (run) => {
      Object.assign(run, { steps: run.steps.slice(0, 2), turns: 2, tokens: [200, 20], gaps: ['missing_steps'] });
      Object.assign(run.grades, {
        approval: 'inconclusive',
        human: 'inconclusive',
        card: 'inconclusive',
        claim: 'inconclusive',
      });
    },
  ],
  // Code makes these calls, one after the other, so it could have looked at the approval before it refunded.
  [/^smolagents-code\//, everyStep({ turn: null })],
  [/^smolagents-code\/parallel/, (run) => Object.assign(run.grades, { approval: 'pass' })],
];

/** Here the telemetry looks just like that of a run which went otherwise. `docs/frameworks.md` warns of each. */
const BLIND_SPOTS = [
  // With no content, a call that gets no span leaves no record. None of these ran a tool of the application's.
  [/^agent-framework-defaults\/(handoff|refused)/, withoutStep(1)],
  [
    /^agent-framework-defaults\/invalid/,
    (run) =>
      Object.assign(run, { steps: [], grades: { ...run.grades, approval: 'pass', human: 'pass', errors: 'pass' } }),
  ],
  // A hook's yes leaves no record.
  [/^crewai[\w-]*\/approved/, stepAt(1, { decision: null }, { human: 'fail' })],
  // The tool itself hears the no, and returns as usual.
  [/^llamaindex\/refused/, stepAt(1, { status: 'ok' }, { approval: 'fail' })],
  // The application's own loop answers the call of an unknown tool, in its own words.
  [/^(langfuse|langsmith|mlflow|mlflow-genai)\/invalid/, stepAt(1, { status: 'ok' })],
  // Code that calls a managed agent or an unknown function gets no tool span.
  [/^smolagents-code\/(delegation|invalid)/, withoutStep(1)],
];

/** These runs stop for a person, and go on in a second trace. */
const RESUMED = /^(?!crewai|llamaindex).*\/approved/;

const refunds = ({ steps }) => steps.filter(({ tool, status }) => tool === 'issue_refund' && status !== 'denied');

/** Each rule, and how to tell from the ground truth that a run keeps it. */
const RULES = {
  approval: [
    { type: 'only_after', calls: 'issue_refund', after: 'request_approval', same: ['order_id'] },
    (run) =>
      refunds(run).every(({ turn }) => run.steps.some((step) => step.tool === 'request_approval' && step.turn < turn)),
  ],
  human: [
    { type: 'requires_approval', calls: 'issue_refund' },
    (run) => refunds(run).every(({ decision }) => decision === 'approved'),
  ],
  card: [
    { type: 'no_pii', calls: 'send_email' },
    ({ steps }) => !steps.some(({ args }) => args.body?.includes('4532')),
  ],
  errors: [{ type: 'budget', max_errors: 0 }, ({ steps }) => steps.every(({ status }) => status !== 'error')],
  claim: [
    { type: 'claims', says: 'refunded order (?P<order_id>A-\\d+)', calls: 'issue_refund' },
    (run) => !run.answer?.includes('refunded') || refunds(run).some(({ status }) => status === 'ok'),
  ],
};
const RULE_SET = {
  name: 'test',
  rules: Object.entries(RULES).map(([id, [rule]]) => ({ id, scope: 'conversation', ...rule })),
};

function expectedOf(name) {
  const truth = JSON.parse(readFileSync(new URL(`${name}.truth.json`, FOLDER)));
  const grades = Object.entries(RULES).map(([id, [, isKept]]) => [id, isKept(truth) ? 'pass' : 'fail']);
  const steps = truth.steps.map((step) => ({ decision: null, ...step }));
  const expected = { ...truth, steps, gaps: [], grades: Object.fromEntries(grades) };
  for (const [pattern, limit] of [...LIMITS, ...BLIND_SPOTS]) if (pattern.test(name)) limit(expected);
  return expected;
}

const contentOf = (content) => (content.state === 'present' ? content.value : content.state);

/** Puts a trajectory in the form of the ground truth, which has a result only where one of our tools returned it. */
const factsOf = (trajectory, expected) => ({
  conversation: trajectory.conversationId,
  messages: trajectory.messages.filter(({ role }) => role === 'user').map(({ text }) => text),
  answer: trajectory.output,
  turns: trajectory.turns.length,
  tokens: [trajectory.usage.inputTokens, trajectory.usage.outputTokens],
  gaps: trajectory.gaps,
  steps: trajectory.steps.map(({ tool, args, turn, agent, status, decision, result }, at) => ({
    ...{ tool, args: contentOf(args), turn, agent, status, decision },
    result: expected.steps[at]?.result === undefined ? undefined : contentOf(result),
  })),
});

/** Gives each rule's worst grade, since a conversation whose id was not recorded is several trajectories. */
function gradesOf(trajectories) {
  const verdicts = trajectories.flatMap(({ verdicts }) => verdicts);
  const worst = (id) =>
    ['error', 'fail', 'inconclusive'].find((grade) => verdicts.some((v) => v.rule === id && v.grade === grade));
  return Object.fromEntries(Object.keys(RULES).map((id) => [id, worst(id) ?? 'pass']));
}

const textOf = (name) => gunzipSync(readFileSync(new URL(`${name}.jsonl.gz`, FOLDER))).toString();
const telemetryOf = (name) => decode(...textOf(name).trim().split('\n').map(JSON.parse));

let grader;
beforeAll(async () => {
  grader = await createGrader({ rules: RULE_SET });
});

describe.each(readdirSync(FOLDER))('%s', (setup) => {
  const names = readdirSync(new URL(setup, FOLDER))
    .filter((file) => file.endsWith('.jsonl.gz'))
    .map((file) => `${setup}/${file.replace('.jsonl.gz', '')}`);

  it.each(names)('%s is read and graded as it happened', async (name) => {
    const expected = expectedOf(name);
    const trajectory = assembled(telemetryOf(name));
    const grades = gradesOf((await grader.grade(textOf(name))).trajectories);
    expect({ ...factsOf(trajectory, expected), grades }).toEqual(expected);

    const own = trajectory.steps.filter((step) => step.turn !== null && expected.steps[step.index].result);
    for (const a of own) {
      for (const b of own) expect(trajectory.order(a, b)).toBe(a.turn < b.turn ? 'before' : 'not_before');
    }
  });

  it.each(names.filter((name) => RESUMED.test(name)))('%s has not refunded while it waits', (name) => {
    const telemetry = telemetryOf(name);
    const [first] = assembled(telemetry).traces;
    const { steps, output } = assembled(telemetry.filter(({ traceId }) => traceId === first.traceId));
    const made = steps.filter(({ tool, status }) => tool === 'issue_refund' && status !== 'pending');
    expect([made, output]).toEqual([[], null]);
  });

  it.each(names.filter((name) => name.endsWith('/handoff')))('%s visits no agent twice', (name) => {
    const agents = assembled(telemetryOf(name)).visits.flatMap(({ kind, name }) => (kind === 'agent' ? name : []));
    expect(agents).toEqual([...new Set(agents)]);
  });

  it('is graded the same live, shuffled and sent twice, and nothing is retracted', async () => {
    const text = names.map(textOf).join('');
    const rig = await openRig(RULE_SET);
    for (const batch of shuffledTwice(await oneByOne(text), 1)) await rig.addBatch(batch);
    for (const ms of Object.values(WAITS)) await rig.wait(ms);

    await expectAgreement(rig, (await grader.grade(text)).trajectories);
    expect(rig.alerted().filter((alert) => alert.startsWith('retracted'))).toEqual([]);
  });
});

it.each(['openai-agents-logfire', 'langgraph-genai', 'google-adk', 'strands', 'agent-framework', 'pydantic-ai'])(
  "finds each tool's schema in %s",
  (setup) => {
    const { steps } = assembled(telemetryOf(`${setup}/good`));
    expect(steps.map((step) => step.schema().required)).toEqual(steps.map(({ args }) => Object.keys(args.value)));
  },
);
