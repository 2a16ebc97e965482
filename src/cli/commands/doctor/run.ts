import { existsSync } from 'node:fs';
import type { Audit } from '../../../../processors/grading/grader.js';
import type { Json } from '../../../../processors/json/value.js';
import type { Content } from '../../../../processors/model/trajectory.js';
import { Totals } from '../../../../processors/statistics/totals.js';
import type { StepView, TrajectoryView } from '../../../../processors/views/types.js';
import { loadSetup, type SetupOptions } from '../../../loading/setup.js';
import { gradeBatch, unseenNamesOf } from '../../../pipeline/offline.js';
import { ServiceClient } from '../../../read/api/client.js';
import { safeJson } from '../../../read/reports/json.js';
import { styleFor } from '../../../read/reports/terminal.js';
import { UserError } from '../../../util/errors.js';
import { Console } from '../../console.js';
import { EXIT } from '../../exit.js';
import { type Diagnosis, diagnose, prettyDiagnosis } from './diagnosis.js';
import { TelemetryStats } from './telemetry-stats.js';

export interface DoctorOptions extends SetupOptions {
  readonly format: 'pretty' | 'json';
  readonly limit: number;
  readonly strict?: boolean;
}

const CONSULTING = ['verify', 'judge'];
const HOST_AND_PORT = /^[\w.-]+:\d+$/;

const isUrl = (source: string): boolean => /^https?:\/\//i.test(source);

async function examine(views: AsyncIterable<TrajectoryView>, totals: Totals, audit: Audit): Promise<Diagnosis> {
  const stats = new TelemetryStats();
  for await (const view of views) {
    stats.add(view);
    totals.add(view);
  }
  return diagnose(stats, totals.summary(), unseenNamesOf(audit));
}

const contentOf = (value: Json, state: StepView['args_state']): Content =>
  state === 'present' ? { state, value } : { state: 'not_captured' };

/** The API does not give a step's own attributes, so the run's stand in for them. */
async function* audited(views: AsyncIterable<TrajectoryView>, audit: Audit): AsyncGenerator<TrajectoryView> {
  for await (const view of views) {
    const steps = view.steps.map((step, at) => ({
      tool: step.tool,
      args: contentOf(step.args, step.args_state),
      result: contentOf(step.result, step.result_state),
      attributes: view.attributes,
      shortened: ['args', 'result', 'attributes'].filter(
        (field) => view.shortened?.[field === 'attributes' ? field : `steps[${at}].${field}`],
      ),
    }));
    audit.add({ steps });
    yield view;
  }
}

export async function doctor(sources: readonly string[], options: DoctorOptions): Promise<void> {
  const url = sources.find(isUrl);
  if (url && sources.length > 1) throw new UserError("give either one service's URL, or files");
  const address = sources.find((source) => HOST_AND_PORT.test(source) && !existsSync(source));
  if (address) throw new UserError(`${address}: no such file; for a running service, write http://${address}`);
  const { assembly, grader } = await loadSetup(options);
  const io = new Console(grader.masker);
  const audit = grader.audit();
  let diagnosis: Diagnosis;
  if (url) {
    const service = new ServiceClient(url);
    const totals = new Totals(await service.rules());
    diagnosis = await examine(audited(service.trajectories(options.limit), audit), totals, audit);
  } else {
    // A diagnosis must not call a judge or another system.
    const views = gradeBatch((preview) => io.read(sources, assembly, preview), { ...grader, consults: false }, audit);
    diagnosis = await examine(views, new Totals(grader.rules.filter(({ type }) => !CONSULTING.includes(type))), audit);
  }
  const style = styleFor(process.stdout);
  await io.print(options.format === 'json' ? `${safeJson(diagnosis, 2)}\n` : prettyDiagnosis(diagnosis, style));
  if (options.strict && !diagnosis.ok) process.exitCode ??= EXIT.failed;
}
