import { BUILT_IN_MASKER, REVEAL } from '../../../../processors/detectors/masker.js';
import { DEFAULT_ASSEMBLY } from '../../../../processors/model/settings.js';
import { withCost } from '../../../../processors/rules/spending/spending.js';
import { Totals } from '../../../../processors/statistics/totals.js';
import { trajectoryView } from '../../../../processors/views/trajectory-view.js';
import { listedPrice } from '../../../loading/rules/price-list.js';
import { jsonReport } from '../../../read/reports/json.js';
import { fullReport } from '../../../read/reports/pretty.js';
import { styleFor } from '../../../read/reports/terminal.js';
import { Console } from '../../console.js';

export interface ShowOptions {
  readonly format: 'pretty' | 'json';
  readonly config?: string;
  readonly reveal?: boolean;
}

export async function show(files: readonly string[], { format, config, reveal }: ShowOptions): Promise<void> {
  // A config's rules grade nothing here, but what their own patterns find must still be masked.
  const setup =
    config === undefined ? undefined : await (await import('../../../loading/setup.js')).loadSetup({ config });
  const masker = reveal ? REVEAL : (setup?.grader.masker ?? BUILT_IN_MASKER);
  const io = new Console(masker);
  const report = format === 'json' ? jsonReport() : fullReport(styleFor(process.stdout));
  const totals = new Totals();
  for await (const trajectory of io.read(files, setup?.assembly ?? DEFAULT_ASSEMBLY)) {
    const view = trajectoryView(setup?.grader.annotate(trajectory) ?? withCost(trajectory, listedPrice), [], masker);
    totals.add(view);
    if (!(await io.printBuffered(report.add(view)))) return;
  }
  await io.finish(report, totals.summary());
}
