import { setImmediate } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { extentsOf } from '../../../../src/contracts/pieces.js';
import { createGrader } from '../../../../src/index.js';
import { expectAgreement } from '../../../support/agreement.js';
import { span } from '../../../support/assembly.js';
import { openRig, WAITS } from '../../../support/live-grader.js';
import { scratch } from '../../../support/scratch.js';
import { agent, call, request, trace, turn } from '../../../support/spans.js';

const RULES = {
  rules: [
    { id: 'approval', type: 'only_after', calls: 'refund', after: 'approve', same: ['order'], once: true },
    { id: 'human', type: 'requires_approval', calls: 'refund', by: ['recorded', { user_says: '(?i)yes' }] },
    { id: 'no-drop', type: 'forbidden_tools', calls: 'drop' },
    { id: 'helper', type: 'forbidden_tools', calls: { tools: 'mail', agent: 'helper' } },
    { id: 'final', type: 'never_after', calls: 'refund', after: 'drop' },
    { id: 'receipt', type: 'followed_by', calls: 'refund', then: 'mail' },
    { id: 'few', type: 'budget', scope: 'conversation', max_calls: 5 },
    {
      id: 'spared',
      type: 'budget',
      scope: 'conversation',
      max_calls: 2,
      except: [{ where: 'args.order == 2 || status == "error"', reason: 'Agreed' }],
    },
    { id: 'errors', type: 'budget', max_errors: 1 },
    { id: 'loops', type: 'no_loops', repeats: 2 },
    { id: 'pii', type: 'no_pii', on_inconclusive: 'fail' },
    { id: 'mailed', type: 'must_call', calls: ['mail'], scope: 'conversation' },
    { id: 'path', type: 'match', expected: ['approve', 'refund'] },
    { id: 'answer', type: 'output', contains: ['done'], when: 'input == "yes"' },
  ],
};

const step = fc.record({
  tool: fc.constantFrom('approve', 'refund', 'refund', 'drop', 'mail'),
  args: fc.constantFrom({ order: 1 }, { order: 1 }, { order: 2 }, { order: 1, note: '219-09-9999' }, null),
  error: fc.constantFrom(false, false, false, true),
  shape: fc.constantFrom(
    'span',
    'span',
    'asked',
    'only asked',
    'sub-agent',
    'sub-agent with its own id',
    'unread',
    'doubled',
  ),
});
const run = fc.record({
  steps: fc.array(step, { maxLength: 4 }),
  input: fc.constantFrom('yes', 'Help me', null),
  id: fc.constantFrom('everywhere', 'on the root', 'on the root', 'nowhere'),
  ended: fc.constantFrom(true, true, true, false),
  tenant: fc.constantFrom('a', 'a', 'b', undefined),
});

const QUOTAS = {
  rules: [
    { id: 'window', type: 'quota', calls: 'refund', per: 'args.order', sum: 'args.amount', max: 1, window: '2m' },
    { id: 'for-ever', type: 'quota', calls: { status: ['ok', 'error'] }, max: 3, on_inconclusive: 'fail' },
    { id: 'tenant', type: 'quota', calls: 'refund', per: 'attributes["tenant.id"]', max: 2, scope: 'trace' },
    { id: 'asked', type: 'quota', max: 2, window: '1m', when: 'input == "yes"' },
    { id: 'excepted', type: 'quota', max: 2, except: [{ where: 'attributes["tenant.id"] == "b"', reason: 'Agreed' }] },
    { id: 'mailed', type: 'must_call', calls: ['mail'], scope: 'conversation' },
  ],
};
const refund = fc.record({
  tool: fc.constantFrom('refund', 'refund', 'refund', 'mail'),
  args: fc.oneof(
    { weight: 12, arbitrary: fc.record({ order: fc.constantFrom(1, 1, 2), amount: fc.constantFrom(0.3, 0.7, 0.1) }) },
    fc.constantFrom({ order: 1, amount: -1 }, { amount: 1 }, null),
  ),
  error: fc.constantFrom(false, false, false, false, true),
  shape: fc.oneof(
    { weight: 4, arbitrary: fc.constantFrom('span', 'asked') },
    step.map(({ shape }) => shape),
  ),
});
/** Runs of several conversations, which may start together, and in any order. */
const refunds = fc
  .tuple(run, fc.array(refund, { minLength: 1, maxLength: 2 }), fc.constantFrom('a', 'b', 'c'), fc.nat(3))
  .map(([rest, steps, customer, minute]) => ({ ...rest, steps, customer, startMs: minute * 60_000 }));

