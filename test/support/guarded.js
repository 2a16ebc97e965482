// Guarding rules, and ways to ask a guard.

export const GUARDED = {
  rules: [
    {
      id: 'approved',
      type: 'only_after',
      guard: 'deny',
      calls: 'refund',
      after: 'approve',
      same: ['order'],
      once: true,
    },
    { id: 'final', type: 'never_after', guard: 'deny', calls: 'update', after: 'cancel', same: ['order'] },
    {
      id: 'daily',
      type: 'quota',
      guard: 'deny',
      calls: 'pay',
      per: ['args.vendor'],
      sum: 'args.amount',
      max: 100,
      window: '24h',
    },
    { id: 'recipient', type: 'only_from', guard: 'ask', calls: 'mail', args: ['to'], from: ['user'] },
    { id: 'watched', type: 'forbidden_tools', calls: 'search' },
  ],
};

let callsMade = 0;

/** Adds `attempt`, which checks a call, reports its success if it may run, and gives the decision. */
export const withAttempt = (guard) => ({
  check: (check) => guard.check(check),
  result: (result) => guard.result(result),
  approval: (approval) => guard.approval(approval),
  async attempt(conversation, tool, args = {}, more = {}) {
    const check = { conversation, callId: `call-${callsMade++}`, tool, args, ...more };
    const { decision } = await guard.check(check);
    if (decision === 'allow') await guard.result({ conversation, callId: check.callId, result: { ok: true } });
    return decision;
  },
});

/** The guard of a test service, by its routes. Any status but 200 rejects. */
export function guardOver(service) {
  const over =
    (verb) =>
    async ({ callId, ...body }) => {
      const reply = await service.post({ call_id: callId, ...body }, `/api/v1/guard/${verb}`);
      const answer = await reply.json();
      if (reply.status !== 200) throw new Error(`${reply.status} ${answer.message}`);
      return answer;
    };
  return withAttempt({ check: over('check'), result: over('result'), approval: over('approval') });
}
