// A service with findings to review.

import { expect, onTestFinished } from 'vitest';
import { eventually, startTestService } from '../../../../support/service.js';
import { call, request, trace } from '../../../../support/spans.js';

export const PAYABLES = {
  name: 'payables',
  alert_labels: { vendor: 'args.vendor' },
  rules: [
    { id: 'cap', type: 'forbidden_tools', calls: { tools: 'pay', where: 'args.amount > 100' } },
    { id: 'no-wipes', type: 'forbidden_tools', severity: 'critical', calls: 'wipe' },
  ],
};

export const pay = (vendor, more = {}) => call('pay', { vendor, amount: 500, ...more });

export const findingsOf = async (service, query = '') => (await service.get(`/api/v1/findings?${query}`)).json();

let runsSent = 0;

/** Sends a run that is later than all before it, and waits for its findings. */
export async function sendRun(service, steps, { findings = steps.length, agent = 'clerk' } = {}) {
  const before = (await findingsOf(service, 'limit=1')).total;
  const startMs = 60_000 * runsSent++;
  await service.send(request(trace(steps, { startMs, attributes: { 'gen_ai.agent.name': agent } }).spans));
  await eventually(async () => expect((await findingsOf(service, 'limit=1')).total).toBe(before + findings));
}

/** Starts a service for one test. In its inbox, a wipe comes first, and then payments to each of `vendors`. */
export async function startWithFindings(settings = {}, vendors = ['acme', 'payroll', 'globex']) {
  runsSent = -1000;
  const service = await startTestService({ rules: PAYABLES, ...settings });
  onTestFinished(() => service.stop());
  if (vendors.length === 0) return service;
  await sendRun(service, [call('wipe', { path: '/srv' })], { agent: 'janitor' });
  await sendRun(service, vendors.map((vendor) => pay(vendor)).reverse());
  return service;
}

/** Reviews as a colleague would, past the page. */
export async function reviewAs(service, by, query, status) {
  const ids = (await findingsOf(service, query)).findings.map(({ id }) => id);
  const reply = await service.post({ ids, status, by }, '/api/v1/findings/review');
  expect(reply.status).toBe(200);
}
