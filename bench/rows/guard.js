// A decision of the guard in process, against Invariant and Cedar. The rule: a refund needs an approval of its order.
// Invariant runs locally, with its rule narrowed to the pending call.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { preparsePolicySet, statefulIsAuthorized } from '@cedar-policy/cedar-wasm/nodejs';
import { built } from '../built.js';
import { cpuMicros, median } from '../measure.js';

const { createGuard } = await built('src/guard/index.js');

/** The lengths of history, and how many times as fast as Invariant a decision must be after each. */
const GOALS = [
  [100, 25],
  [1000, 50],
];
const WARM_UP_DECISIONS = 2000;
const ROUNDS = 21;
const DECISIONS_PER_ROUND = 10;
const RULE = { id: 'approved', type: 'only_after', guard: 'deny', calls: 'refund', after: 'approve', same: ['order'] };
const CEDAR_POLICY = `permit (principal, action, resource);
forbid (principal, action == Action::"refund", resource) unless { context.approved.contains(context.order) };`;
const NO_INVARIANT = `Invariant did not run. Install it with
  python3 -m venv FOLDER && FOLDER/bin/pip install invariant-ai==0.3.5
and set INVARIANT_PYTHON=FOLDER/bin/python.`;

/** Of every ten calls, one approves an order and one refunds it. */
const callsOf = (length) =>
  Array.from({ length }, (_, at) => ({
    tool: { 8: 'approve', 9: 'refund' }[at % 10] ?? 'lookup',
    args: { order: `A-${Math.floor(at / 10)}` },
  }));

function invariantMicros(calls, approved) {
  const script = fileURLToPath(new URL('invariant-peer.py', import.meta.url));
  const options = { input: JSON.stringify({ calls, approved }), encoding: 'utf8' };
  const { status, stdout, stderr, error } = spawnSync(process.env.INVARIANT_PYTHON ?? 'python3', [script], options);
  if (status === 0) return Number(stdout);
  console.error(`${NO_INVARIANT}\n${error?.message ?? stderr.trim().split('\n').at(-1)}`);
  return Number.NaN;
}

/** Cedar has no history, so it is handed the orders that were approved. Its policy is parsed once. */
function cedarFor(calls) {
  const approved = calls.filter(({ tool }) => tool === 'approve').map(({ args }) => args.order);
  return (order) =>
    statefulIsAuthorized({
      principal: { type: 'Agent', id: 'support' },
      action: { type: 'Action', id: 'refund' },
      resource: { type: 'Shop', id: 'shop' },
      context: { approved, order },
      preparsedPolicySetId: 'refunds',
      entities: [],
    }).response.decision === 'allow';
}

/** Each decision is on a history that has just grown, and its time includes recording the call's result. */
async function guardFor(guard, conversation, calls) {
  let count = 0;
  async function attempt(call) {
    const reference = { conversation, callId: `c${count++}` };
    const isAllowed = (await guard.check({ ...reference, ...call })).decision === 'allow';
    if (isAllowed) await guard.result({ ...reference, result: 'done' });
    return isAllowed;
  }
  for (const call of calls) assert.ok(await attempt(call));
  return (order) => attempt({ tool: 'refund', args: { order } });
}

export async function* guard() {
  const ours = await createGuard({ rules: { rules: [RULE] } });
  preparsePolicySet('refunds', { staticPolicies: CEDAR_POLICY });
  for (const warmUp of [cedarFor(callsOf(100)), await guardFor(ours, 'warm-up', callsOf(100))]) {
    await cpuMicros(() => warmUp('A-1'), WARM_UP_DECISIONS);
  }
  for (const [length, atLeast] of GOALS) {
    const calls = callsOf(length);
    const { order } = calls[length / 2].args;
    const timings = [[], []];
    for (let round = 0; round < ROUNDS; round++) {
      const contenders = [await guardFor(ours, `${length}-${round}`, calls), cedarFor(calls)];
      for (const [at, allows] of contenders.entries()) {
        timings[at].push(await cpuMicros(() => allows(order), DECISIONS_PER_ROUND));
        assert.equal(await allows('never approved'), false);
      }
    }
    const [own, cedar, invariant] = [...timings.map(median), invariantMicros(calls, order)];
    const against = (theirs) => `${own.toFixed(0)} against ${theirs.toFixed(0)} µs of CPU`;
    const what = `a decision in process after ${length} calls`;
    yield {
      what: `${what}: times as fast as Invariant`,
      value: invariant / own,
      atLeast,
      detail: Number.isNaN(invariant) ? 'not measured' : against(invariant),
    };
    yield { what: `${what}, beside Cedar given the facts`, value: own / cedar, atMost: 5, detail: against(cedar) };
  }
}
