import { statSync } from 'node:fs';
import type { Logger } from 'pino';
import type { Grader } from '../../../processors/grading/grader.js';
import type { PipelineMetrics } from '../../export/metrics/pipeline-metrics.js';
import { messageOf } from '../../util/errors.js';
import { Mutex } from '../../util/mutex.js';
import { type GraderSources, loadGrader } from './load.js';
import { ruleFilesOf } from './sources.js';

// Polling by path sees what a watch on the file misses: an editor's rename, or a Kubernetes volume's new link.
const POLL_MS = 500;
/** Long enough for a save to finish, so that half a file is not taken for the new rules. */
const DEBOUNCE_MS = 600;

/** Gives a text that changes whenever one of the files does, or a folder gains or loses one. */
function stampOf({ ruleFiles, caseFiles = [] }: GraderSources): string {
  try {
    const stamps = [...ruleFilesOf(ruleFiles), ...caseFiles].map((file) => {
      const { ino, size, mtimeMs, ctimeMs } = statSync(file);
      return [file, ino, size, mtimeMs, ctimeMs];
    });
    return JSON.stringify(stamps);
  } catch (error) {
    return messageOf(error);
  }
}

/** Holds the rules in force, and reloads them when their files change. A reload takes all the files or none. */
export class RuleReloader {
  /** Called once new rules are in force. */
  onReload = (): void => {};
  readonly #mutex = new Mutex();
  readonly #poller = setInterval(() => this.#poll(), POLL_MS).unref();
  #timer: NodeJS.Timeout | undefined;

  private constructor(
    private stamp: string,
    public grader: Grader,
    private readonly sources: GraderSources,
    private readonly metrics: PipelineMetrics,
    private readonly log: Logger,
  ) {
    metrics.declare(grader.rules);
  }

  static async open(sources: GraderSources, metrics: PipelineMetrics, log: Logger): Promise<RuleReloader> {
    // The stamp is taken first, so that a change during the load is not missed.
    return new RuleReloader(stampOf(sources), await loadGrader(sources), sources, metrics, log);
  }

  reload(): Promise<void> {
    return this.#mutex.run(async () => {
      try {
        this.grader = await loadGrader(this.sources);
        this.metrics.declare(this.grader.rules);
        this.metrics.reloadFailed = false;
        this.log.info({ rules: this.grader.rules.length }, 'reloaded the rules');
        this.onReload();
      } catch (error) {
        this.metrics.reloadFailed = true;
        this.log.error(`kept the old rules: ${messageOf(error)}`);
      }
    });
  }

  close(): void {
    clearTimeout(this.#timer);
    clearInterval(this.#poller);
  }

  #poll(): void {
    const stamp = stampOf(this.sources);
    if (stamp === this.stamp) return;
    this.stamp = stamp;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => void this.reload(), DEBOUNCE_MS);
  }
}
