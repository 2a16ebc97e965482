import type { Masker } from '../../processors/detectors/masker.js';
import type { AssemblySettings } from '../../processors/model/settings.js';
import type { Trajectory } from '../../processors/model/trajectory.js';
import type { Summary } from '../../processors/statistics/totals.js';
import { readTrajectories } from '../ingest/importers/read.js';
import type { Preview } from '../pipeline/offline.js';
import type { Report } from '../read/reports/report.js';
import { safeLine, styleFor } from '../read/reports/terminal.js';
import { EXIT } from './exit.js';
import { ProgressBar } from './progress.js';

const MAX_DIAGNOSTIC_LENGTH = 1000;
const BLOCK_LENGTH = 2 ** 15;

/** The streams of a command that reads recorded files: results on stdout, diagnostics and progress on stderr. */
export class Console {
  /** The masked messages about input that could not be read. Any of them makes the exit code 2. */
  readonly problems: string[] = [];
  readonly #bar = new ProgressBar(process.stderr);
  readonly #colors = styleFor(process.stderr).colors;
  #buffer = '';

  constructor(private readonly masker: Masker) {}

  async *read(paths: readonly string[], settings: AssemblySettings, preview?: Preview): AsyncGenerator<Trajectory> {
    try {
      yield* readTrajectories(paths, settings, {
        preview,
        onProblem: (message) => {
          this.problems.push(this.#diagnostic(this.#colors.red('error'), message));
          process.exitCode = EXIT.broken;
        },
        onWarning: (message) => this.warn(message),
        onNote: (message) => this.#diagnostic(this.#colors.dim('note'), message),
        onProgress: (progress) => this.#bar.update(progress),
      });
    } finally {
      this.#bar.clear();
    }
  }

  warn(message: string): void {
    this.#diagnostic(this.#colors.yellow('warning'), message);
  }

  /** Waits for a slow reader, so that a long report does not fill memory. Returns false once the reader has gone. */
  async print(text: string): Promise<boolean> {
    const unwritten = this.#buffer + text;
    this.#buffer = '';
    if (unwritten === '') return true;
    if (process.stdout.isTTY) this.#bar.clear();
    return new Promise((resolve) => process.stdout.write(unwritten, (error) => resolve(!error)));
  }

  /** Like `print`, but buffers small pieces into blocks unless stdout is a terminal. */
  async printBuffered(text: string): Promise<boolean> {
    this.#buffer += text;
    return process.stdout.isTTY || this.#buffer.length > BLOCK_LENGTH ? this.print('') : true;
  }

  async finish(report: Report, summary: Summary): Promise<void> {
    const { problems } = this;
    for (const text of report.end({ ...summary, ...(problems.length > 0 && { problems }) })) await this.print(text);
  }

  #diagnostic(label: string, message: string): string {
    const line = safeLine(this.masker.text(message), MAX_DIAGNOSTIC_LENGTH);
    this.#bar.clear();
    process.stderr.write(`${label}: ${line}\n`);
    return line;
  }
}
