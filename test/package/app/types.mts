// Compiled, never run. Each expected error shows that the import has its real type.
import { defineRule, grade } from 'trailcheck';
import { createGuard, type Guard, type GuardDecision } from 'trailcheck/guard';
import { type Refusal, tool } from 'trailcheck/instrumentation';
import { start } from 'trailcheck/sdk';

export const flushed: Promise<boolean> = start({ service: 'shop' }).flush();
// @ts-expect-error: the service is required
start({});

const refund = tool('issue_refund', async (order: { id: string }) => order.id.length);
export const length: Promise<number> = refund({ id: 'A-7' });
// @ts-expect-error: a wrapped tool keeps its parameters
refund({ id: 7 });

declare const guard: Guard;
const pay = tool('pay', (payment: { amount: number }) => payment.amount, { guard });
export const paid: Promise<number | Refusal> = pay({ amount: 1 });
// @ts-expect-error: a guarded tool may be refused
export const surelyPaid: Promise<number> = pay({ amount: 1 });

export const passed: Promise<boolean> = grade('{}').then((result) => result.passed);
// @ts-expect-error: there is no such option
grade('{}', { rule: 'rules.yaml' });

export const rule = defineRule({
  kind: 'invariant',
  check: ({ steps }) => steps.map((step) => ({ step, message: step.tool })),
});

export const decided: Promise<GuardDecision> = createGuard({ rules: 'rules.yaml', idleMs: 60_000 }).then((guard) =>
  guard.check({ conversation: 'c', callId: 'a', tool: 'issue_refund', args: {} }),
);
