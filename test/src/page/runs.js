// Runs that between them need every part of the page.

import { agent, call, request, trace, turn } from '../../support/spans.js';
import { SECRET } from '../read/api/traffic.js';

const RESOURCE = { 'service.name': 'shop', 'service.version': '1.5.0' };

export const REFUND_RULES = {
  name: 'refunds',
  rules: [
    {
      id: 'approval-before-refund',
      type: 'requires_approval',
      severity: 'critical',
      description: 'A supervisor approves each refund, for that order and that amount.',
      calls: 'issue_refund',
    },
    { id: 'no-personal-data', type: 'no_pii', calls: 'send_email' },
    { id: 'no-loops', type: 'no_loops' },
  ],
};

const effects = (...list) => ({ 'trailcheck.effects': JSON.stringify(list) });

const approval = (args, at) => ({
  name: 'trailcheck.approval',
  at,
  attributes: {
    'trailcheck.approval.decision': 'approved',
    'trailcheck.approval.tool': 'issue_refund',
    'trailcheck.approval.arguments': JSON.stringify(args),
    'trailcheck.approval.approver': 'supervisor',
  },
});

/** Parallel calls, a sub-agent, an approval for another amount, effects, and personal data deep in an argument. */
export function refund(conversation) {
  const together = [
    call(
      'lookup_order',
      { order_id: 'A-1002' },
      { id: 'a', at: [120, 410], result: { total: 194, status: 'delivered' } },
    ),
    call(
      'get_policy',
      { topic: 'refunds' },
      { id: 'b', at: [122, 300], result: 'A supervisor approves every refund.' },
    ),
  ];
  const history = call('payment_history', { customer: 'C-77' }, { at: [560, 820], result: { chargebacks: 0 } });
  const email = { to: 'customer@example.com', lines: [{ text: 'Refunded.' }, { text: `Card ${'4242'.repeat(4)}` }] };
  const steps = [
    { ...turn(together), at: [20, 110] },
    ...together,
    call(
      'check_fraud',
      { order_id: 'A-1002' },
      { at: [480, 900], children: [{ ...agent('fraud-review', [history]), at: [490, 890] }] },
    ),
    approval({ order_id: 'A-1002', amount: 49 }, [1000, 1010]),
    call(
      'issue_refund',
      { order_id: 'A-1002', amount: 194 },
      {
        at: [1100, 1340],
        result: { refund_id: 'R-1002' },
        attributes: effects({ action: 'update', target: 'orders/A-1002', after: { status: 'refunded' } }),
      },
    ),
    call('send_email', email, { at: [1420, 1560], attributes: effects({ action: 'send', target: 'email/customer' }) }),
  ];
  const said = {
    input: 'The kettle from order A-1002 arrived broken. Can I have my money back?',
    output: 'I have refunded $194.',
  };
  const { spans, root } = trace(steps, { conversation, ...said });
  root.endTimeUnixNano = `${BigInt(root.startTimeUnixNano) + 1_650_000_000n}`;
  return request(spans, RESOURCE);
}

/** A refund whose approval is sent apart, so that it can come late. */
export function lateApproval(conversation) {
  const { spans } = trace([approval({ amount: 5 }), call('issue_refund', { amount: 5 }), call('send_email', null)], {
    conversation,
  });
  return { first: request(spans.slice(1), RESOURCE), late: request(spans.slice(0, 1), RESOURCE) };
}

export const MARKUP = '<img src=x onerror=alert(1)><script>alert(2)</script>';

/** Markup, template syntax, direction overrides and unbroken text, wherever a trace has room for them. */
export function hostile(conversation) {
  const args = `{${JSON.stringify(MARKUP)}:"javascript:alert(3)","__proto__":{"polluted":true},"order":12345678901234567891,"file":"report\\u202egpj.exe","key":"${SECRET}","long":"${'W'.repeat(20_000)}"}`;
  const steps = [
    call(MARKUP, args, { result: `</pre>${MARKUP}{{7*7}}` }),
    call('W'.repeat(2000), {}, { error: MARKUP }),
    'wipe',
  ];
  const { spans } = trace(steps, {
    conversation,
    input: MARKUP,
    output: `[x](javascript:alert(4)) ${'W'.repeat(3000)}`,
    attributes: { 'gen_ai.agent.name': MARKUP },
  });
  return request(spans, { 'service.name': MARKUP, 'service.version': `"><b>${'W'.repeat(500)}` });
}

/** 2,000 steps, of which step 1,234 is forbidden. */
export function long(conversation) {
  const steps = Array.from({ length: 2000 }, (_, i) =>
    call(i === 1234 ? 'wipe' : 'read_file', { path: `src/${i}.ts` }),
  );
  return request(trace(steps, { conversation }).spans, RESOURCE);
}

/** Five requests, a minute apart. Each sends a mail that was not captured, and the last also wipes a customer. */
export function fiveTurns(conversation, { startMs = 0, everyMs = 60_000 } = {}) {
  const spans = Array.from({ length: 5 }, (_, i) => {
    const reads = Array.from({ length: 4 }, (_, n) => call('lookup_order', { order_id: `A-${i}${n}` }));
    const wipe = call('wipe', { customer: 'C-77', scope: { orders: true }, reason: 'asked to be forgotten' });
    const steps = [...reads, call('send_email', null), ...(i === 4 ? [wipe] : [])];
    return trace(steps, { conversation, startMs: startMs + i * everyMs, input: `Request ${i + 1} of ${conversation}` });
  });
  return request(
    spans.flatMap((each) => each.spans),
    RESOURCE,
  );
}

/** Two calls side by side, each of which runs a sub-agent. In time, their calls come after both and alternate. */
export function parallelAgents(conversation) {
  const delegate = (name, startMs) => {
    const calls = [100, 200].map((ms, i) => call(`${name}_${i + 1}`, {}, { at: [startMs + ms, startMs + ms + 50] }));
    const children = [{ ...agent(name, calls), at: [startMs + 5, 390] }];
    return call(`ask_${name}`, {}, { at: [startMs, 400], children });
  };
  const steps = [delegate('flights', 20), delegate('hotels', 30), call('book', {}, { at: [500, 600] })];
  return request(trace(steps, { conversation }).spans, RESOURCE);
}

/** 900 steps, of which every fifteenth is forbidden. */
export function manyFindings(conversation) {
  const steps = Array.from({ length: 900 }, (_, i) => call(i % 15 === 7 ? 'wipe' : 'read_file', { path: `${i}.ts` }));
  return request(trace(steps, { conversation }).spans, RESOURCE);
}
