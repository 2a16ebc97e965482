import { createMasker, type Masker } from '../../../../processors/detectors/masker.js';
import type { Grader } from '../../../../processors/grading/grader.js';
import type { SetDifference } from '../../../../processors/statistics/shadow-difference.js';
import { suggestion } from '../../../../processors/util/nearest.js';
import type { Archive } from '../../../contracts/archive.js';
import { type Config, loadConfig } from '../../../loading/config/config.js';
import { loadGrader } from '../../../loading/rules/load.js';
import { batchFor, warningsOf } from '../../../pipeline/offline.js';
import { findingFixtureOf } from '../../../read/queries/finding-fixture.js';
import { type Fixture, fixtureOf } from '../../../read/queries/fixture.js';
import { type ReplayedSet, replayRuns } from '../../../read/queries/replay.js';
import { safeJson } from '../../../read/reports/json.js';
import { prettyDifference } from '../../../read/reports/pretty-difference.js';
import { prettyReviews } from '../../../read/reports/pretty-reviews.js';
import { prettyStops } from '../../../read/reports/pretty-stops.js';
import { styleFor } from '../../../read/reports/terminal.js';
import { someOf } from '../../../read/reports/words.js';
import { UserError } from '../../../util/errors.js';
import { Console } from '../../console.js';
import { EXIT } from '../../exit.js';
import type { StoredOptions } from '../../options.js';
import { countRuns, previewStored, scanWithProgress, storedFilter, withArchive } from '../../stored-runs.js';

export interface ReplayOptions extends StoredOptions {
  readonly rules: readonly string[];
  readonly cases: readonly string[];
  readonly consult?: boolean;
  readonly save?: string;
  readonly format: 'pretty' | 'json';
}

interface Session {
  readonly options: ReplayOptions;
  readonly archive: Archive;
  readonly config: Config;
  readonly grader: Grader;
  readonly masker: Masker;
  readonly io: Console;
}

/** Masks what the service's own rules mask, as well as what the candidate rules look for. */
async function maskerOf(config: Config, candidate: Grader): Promise<Masker> {
  const { masker } = await loadGrader({ ruleFiles: config.rules });
  return createMasker([...masker.detectors, ...candidate.masker.detectors]);
}

const masked = (set: ReplayedSet, masker: Masker): ReplayedSet => ({
  ...set,
  reviews: {
    ...set.reviews,
    lost: set.reviews.lost.map((each) => ({
      ...each,
      trajectory_id: masker.text(each.trajectory_id),
      message: masker.text(each.message),
    })),
  },
  rules: set.rules.map((rule) => ({
    ...rule,
    examples: rule.examples.map((each) => ({ ...each, id: masker.text(each.id), message: masker.text(each.message) })),
  })),
});

function warnAbout(sets: readonly SetDifference[], activeSets: ReadonlySet<string>, { options, io }: Session): void {
  for (const { shadows, compared, rules } of sets) {
    if (shadows !== null && activeSets.size > 0 && !activeSets.has(shadows)) {
      io.warn(`no active rule set named "${shadows}" graded these runs${suggestion(shadows, [...activeSets])}`);
    }
    const notRun = rules.filter(
      ({ presence, candidate }) => presence !== 'removed' && !Object.values(candidate).some(Boolean),
    );
    if (compared > 0 && notRun.length > 0 && !options.consult) {
      io.warn(`not run without --consult: ${someOf(notRun.map(({ rule }) => rule))}`);
    }
    for (const { rule } of rules.filter(({ candidate }) => candidate.error > 0)) {
      io.warn(`the rule ${rule} broke on some runs`);
      process.exitCode = EXIT.broken;
    }
  }
}

async function printDifference(session: Session): Promise<void> {
  const { options, archive, config, grader, masker, io } = session;
  const filter = storedFilter(options);
  const { total, activeSets } = await countRuns(archive, filter);
  const audit = grader.audit();
  const batch = batchFor(grader);
  // The service's own sums take in all of its traffic, and not only the runs that are replayed.
  if (batch.preview) await previewStored(archive, {}, () => batch.preview);
  const differences = await replayRuns(archive, scanWithProgress(archive, filter, total), {
    ...config.assembly,
    grader: batch.grader,
    activeSets,
    consult: options.consult ?? false,
    onGraded: (trajectory) => audit.add(trajectory),
  });
  const rulesets = differences.map((set) => masked(set, masker));
  if (rulesets.some(({ compared }) => compared > 0)) for (const warning of warningsOf(audit)) io.warn(warning);
  else io.warn('there was no finished run to replay');
  warnAbout(rulesets, activeSets, session);

  const style = styleFor(process.stdout);
  const pretty = (): string =>
    rulesets
      .map((set) => prettyDifference(set, style) + prettyReviews(set.reviews, style) + prettyStops(set.guard, style))
      .join('\n');
  await io.print(options.format === 'json' ? `${safeJson({ rulesets }, 2)}\n` : pretty());
}

async function fixtureNamed(id: string, { options, archive, grader, masker }: Session): Promise<Fixture> {
  const rules = { grader, files: options.rules };
  const run = await archive.get(id);
  if (run) return fixtureOf(run.trajectory, rules, masker);
  const [finding] = (await archive.findings.page({ ids: [id] }, 1)).findings;
  if (finding) return findingFixtureOf(finding, archive, rules, masker);
  throw new UserError(
    `no stored trajectory has the conversation id or trace id "${masker.text(id)}", and no finding has that id`,
  );
}

async function printFixture(session: Session, id: string): Promise<void> {
  const { text, changes } = await fixtureNamed(id, session);
  for (const change of changes) session.io.warn(change);
  await session.io.print(text);
}

export async function replay(options: ReplayOptions): Promise<void> {
  if (options.rules.length + options.cases.length === 0)
    throw new UserError('name the rules to try, with --rules FILE');
  const config = loadConfig(options.config);
  const caseFiles = options.cases.length > 0 ? options.cases : config.cases;
  const grader = await loadGrader({ ruleFiles: options.rules, caseFiles });
  const masker = await maskerOf(config, grader);
  await withArchive(config, grader, (archive) => {
    const session = { options, archive, config, grader, masker, io: new Console(masker) };
    return options.save === undefined ? printDifference(session) : printFixture(session, options.save);
  });
}
