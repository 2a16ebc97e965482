import { setMaxListeners } from 'node:events';
import type { Logger } from 'pino';
import type { Masker } from '../../../processors/detectors/masker.js';
import type { Alert } from '../../../processors/publishing/notices.js';
import type { Backlog, Feeds, Outbox, Queue } from '../../contracts/outbox.js';
import type { Metrics } from '../metrics/metrics.js';
import { destinationOf, type ExporterConfig, feedsOf, typeOf } from './config.js';
import { Delivery, runPeriodic } from './delivery.js';
import { DeliveryMetrics } from './delivery-metrics.js';
import { DeliveryReporter } from './delivery-reporter.js';
import type { FeedSender, SideQueue } from './exporter.js';
import { HttpClient } from './http-client.js';
import { AlertRetryQueue } from './retry-queue.js';

/** This fits in the 10 s that container runtimes commonly allow between SIGTERM and SIGKILL. */
const STOP_GRACE_MS = 8000;

interface ExportersOptions {
  readonly outbox: Outbox;
  readonly metrics: Metrics;
  readonly log: Logger;
  /** The masker of the rules now loaded. */
  masker(): Masker;
  /** Where people reach the page, with any path prefix. */
  readonly pageUrl: string;
  /** The paths of TLS files are relative to this folder. */
  readonly baseDir: string;
}

interface RunningExporters {
  /** Lets deliveries in flight finish and marks them done, so the outbox and the metrics must still be open. */
  stop(graceMs?: number): Promise<void>;
}

const NO_BACKLOG: Backlog = { items: 0, bytes: 0, oldestMs: null };

/**
 * Opens one exporter's queues at once, and delivers from them until `stopping`. Each feed has its own loop, so a
 * backlog of forwarded spans delays no finding.
 */
function runExporter(
  config: ExporterConfig,
  http: HttpClient,
  { outbox, metrics, log, masker, pageUrl }: ExportersOptions,
  health: DeliveryMetrics,
  stopping: AbortSignal,
): Promise<void> {
  const { ordered, parks, create } = typeOf(config);
  const reporter = new DeliveryReporter(config, health.countsOf(config.name), log, masker);
  const state = outbox.stateOf(config.name);

  function open<Feed extends keyof Feeds>(feed: Feed): Queue<Feeds[Feed]> | undefined {
    if (!feedsOf(config).includes(feed)) return undefined;
    const queue = outbox.queue(config.name, feed, config.max_queue, (items) =>
      reporter.dropped('queue_full', items, `the ${feed} queue outgrew max_queue or the store's limits`),
    );
    health.watch(config.name, feed, () => queue.backlog());
    return queue;
  }

  const [received, alerts, evaluations] = [open('received'), open('alerts'), open('evaluations')];
  let parked: SideQueue<Alert> | undefined;
  if (parks) health.watch(config.name, 'parked', () => parked?.backlog() ?? NO_BACKLOG);
  const onGiveUp = (): void => reporter.dropped('given_up', 1, 'the destination failed on one alert for a day');

  /** Each term as leader builds its own caches of the state, since another node may have written to it meanwhile. */
  async function run(stop: AbortSignal): Promise<void> {
    const { senders, sideQueue, periodic } = create(config, { http, state, metrics, stop, masker, pageUrl });
    const deliver = async <T>(queue?: Queue<T>, sender?: FeedSender<T>, side?: SideQueue<T>): Promise<void> =>
      queue && sender && new Delivery(queue, sender, reporter, stop, side).run();
    parked = sideQueue ?? (parks ? new AlertRetryQueue(state, onGiveUp) : undefined);
    await Promise.all([
      deliver(received, senders.received),
      deliver(evaluations, senders.evaluations),
      deliver(alerts, senders.alerts, parked),
      deliver(parked, senders.alerts),
      periodic && runPeriodic(periodic, reporter, stop),
    ]);
    // The next leader reports them from now on.
    if (!stopping.aborted) parked = undefined;
  }

  return ordered ? outbox.whileLeader(run, stopping) : run(stopping);
}

/** Throws `UserError`, with nothing started, if an exporter's TLS files cannot be used. */
export function startExporters(configs: readonly ExporterConfig[], options: ExportersOptions): RunningExporters {
  const { baseDir } = options;
  const clients = configs.map((config) => ({ config, http: new HttpClient(destinationOf(config), config, baseDir) }));
  const health = new DeliveryMetrics(options.metrics.meter);
  const stopping = new AbortController();
  setMaxListeners(0, stopping.signal);
  const running = clients.map(({ config, http }) => runExporter(config, http, options, health, stopping.signal));
  const closeClients = (): void => {
    for (const { http } of clients) http.close();
  };
  return {
    async stop(graceMs = STOP_GRACE_MS) {
      stopping.abort();
      const deadline = setTimeout(closeClients, graceMs);
      await Promise.all(running);
      clearTimeout(deadline);
      closeClients();
    },
  };
}
