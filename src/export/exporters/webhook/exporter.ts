import { createHmac } from 'node:crypto';
import { z } from 'zod';
import type { Alert } from '../../../../processors/publishing/notices.js';
import { findingUrl } from '../../../../processors/views/links.js';
import { stableId } from '../../../../processors/views/verdict-view.js';
import { sleep } from '../../../util/async.js';
import type { Exporter, ExporterContext, ExporterType, SendResult } from '../exporter.js';
import { alertOptions, atLeast } from '../options.js';
import { alertResult } from '../replies.js';
import { webhookBody } from './body.js';
import { BurstQueue } from './burst-queue.js';
import { bareSlackMessage, SLACK_PACE, slackMessage } from './slack.js';

/** The `webhook-signature` header of the Standard Webhooks specification. */
const signature = (key: Buffer, id: string, timestamp: string, body: Buffer): string =>
  `v1,${createHmac('sha256', key).update(`${id}.${timestamp}.`).update(body).digest('base64')}`;

const signingKey = z.string().transform((secret, context): Buffer => {
  const base64 = secret.trim().replace(/^whsec_/, '');
  const key = Buffer.from(base64, 'base64');
  if (/^[a-z\d+/]+={0,2}$/i.test(base64) && key.length >= 24) return key;
  context.addIssue('expected 24 or more bytes in base64; make some with `openssl rand -base64 32`');
  return z.NEVER;
});

const options = z.strictObject({
  type: z.literal('webhook'),
  ...alertOptions,
  format: z.enum(['json', 'slack']).default('json'),
  secret: signingKey.optional(),
});

type Options = z.output<typeof options>;

function create(config: Options, { http, state, stop, pageUrl }: ExporterContext): Exporter {
  const url = new URL(config.url);
  const isSlack = config.format === 'slack';

  async function post(json: object, alert: Alert): Promise<SendResult> {
    const body = Buffer.from(JSON.stringify(json));
    // A retry keeps the id, by which receivers drop repeats, and gets a new timestamp, by which they refuse replays.
    const id = `msg_${stableId(alert.finding.id, alert.status, `${alert.verdict.revision}`, `${alert.atMs}`)}`;
    const timestamp = `${Math.floor(Date.now() / 1000)}`;
    const headers = {
      'content-type': 'application/json',
      'webhook-id': id,
      'webhook-timestamp': timestamp,
      ...(config.secret && { 'webhook-signature': signature(config.secret, id, timestamp, body) }),
    };
    return alertResult(await http.post(url, headers, body));
  }

  async function send(alerts: readonly Alert[]): Promise<SendResult> {
    const alert = alerts.at(-1);
    if (!alert) return { type: 'delivered' };
    if (!isSlack) return post(webhookBody(alert, findingUrl(pageUrl, alert.finding)), alert);
    const result = await post(slackMessage(alerts, pageUrl), alert);
    if (result.type !== 'refused') return result;
    // One message may stand for a thousand alerts. It is not split, since its halves would go out past the rate limit.
    await sleep(SLACK_PACE.gapMs, stop);
    const bare = await post(bareSlackMessage(alerts, pageUrl), alert);
    return bare.type === 'refused' ? { ...bare, splittable: false } : bare;
  }

  const route = { accepts: atLeast(config.min_severity), send };
  const sideQueue = isSlack ? new BurstQueue(state, SLACK_PACE, stop) : undefined;
  return { senders: { alerts: { limit: { items: 1, bytes: 2 ** 20 }, routes: [route] } }, sideQueue };
}

export const webhook: ExporterType<typeof options> = {
  options,
  ordered: true,
  parks: true,
  destinationUrl: ({ url }) => url,
  feeds: () => ['alerts'],
  create,
};
