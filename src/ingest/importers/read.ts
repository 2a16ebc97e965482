import { describeBlindSpot } from '../../../processors/grading/blind-spots.js';
import type { AssemblySettings } from '../../../processors/model/settings.js';
import type { Trajectory } from '../../../processors/model/trajectory.js';
import { assembleTranscript } from '../../../processors/trajectory/transcript.js';
import { plural } from '../../../processors/util/text.js';
import { UserError } from '../../util/errors.js';
import { Doubts } from './doubts.js';
import { readFile } from './file.js';
import { LogGrouper } from './log-grouper.js';
import { type Diagnostics, FileProblems, SkippedFiles } from './problems.js';
import { findSources, type InputFile, rereadable } from './sources.js';
import { type MemoryLimits, type SomeTraces, type TraceCounts, TraceGrouper } from './trace-grouper.js';

export interface Progress {
  readonly stage: 'reading' | 'grouping' | 'assembling';
  /** From 0 to 1, or null while reading a pipe. */
  readonly share: number | null;
  readonly bytesRead: number;
}

interface ReadOptions extends Diagnostics {
  onProgress?(progress: Progress): void;
  readonly limits?: MemoryLimits;
  /** Is given every run before the first is yielded. The input is then read twice. */
  readonly preview?: ((trajectory: Trajectory) => void) | undefined;
}

const KNOWN_FORMATS =
  'OTLP (JSON, JSON Lines or protobuf), exports of Jaeger, Tempo, Langfuse, MLflow and Phoenix, spans as an SDK prints them, logs of Claude Code, Codex, Gemini CLI and mini-swe-agent, ATIF, OpenAI messages, or tau-bench results';

/**
 * Yields the runs in files, folders or standard input: imported conversations and then agents' logs in file order, then
 * traced runs by start time. Memory does not grow with the files. Throws `UserError` if a path is missing, or nothing can be read.
 */
export async function* readTrajectories(
  paths: readonly string[],
  settings: AssemblySettings,
  options: ReadOptions,
): AsyncGenerator<Trajectory> {
  yield* readSources(await findSources(paths), settings, options);
}

export async function* readSources(
  sources: readonly InputFile[],
  settings: AssemblySettings,
  options: ReadOptions,
): AsyncGenerator<Trajectory> {
  const { preview, onProgress, limits } = options;
  if (!preview) return yield* readOnce(sources, settings, options);
  const files = sources.map(rereadable);
  try {
    for await (const run of readOnce(files, settings, { onProblem() {}, onProgress, limits })) preview(run);
  } catch (error) {
    // The second reading meets the same fault in the input, and first says what is wrong with each file.
    if (!(error instanceof NothingRead)) throw error;
  }
  yield* readOnce(files, settings, options);
}

class NothingRead extends UserError {}

async function* readOnce(
  sources: readonly InputFile[],
  settings: AssemblySettings,
  options: ReadOptions,
): AsyncGenerator<Trajectory> {
  const totalBytes = sources.reduce((sum, source) => sum + (source.sizeBytes ?? Number.NaN), 0);
  let bytesRead = 0;
  async function* counted(source: InputFile): AsyncGenerator<Buffer> {
    for await (const chunk of source.open()) {
      bytesRead += chunk.length;
      options.onProgress?.({ stage: 'reading', share: totalBytes ? bytesRead / totalBytes : null, bytesRead });
      yield chunk;
    }
  }

  const grouper = new TraceGrouper(settings, options.limits);
  let imported = 0;
  const doubts = new Doubts();
  const logs = new LogGrouper(settings, doubts, options.limits);
  const skipped = new SkippedFiles(options);
  for (const source of sources) {
    const chunks = counted(source);
    const problems = new FileProblems(source);
    for await (const entry of readFile(chunks)) {
      problems.see(entry);
      doubts.see(entry, source.name);
      if (entry.type === 'batch') grouper.add(entry.batch);
      if (entry.type === 'log') logs.add(entry.log, source.name);
      if (entry.type === 'outline') grouper.expect(entry.traceId, entry.spans);
      if (entry.type === 'transcript') {
        imported++;
        const id = entry.transcript.id ?? `run-${imported}`;
        yield assembleTranscript({ ...entry.transcript, id }, settings);
      }
    }
    await chunks.return(undefined);
    problems.report(options, skipped);
  }
  skipped.reportRest();
  const isEmpty = imported === 0 && grouper.isEmpty && logs.isEmpty;
  for (const [trajectory, share] of logs.trajectories(() => `run-${++imported}`)) {
    options.onProgress?.({ stage: 'assembling', share, bytesRead });
    yield trajectory;
  }
  for (const message of doubts.messages()) options.onWarning?.(message);
  if (isEmpty) throw new NothingRead(`nothing could be read. The known formats are ${KNOWN_FORMATS}`);
  for (const share of grouper.group()) options.onProgress?.({ stage: 'grouping', share, bytesRead });
  reportUngraded(grouper.counts, options);
  for (const [trajectory, share] of grouper.trajectories()) {
    options.onProgress?.({ stage: 'assembling', share, bytesRead });
    yield trajectory;
  }
}

function reportUngraded({ ungradable, unreadModel, incomplete, onlyOutlined }: TraceCounts, to: Diagnostics): void {
  const traces = (count: number): string => plural(count, 'trace');
  const lacking = ({ count, first }: SomeTraces, what: string): string =>
    `Langfuse trace ${first}${count > 1 ? ` and ${count - 1} more` : ''}: ${what}. Export the observations too`;
  if (incomplete.count > 0) to.onProblem(lacking(incomplete, 'it lists observations that no file has'));
  if (onlyOutlined.count > 0) to.onWarning?.(lacking(onlyOutlined, 'no file has an observation of it'));
  if (ungradable > 0) to.onNote?.(`passed over ${traces(ungradable)} with no tool, model, agent or approval span`);
  if (unreadModel > 0) to.onWarning?.(describeBlindSpot('no_run', unreadModel));
}
