/** Groups the other calls by join key, so that a selected call is compared only with those that it may join. */

import type { Step } from '../../model/trajectory.js';
import { getOrCreate, groupBy, mapDefined } from '../../util/lists.js';
import type { Evidence } from '../define.js';
import type { Unknown } from '../observations.js';
import type { Selected } from '../selector.js';
import { type JoinKey, type Key, keyOf } from './join-key.js';
import { endOf } from './moments.js';
import { Timeline, type TimelineEntry } from './timeline.js';

export interface JoinEntry extends Selected, TimelineEntry {
  readonly occurrence: Step;
}

export const entryOf = ({ step, matched }: Selected, evidence: Evidence): JoinEntry => ({
  step,
  matched,
  occurrence: step,
  end: endOf(step, evidence),
  consumed: false,
});

export interface JoinGroup {
  readonly timeline: Timeline<JoinEntry>;
  /** Every member is selected for certain, and its whole key was read. */
  readonly isCertain: boolean;
}

/** Keys have the same shape when they are unreadable in the same places. */
const shapeOf = (key: Key): string => key.map((value) => (value === null ? '?' : '=')).join('');

/** Gives the values of `key` in the places where `other` can be read too. */
const comparable = (key: Key, other: Key): string => key.map((value, i) => other[i] && value).join('\n');

/** The members of a partition have keys of one shape, and are all certain or all uncertain. */
class Partition {
  readonly members: { readonly key: Key; readonly entry: JoinEntry }[] = [];
  /** There is an index for each shape of key that has been looked up. */
  readonly #indexes = new Map<string, Map<string, JoinGroup>>();

  constructor(
    private readonly shape: Key,
    readonly isCertain: boolean,
  ) {}

  groupFor(wanted: Key): JoinGroup | undefined {
    const index = getOrCreate(this.#indexes, shapeOf(wanted), () => {
      const groups = new Map<string, JoinGroup>();
      for (const [values, members] of groupBy(this.members, ({ key }) => comparable(key, wanted))) {
        groups.set(values, { timeline: new Timeline(members.map(({ entry }) => entry)), isCertain: this.isCertain });
      }
      return groups;
    });
    return index.get(comparable(wanted, this.shape));
  }
}

export class JoinIndex {
  readonly #partitions: readonly Partition[];

  /** An entry's `matched` is also unknown if its key is unreadable. */
  constructor(
    private readonly join: JoinKey,
    others: readonly Selected[],
    evidence: Evidence,
  ) {
    const partitions = new Map<string, Partition>();
    for (const { step, matched } of others) {
      const read = keyOf(join, step, 'other');
      if (!read) continue;
      const entry = entryOf({ step, matched: matched === true ? read.readable : matched }, evidence);
      const isCertain = entry.matched === true;
      const label = isCertain ? '' : `~${shapeOf(read.key)}`;
      getOrCreate(partitions, label, () => new Partition(read.key, isCertain)).members.push({ key: read.key, entry });
    }
    this.#partitions = [...partitions.keys()].sort().map((label) => partitions.get(label) as Partition);
  }

  /** Returns the groups whose members may join `step`, the more certain first, and whether its own key was read. */
  lookUp(step: Step): { groups: JoinGroup[]; readable: true | Unknown } {
    const read = keyOf(this.join, step, 'own');
    if (!read) return { groups: [], readable: true };
    return { groups: mapDefined(this.#partitions, (each) => each.groupFor(read.key)), readable: read.readable };
  }
}
