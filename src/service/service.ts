/** Puts the service together: receivers, then a backend, then exporters, with the API and the metrics beside them. */

import type { Logger } from 'pino';
import { openBackend } from '../backends/open.js';
import type { Intake } from '../contracts/backend.js';
import { startExporters } from '../export/exporters/start.js';
import { createMetrics, PROMETHEUS_CONTENT_TYPE } from '../export/metrics/metrics.js';
import { PipelineMetrics } from '../export/metrics/pipeline-metrics.js';
import { startGrpcServer } from '../ingest/receivers/grpc.js';
import { createHttpServer, listen } from '../ingest/receivers/http.js';
import { Refusal, type RefusalReason } from '../ingest/receivers/refusal.js';
import { tokenCheck } from '../ingest/receivers/tokens.js';
import type { Config } from '../loading/config/config.js';
import { RuleReloader } from '../loading/rules/reloader.js';
import { registerGuard } from '../read/api/guard.js';
import { registerApi } from '../read/api/routes.js';
import { systemClock } from '../util/clock.js';
import { maskingErrors } from '../util/log.js';

interface Service {
  readonly url: string;
  /** Null when gRPC is turned off. */
  readonly grpcPort: number | null;
  /** Resolves, with the cause, if the service can no longer grade. What it acknowledged is safe for the next start. */
  readonly failure: Promise<unknown>;
  reload(): Promise<void>;
  /** Finishes the requests and deliveries in flight. */
  stop(): Promise<void>;
}

/** Closes the parts in the reverse order of their opening, once. */
class Closers {
  readonly #stack: (() => unknown)[] = [];
  #closed: Promise<void> | undefined;

  add(close: () => unknown): void {
    this.#stack.push(close);
  }

  closeAll(log: Logger): Promise<void> {
    this.#closed ??= (async () => {
      for (const close of this.#stack.reverse()) {
        try {
          await close();
        } catch (error) {
          log.error({ err: error }, 'a part did not stop cleanly');
        }
      }
    })();
    return this.#closed;
  }
}

/** Throws `UserError`, with nothing left running. If `stop` is aborted meanwhile, the service can only be stopped. */
export async function startService(
  config: Config,
  log: Logger,
  stop: AbortSignal = new AbortController().signal,
): Promise<Service> {
  const closers = new Closers();
  try {
    return await assembleService(config, log, closers, stop);
  } catch (error) {
    await closers.closeAll(log);
    throw error;
  }
}

async function assembleService(
  config: Config,
  plainLog: Logger,
  closers: Closers,
  stop: AbortSignal,
): Promise<Service> {
  const { receivers, auth, baseDir } = config;
  const metrics = createMetrics();
  closers.add(() => metrics.close());
  const counters = new PipelineMetrics(metrics.meter);
  const sources = { ruleFiles: config.rules, caseFiles: config.cases, statePath: config.storage.path };
  const rules = await RuleReloader.open(sources, counters, plainLog);
  closers.add(() => rules.close());
  const log = maskingErrors(plainLog, () => rules.grader.masker);

  let onFailure = (_error: unknown): void => {};
  const failure = new Promise((resolve) => {
    onFailure = resolve;
  });
  const backend = await openBackend(config, {
    settings: config.assembly,
    clock: systemClock,
    log,
    counters,
    grader: () => rules.grader,
    onExpired: (trajectories, reason) => counters.expired(trajectories, reason),
    onCut: (traces, reason) => counters.cut(traces, reason),
    onLost: (requests, reason) => counters.lost(requests, reason),
    onDamaged: (requests) => counters.damaged(requests),
    onFailure,
  });
  closers.add(() => backend.close());
  counters.observe(() => backend.health());
  rules.onReload = () => backend.noteReload();

  let started = false;
  const intake: Intake = {
    pace: backend.pace,
    async accept(signal, encoding, bytes) {
      const batch = await backend.accept(signal, encoding, bytes);
      counters.accepted(batch);
      return batch;
    },
  };
  const onRefused = (reason: RefusalReason): void => {
    counters.refused(reason);
    if (new Refusal(reason, '').retryable) backend.noteRefusal();
  };
  const receiving = { receivers, auth, baseDir, intake, log, onRefused, isReady: () => started && backend.isReady() };
  const app = createHttpServer({ ...receiving, publicUrl: config.page.url, isBroken: () => backend.isBroken() });
  app.get('/metrics', async (_request, reply) =>
    reply.type(PROMETHEUS_CONTENT_TYPE).send(await metrics.prometheusText()),
  );
  const checkToken = tokenCheck(auth);
  registerApi(app, {
    archive: backend.archive,
    grader: () => rules.grader,
    traceUrl: config.page.trace_url ?? null,
    publicUrl: config.page.url,
    hasIngestToken: auth !== 'none' && auth.ingest_token !== undefined,
    hasReviewToken: auth !== 'none' && auth.review_token !== undefined,
    grants: (access, authorization) => checkToken(access, authorization) === undefined,
    pageUrl: () => config.page.url ?? url,
  });
  const guard = counters.guard.measuring(backend.guard);
  registerGuard(app, { guard, receivers, grader: () => rules.grader });

  // The ports come first: alerts link to them, and a health check needs an answer during a long recovery.
  let exporters: ReturnType<typeof startExporters> | undefined;
  closers.add(() => exporters?.stop());
  closers.add(() => backend.stop());
  closers.add(() => app.close());
  const url = await listen(app, receivers.http);
  const grpc = receivers.grpc ? await startGrpcServer(receiving) : undefined;
  closers.add(() => grpc?.close());

  exporters = startExporters(config.exporters, {
    outbox: backend.outbox,
    metrics,
    log,
    baseDir,
    masker: () => rules.grader.masker,
    pageUrl: config.page.url ?? url,
  });
  await backend.start(stop);
  started = !stop.aborted;
  const facts = { url, grpc_port: grpc?.port, rules: rules.grader.rules.length, store: config.storage.path };
  if (started) log.info(facts, 'ready');
  return {
    url,
    grpcPort: grpc?.port ?? null,
    failure,
    reload: () => rules.reload(),
    stop: () => closers.closeAll(log),
  };
}
