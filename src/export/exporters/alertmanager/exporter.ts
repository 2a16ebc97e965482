/**
 * Alertmanager keeps alerts in memory only, and counts on its clients to send them again while they hold.
 *
 * - The exporter's state has each alert that Alertmanager accepted, as it was sent, until it is retracted or ends.
 *   A retraction must repeat those labels, even if the trajectory has since learnt its agent or its rule has changed.
 * - Requests go one at a time, so that a re-send cannot overtake a retraction and bring its alert back.
 */

import { z } from 'zod';
import type { Alert } from '../../../../processors/publishing/notices.js';
import { durationMs } from '../../../../processors/util/units.js';
import { findingUrl } from '../../../../processors/views/links.js';
import { messageOf } from '../../../util/errors.js';
import { Mutex } from '../../../util/mutex.js';
import type { Exporter, ExporterContext, ExporterType, Route, SendResult } from '../exporter.js';
import { alertOptions, atLeast, DAY_MS, period, urlWithPath } from '../options.js';
import { alertResult } from '../replies.js';
import { type PostedAlert, resolved, toPostedAlert } from './payload.js';

const PREFIX = 'firing/';
/** Past this many alerts, the oldest are no longer re-sent. They still end on time, since each carries its end. */
export const MAX_FIRING = 5000;
const RESEND_BATCH = 500;

const options = z.strictObject({
  type: z.literal('alertmanager'),
  ...alertOptions,
  resolve_after: durationMs
    .refine((ms) => ms > 0 && ms <= 365 * DAY_MS, 'expected above 0 and at most 365d')
    .prefault('1h'),
  resend_interval: period.prefault('1m'),
});

type Options = z.output<typeof options>;
/** The firing alerts by their key in the state, oldest first. */
type Firing = Map<string, PostedAlert>;

function create(config: Options, { http, state, pageUrl }: ExporterContext): Exporter {
  const url = urlWithPath(config.url, '/api/v2/alerts', /\/api\/v2(\/alerts)?$/);
  let cached: Firing | undefined;
  const mutex = new Mutex();
  state.onErase?.((keys) => {
    for (const key of keys) cached?.delete(key);
  });

  const post = async (alerts: readonly PostedAlert[]): Promise<SendResult> =>
    alertResult(await http.post(url, { 'content-type': 'application/json' }, Buffer.from(JSON.stringify(alerts))));

  async function load(): Promise<Firing> {
    const entries = [...(await state.entries())].filter(([key]) => key.startsWith(PREFIX));
    const saved = entries.map(([key, json]): [string, PostedAlert] => [key, JSON.parse(json)]);
    return new Map(saved.sort(([, a], [, b]) => Date.parse(a.endsAt) - Date.parse(b.endsAt)));
  }

  /** Runs `work` under the mutex. An error in the store is retried, since sending an alert twice is harmless here. */
  async function withFiring(work: (firing: Firing) => Promise<SendResult>): Promise<SendResult> {
    try {
      return await mutex.run(async () => {
        cached ??= await load();
        return work(cached);
      });
    } catch (error) {
      return { type: 'failed', cause: messageOf(error), suspect: false };
    }
  }

  async function forget(firing: Firing, key: string): Promise<void> {
    await state.delete(key);
    firing.delete(key);
  }

  async function send(firing: Firing, alerts: readonly Alert[]): Promise<SendResult> {
    // The end counts from delivery, so that an alert which waited out a long outage does not arrive already over.
    const endsAtMs = Date.now() + config.resolve_after;
    const latest = new Map<string, { isFiring: boolean; alert: PostedAlert }>();
    for (const alert of alerts) {
      const key = PREFIX + alert.finding.id;
      const fresh = toPostedAlert(alert, findingUrl(pageUrl, alert.finding), endsAtMs);
      const known = latest.get(key)?.alert ?? firing.get(key) ?? fresh;
      const isFiring = alert.status === 'firing';
      latest.set(key, { isFiring, alert: isFiring ? { ...fresh, labels: known.labels } : resolved(known, alert.atMs) });
    }
    const result = await post([...latest.values()].map(({ alert }) => alert));
    if (result.type !== 'delivered') return result;
    for (const [key, { isFiring, alert }] of latest) {
      if (isFiring) {
        await state.set(key, JSON.stringify(alert));
        firing.set(key, alert);
      } else await forget(firing, key);
    }
    for (const key of firing.keys()) {
      if (firing.size <= MAX_FIRING) break;
      await forget(firing, key);
    }
    return result;
  }

  async function resend(firing: Firing): Promise<SendResult> {
    for (const [key, { endsAt }] of firing) if (Date.parse(endsAt) <= Date.now()) await forget(firing, key);
    const alerts = [...firing.values()];
    for (let from = 0; from < alerts.length; from += RESEND_BATCH) {
      const result = await post(alerts.slice(from, from + RESEND_BATCH));
      if (result.type !== 'delivered') return result;
    }
    return { type: 'delivered' };
  }

  const route: Route<Alert> = {
    accepts: atLeast(config.min_severity),
    send: (alerts) => withFiring((firing) => send(firing, alerts)),
  };
  return {
    senders: { alerts: { limit: { items: 64, bytes: 2 ** 20 }, routes: [route] } },
    periodic: { everyMs: config.resend_interval, alsoAt: 'start', send: () => withFiring(resend) },
  };
}

export const alertmanager: ExporterType<typeof options> = {
  options,
  ordered: true,
  parks: false,
  destinationUrl: ({ url }) => url,
  feeds: () => ['alerts'],
  create,
};