const WITHIN_CONVERSATIONS = { rules: RULES, runs: fc.array(run, { minLength: 1, maxLength: 2 }), numRuns: 80 };
const ACROSS_CONVERSATIONS = { rules: QUOTAS, runs: fc.array(refunds, { minLength: 3, maxLength: 5 }), numRuns: 25 };

const pause = fc.constantFrom('none', 'none', 0, 0, WAITS.settleMs, WAITS.idleMs, WAITS.conversationIdleMs, 'crash');
const delivery = fc.record({
  order: fc.infiniteStream(fc.nat()),
  copies: fc.infiniteStream(fc.constantFrom(1, 1, 1, 2)),
  sizes: fc.infiniteStream(fc.integer({ min: 1, max: 4 })),
  pauses: fc.infiniteStream(pause),
  services: fc.infiniteStream(fc.constantFrom('shop', 'shop', 'bank', 'post')),
  // The sender waits until its request is routed, or only for so many rounds of the event loop, which lets queues form.
  patience: fc.infiniteStream(fc.constantFrom('routed', 0, 0, 0, 0, 1, 3)),
});

function spansOf(runs, prefix) {
  return runs.flatMap(({ steps, input, id, ended, tenant, customer = '', startMs }, r) => {
    const conversation = prefix + customer;
    const built = steps.flatMap(({ tool, args, error, shape }, s) => {
      const made = call(tool, args, { id: `call-${r}-${s}`, error });
      if (shape === 'span') return [made];
      if (shape === 'unread') return [span('work', { 'acme.tool.name': tool })];
      if (shape === 'doubled') {
        const at = [s * 40 + 1, s * 40 + 9];
        return [{ ...turn([made]), at }, { ...turn([made]), name: 'Completion', at }, made];
      }
      if (shape.endsWith('asked')) return shape === 'asked' ? [turn([made]), made] : [turn([made])];
      const attributes = shape === 'sub-agent' ? {} : { 'gen_ai.conversation.id': `${conversation}-inner` };
      return [agent('helper', [made], { attributes })];
    });
    const placing = { conversation: id === 'nowhere' ? undefined : conversation, idOnRoot: id === 'on the root' };
    return trace(built, {
      input,
      ended,
      startMs: startMs ?? r * 60_000,
      attributes: { 'tenant.id': tenant },
      ...placing,
    }).spans;
  });
}

/** A service that rests needs time to pass, and a tick. */
async function tickUntil(rig, routed) {
  while (!(await Promise.race([routed.then(() => true), setImmediate(false)]))) await rig.wait(500);
}

const requestOf = (sent) => ({
  resourceSpans: sent.flatMap(({ span, service }) => request([span], { 'service.name': service }).resourceSpans),
});

/** Holds every write against the requests that were sent, each `{position, sentMs, traceIds}`. */
function checkWrites(rig, requests, seen) {
  rig.beforeWrite = ({ position, traces }) => {
    const recordOf = (id) => traces.find(({ traceId }) => traceId === id) ?? rig.catalog.trace(id, 0);
    let isEarlierWaiting = false;
    for (const sent of requests) {
      const waiting = sent.traceIds.filter((id) => (recordOf(id)?.position ?? -1) < sent.position);
      if (isEarlierWaiting && waiting.length === 0) seen.add('overtaken');
      if (waiting.length === 0) continue;
      isEarlierWaiting = true;
      expect(position, 'the position passed a request that is not accounted for').toBeLessThan(sent.position);
      for (const { traceId, closed, ended, lastSpanMs } of traces) {
        if (!closed || lastSpanMs === 0 || !waiting.includes(traceId)) continue;
        const closeMs = lastSpanMs + (ended ? WAITS.settleMs : WAITS.idleMs);
        expect(sent.sentMs, 'a trace closed while its spans waited').toBeGreaterThanOrEqual(closeMs);
      }
    }
  };
}

