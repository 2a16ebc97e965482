/** The API, `compare` and `replay` share these scans of stored traffic, which hold one page at a time. */

import { setImmediate as nextTurn } from 'node:timers/promises';
import { member } from '../../../processors/json/value.js';
import { Sample, type Samples } from '../../../processors/statistics/sample.js';
import { plural } from '../../../processors/util/text.js';
import { valueText } from '../../../processors/views/trace-values.js';
import type { SummaryView } from '../../../processors/views/types.js';
import type { Archive, Cursor, Filter, ListEntry } from '../../contracts/archive.js';
import { UserError } from '../../util/errors.js';

const PAGE_SIZE = 200;
/** A comparison keeps a few kilobytes for each case. */
const MAX_CASES = 50_000;
const MAX_VALUES_NAMED = 10;

interface Stretch {
  readonly after?: Cursor | undefined;
  readonly limit?: number;
}

/** Entries come newest first. Once `signal` is aborted, it throws the signal's reason. */
export async function* entries(
  archive: Archive,
  filter: Filter,
  signal?: AbortSignal,
  { after, limit = Number.POSITIVE_INFINITY }: Stretch = {},
): AsyncGenerator<ListEntry> {
  let [cursor, left] = [after, limit];
  do {
    signal?.throwIfAborted();
    const page = await archive.list(filter, Math.min(left, PAGE_SIZE), cursor);
    yield* page;
    left -= page.length;
    const last = page.at(-1);
    cursor = page.length === PAGE_SIZE || last?.isCutAfter ? last?.cursor : undefined;
    // Yield to the event loop even if the archive never waits, so that ingest goes on and a disconnect is noticed.
    await nextTurn();
  } while (cursor && left > 0);
}

export async function* scan(archive: Archive, filter: Filter, signal?: AbortSignal): AsyncGenerator<SummaryView> {
  for await (const { summary } of entries(archive, filter, signal)) yield summary;
}

/** Divides traffic by the value of `by`: `version`, `agent`, `service`, or a kept attribute. */
export interface Split {
  readonly by: string;
  readonly baseline: string;
  readonly candidate: string;
}

const isField = (by: string): by is 'version' | 'agent' | 'service' => ['version', 'agent', 'service'].includes(by);

function splitValue(run: SummaryView, by: string): string | null {
  return valueText(isField(by) ? run[by] : (member(run.attributes, by) ?? null));
}

/**
 * A conversation whose traces fall on both sides belongs to neither. Nor does one that a release moved between a side
 * and a third version, since its failures may be that version's.
 */
function isMixed({ mixed = {} }: SummaryView, { by, baseline, candidate }: Split): boolean {
  const values = Object.hasOwn(mixed, by) ? mixed[by] : undefined;
  const sides = [baseline, candidate].filter((side) => values?.includes(side)).length;
  return sides >= (by === 'version' ? 1 : 2);
}

/** Gives the side of a comparison that a run is on, if it is on one. */
export function sideOf(run: SummaryView, split: Split): 'baseline' | 'candidate' | undefined {
  const value = isMixed(run, split) ? null : splitValue(run, split.by);
  return (['baseline', 'candidate'] as const).find((side) => split[side] === value);
}

function nothingFound(by: string, value: string | null, seen: ReadonlySet<string>, mixed: number): UserError {
  const others = [...seen].map((each) => JSON.stringify(each)).join(', ');
  const attributeHint = isField(by) ? '' : '; is it named in assembly.keep_attributes?';
  const hint =
    mixed > 0
      ? ` throughout; ${plural(mixed, 'conversation')} had more than one`
      : others
        ? `; those there have ${others}`
        : attributeHint;
  return new UserError(`no stored run in that range has ${by} ${JSON.stringify(value)}${hint}`);
}

export type Runs = AsyncIterable<SummaryView>;

/**
 * `regrade` sees only the runs of the two sides. Throws a `UserError` when a side has none, since a mistyped value
 * must not pass a release gate.
 */
export async function splitRuns(runs: Runs, split: Split, regrade = (chosen: Runs): Runs => chosen): Promise<Samples> {
  if (split.baseline === split.candidate) throw new UserError(`baseline and candidate name the same ${split.by}`);
  const [baseline, candidate] = [new Sample(), new Sample()];
  const sides = new Map<string | null, Sample>([
    [split.baseline, baseline],
    [split.candidate, candidate],
  ]);
  const seen = new Set<string>();
  let mixed = 0;
  async function* chosen(): Runs {
    for await (const run of runs) {
      const value = splitValue(run, split.by);
      if (value !== null && seen.size < MAX_VALUES_NAMED) seen.add(value);
      if (sides.has(value) || isMixed(run, split)) yield run;
    }
  }
  for await (const run of regrade(chosen())) {
    if (isMixed(run, split)) mixed++;
    else sides.get(splitValue(run, split.by))?.add(run);
    if (Math.max(baseline.cases.size, candidate.cases.size) > MAX_CASES) {
      throw new UserError(`more than ${MAX_CASES} cases on one side; compare a shorter range`);
    }
  }
  for (const [value, sample] of sides) if (sample.runs === 0) throw nothingFound(split.by, value, seen, mixed);
  return { baseline, candidate, mixed };
}
