import { expect } from 'vitest';
import { grade } from '../../../../src/index.js';
import { essence } from '../../../support/agreement.js';
import { eventually } from '../../../support/service.js';
import { SHOP } from '../../../support/shop.js';
import { call, request, trace } from '../../../support/spans.js';

const permutations = (items) =>
  items.length < 2
    ? [items]
    : items.flatMap((item, i) => permutations(items.toSpliced(i, 1)).map((rest) => [item, ...rest]));

/** For a conversation `id`: the id on the one call that may have any, and that on the root. */
const PLACINGS = [(id) => [id, id], (id) => [id, undefined], (id) => [undefined, id], (id) => [`inner-${id}`, id]];
const CASES = PLACINGS.flatMap((placing) => permutations([0, 1, 2, 3]).map((order) => ({ placing, order })));
export const ORDERS = CASES.length;

/**
 * The `number`th conversation, as requests to send in turn. Its last trace has four spans, two of which never carry the
 * conversation id, and each run of `ORDERS` conversations sends them in every order with every placing of the id.
 * A span that is graded apart from the others shows: the approval that its refund needs is in it, or in the trace before.
 */
export function conversation(number) {
  const { placing, order } = CASES[number % ORDERS];
  const id = `c${number}`;
  const [onCall, onRoot] = placing(id);
  const [before, own] = [
    ['lookup', 'approve'],
    ['approve', 'drop'],
    ['lookup', 'approve'],
    ['approve', 'lookup'],
    ['lookup', 'drop'],
  ][number % 5];
  const first = trace([before], { conversation: id, idOnRoot: number % 2 === 0 });
  const named = call('lookup', {}, { attributes: { 'gen_ai.conversation.id': onCall } });
  const { spans } = trace([own, named, 'refund'], { conversation: onRoot, idOnRoot: true, startMs: 60_000 });
  return [first.spans, ...order.map((at) => [spans[at]])];
}

/** Every span is forwarded, the last verdicts are those of `grade`, and just their findings have alerted. Gives those. */
export async function expectGraded(
  spans,
  nodes,
  sink,
  { alreadySent = { spanIds: [], findingIds: [] }, rules = { name: 'test', ...SHOP } } = {},
) {
  const { trajectories } = await grade(request(spans), { rules });
  const findingIds = [];
  for (const [i, expected] of trajectories.entries()) {
    const { verdicts } = await eventually(async () => {
      const actual = await nodes[i % nodes.length].trajectory(expected.id);
      expect(essence(actual.verdicts)).toEqual(essence(expected.verdicts));
      return actual;
    }, 120_000);
    findingIds.push(...verdicts.flatMap((verdict) => verdict.findings.map((finding) => finding.id)));
  }
  await eventually(async () => {
    const forwarded = new Set([...alreadySent.spanIds, ...sink.spans().map((span) => span.spanId)]);
    expect(spans.filter((span) => !forwarded.has(span.spanId))).toEqual([]);
    const alerted = new Set(sink.alerts().map((alert) => `${alert.status} ${alert.finding.id}`));
    const due = findingIds.filter((id) => !alreadySent.findingIds.includes(id));
    expect([...alerted].sort()).toEqual(due.map((id) => `firing ${id}`).sort());
    for (const node of nodes) expect((await node.findings('status=open')).total).toBe(findingIds.length);
  }, 120_000);
  return findingIds;
}