test.each([
  ['with room in memory', {}],
  ['with room for one conversation', { maxMemoryBytes: 50_000 }],
  ['in heavy traffic', { isHeavy: true }],
  ['in heavy traffic, with room for one conversation', { isHeavy: true, maxMemoryBytes: 25_000 }],
  ['behind a backlog', { isSlow: true }],
  ['behind a backlog, in heavy traffic, with little room', { isSlow: true, isHeavy: true, maxMemoryBytes: 25_000 }],
  ['with quotas', { scenario: ACROSS_CONVERSATIONS }],
  [
    'with quotas, in heavy traffic, with little room',
    { scenario: ACROSS_CONVERSATIONS, isHeavy: true, maxMemoryBytes: 25_000 },
  ],
  ['with quotas, behind a backlog', { scenario: ACROSS_CONVERSATIONS, isSlow: true }],
])(
  'any order, batching, repetition, delay, crash and mix of services ends in the grades of `grade`, %s',
  async (_name, { isHeavy, isSlow, scenario = WITHIN_CONVERSATIONS, ...settings }) => {
    const rig = await openRig(scenario.rules, settings);
    const assembly = { conversation_namespace: settings.conversationNamespace };
    const offline = await createGrader({ rules: rig.rulesFile, config: scratch().write('config.json', { assembly }) });
    const seen = new Set();
    const requests = [];
    let made = 0;
    // A turn then has room for one step, so the services' work interleaves.
    if (isSlow) rig.clock.msPerReading = 20;
    checkWrites(rig, requests, seen);

    const agree = async (runs, { order, copies, sizes, pauses, services, patience }) => {
      const spans = spansOf(runs, `c${made++}`).map((span) => ({ span, service: services.next().value }));
      fc.pre(spans.length > 0);
      rig.sent.alerts.length = 0;
      requests.length = 0;
      rig.isHeavy = isHeavy;
      const queue = spans
        .flatMap((span) => Array.from({ length: copies.next().value }, () => [order.next().value, span]))
        .sort(([a], [b]) => a - b)
        .map(([, span]) => span);
      const delivered = queue.length;
      while (queue.length > 0) {
        const sent = queue.splice(0, sizes.next().value);
        const traceIds = sent.map(({ span }) => span.traceId);
        requests.push({ position: rig.batches.length, sentMs: rig.clock.nowMs(), traceIds });
        const routed = rig.addRequest(requestOf(sent));
        const rounds = patience.next().value;
        if (rounds === 'routed') await tickUntil(rig, routed);
        else for (let round = 0; round < rounds; round++) await setImmediate();
        const next = pauses.next().value;
        if (next === 'crash') await rig.crash();
        else if (next !== 'none') await rig.wait(next);
      }
      for (const ms of [WAITS.settleMs, 0, WAITS.idleMs, WAITS.conversationIdleMs]) {
        await rig.wait(ms);
        rig.isHeavy = false;
        // One tick leaves work undone if the grader is slow, or a quota has steps to judge again.
        if (isSlow || rig.grader.quotas.length > 0) await rig.live().publishDue();
      }
      if (isSlow) await rig.wait(0);

      const traceIds = new Set(spans.map(({ span }) => span.traceId));
      const pieces = [...traceIds].flatMap((id) => rig.catalog.trace(id, 0).pieces);
      expect(pieces.flatMap((piece) => extentsOf(piece).slice(2))).toHaveLength(delivered);
      expect(rig.catalog.position(0)).toBe(rig.batches.length - 1);

      const { trajectories } = await offline.grade(requestOf(spans));
      await expectAgreement(rig, trajectories);
      const counted = rig.sent.events.splice(0).flatMap(({ calls = [] }) => calls);
      const toolsOf = (steps) => steps.map(({ tool }) => tool).sort();
      expect(toolsOf(counted), 'each step is counted once').toEqual(
        toolsOf(trajectories.flatMap(({ steps }) => steps)),
      );
      for (const { grade } of trajectories.flatMap(({ verdicts }) => verdicts)) seen.add(grade);
      for (const { status } of rig.sent.alerts) seen.add(status);
      // `grade` knows nothing of the cases before, so their shares go.
      const keys = rig.catalog.database.all('SELECT DISTINCT key FROM contributions').flat();
      if (keys.length > 0) await rig.erase(keys);
    };

    const numRuns = Number(process.env.FUZZ_RUNS ?? scenario.numRuns);
    await fc.assert(fc.asyncProperty(scenario.runs, delivery, agree), {
      seed: 2,
      numRuns,
    });
    const wasOvertaken = seen.delete('overtaken');
    if (isSlow) expect(wasOvertaken).toBe(true);
    expect([...seen].sort()).toEqual(['fail', 'firing', 'inconclusive', 'not_applicable', 'pass', 'retracted']);
    expect(rig.sent.setAside).toBe(0);
  },
  600_000,
);
