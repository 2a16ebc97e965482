import { expect, test } from 'vitest';
import { SSN } from '../../../processors/detectors/samples.js';
import { openRig, WAITS } from '../../../support/live-grader.js';
import { agent, call, trace, turn } from '../../../support/spans.js';

const { settleMs, idleMs, conversationIdleMs } = WAITS;
const RULES = { error_pattern: '^Error', rules: [{ id: 'loops', type: 'no_loops' }] };

const callsIn = (rig) => rig.sent.events.flatMap(({ calls = [] }) => calls);
const counted = (rig) => callsIn(rig).map(({ tool, status }) => `${tool} ${status}`);

async function sendAndClose(rig, spans, waitMs = settleMs) {
  await rig.send(spans);
  await rig.wait(waitMs);
}

test('steps are counted at the close, under their own agent, by the status that the rules see, and masked', async () => {
  const rig = await openRig(RULES);
  await rig.send(trace([call('pay', {}, { result: 'Error: no funds' }), agent('clerk', [`find ${SSN}`])]).spans);
  expect(counted(rig)).toEqual([]);
  await rig.wait(settleMs);
  expect(callsIn(rig)).toMatchObject([
    { service: 'shop', agent: 'support', tool: 'pay', status: 'error' },
    { service: 'shop', agent: 'clerk', tool: 'find [masked:ssn]', status: 'ok' },
  ]);
});

test('a repeat adds nothing, and a late step adds itself, also after a restart', async () => {
  const rig = await openRig(RULES);
  const [late, ...rest] = trace(['first', 'second']).spans;
  await sendAndClose(rig, rest);
  await sendAndClose(rig, rest);
  await rig.crash();
  await sendAndClose(rig, [late, ...rest]);
  expect(counted(rig)).toEqual(['second ok', 'first ok']);
});

test('a step that is known from its request first, and from its span later, is one', async () => {
  const rig = await openRig(RULES);
  const pay = call('pay', {}, { id: 'a' });
  const [asked, ran, root] = trace([turn([pay]), pay]).spans;
  await sendAndClose(rig, [asked, root]);
  await sendAndClose(rig, [ran]);
  expect(counted(rig)).toEqual(['pay pending']);
});

test('a trace that goes idle is counted, and not again when it ends and moves to its conversation', async () => {
  const rig = await openRig(RULES);
  await sendAndClose(rig, trace(['first'], { conversation: 'c1' }).spans);
  const [step, root] = trace(['second'], { conversation: 'c1', idOnRoot: true, startMs: 60_000 }).spans;
  await sendAndClose(rig, [step], idleMs);
  expect(counted(rig)).toEqual(['first ok', 'second ok']);
  await sendAndClose(rig, [root], conversationIdleMs);
  expect(counted(rig)).toEqual(['first ok', 'second ok']);
});

test('a call that waits is counted by how it ends, or as pending once the conversation is over', async () => {
  const rig = await openRig(RULES);
  const [resumed, abandoned] = ['a', 'b'].map((id) => call(`pay_${id}`, {}, { id, error: true }));
  await sendAndClose(rig, trace([turn([resumed, abandoned])], { conversation: 'c1' }).spans);
  const { spans } = trace([resumed], { conversation: 'c1', startMs: 60_000 });
  await sendAndClose(rig, spans);
  expect(counted(rig)).toEqual(['pay_a error']);
  await rig.send(spans);
  await rig.wait(conversationIdleMs);
  expect(counted(rig)).toEqual(['pay_a error', 'pay_b pending']);
});
