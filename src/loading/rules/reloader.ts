import { unwatchFile, watchFile } from 'node:fs';
import type { Logger } from 'pino';
import type { Grader } from '../../../processors/grading/grader.js';
import type { PipelineMetrics } from '../../export/metrics/pipeline-metrics.js';
import { messageOf } from '../../util/errors.js';
import { Mutex } from '../../util/mutex.js';
import { type GraderSources, loadGrader } from './load.js';
import { pathsToWatch } from './sources.js';

// Polling by path sees what a watch on the file misses: an editor's rename, or a Kubernetes volume's new link.
const POLL_MS = 500;
/** Long enough for a save to finish, so that half a file is not taken for the new rules. */
const DEBOUNCE_MS = 600;

/** Holds the rules in force, and reloads them when their files change. A reload takes all the files or none. */
export class RuleReloader {
  readonly #mutex = new Mutex();
  readonly #watched = new Set<string>();
  #isClosed = false;
  #timer: NodeJS.Timeout | undefined;

  private constructor(
    public grader: Grader,
    private readonly sources: GraderSources,
    private readonly metrics: PipelineMetrics,
    private readonly log: Logger,
  ) {
    metrics.declare(grader.rules);
    this.#watchSources();
  }

  static async open(sources: GraderSources, metrics: PipelineMetrics, log: Logger): Promise<RuleReloader> {
    return new RuleReloader(await loadGrader(sources), sources, metrics, log);
  }

  reload(): Promise<void> {
    return this.#mutex.run(async () => {
      try {
        this.#watchSources();
        this.grader = await loadGrader(this.sources);
        this.metrics.declare(this.grader.rules);
        this.metrics.reloadFailed = false;
        this.log.info({ rules: this.grader.rules.length }, 'reloaded the rules');
      } catch (error) {
        this.metrics.reloadFailed = true;
        this.log.error(`kept the old rules: ${messageOf(error)}`);
      }
    });
  }

  close(): void {
    clearTimeout(this.#timer);
    this.#isClosed = true;
    this.#watchSources();
  }

  /** A new file changes its folder. The reload that follows lists the folder again, and so watches that file too. */
  #watchSources(): void {
    const { ruleFiles, caseFiles = [] } = this.sources;
    const wanted = new Set(this.#isClosed ? [] : [...pathsToWatch(ruleFiles), ...caseFiles]);
    for (const path of this.#watched) {
      if (wanted.delete(path)) continue;
      this.#watched.delete(path);
      unwatchFile(path, this.#onChange);
    }
    for (const path of wanted) {
      this.#watched.add(path);
      watchFile(path, { interval: POLL_MS, persistent: false }, this.#onChange);
    }
  }

  readonly #onChange = (): void => {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => void this.reload(), DEBOUNCE_MS);
  };
}
