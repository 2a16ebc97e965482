/** The plainest reading of a value: where in it does each key stand? */

import { formatPath, type Path } from '../../json/path.js';
import { hasMarker, isScrubbed } from '../../json/scrubbed.js';
import { isList, isObject, type Json } from '../../json/value.js';
import { visitLeaves } from './leaves.js';
import { MentionIndex, type Note } from './mentions.js';
import { lowered } from './value-search.js';

export interface Place extends Note {
  /** This starts with `result`, as in `result.notes`. */
  readonly path: string;
}

/** A note under this key says that a scrubber has hidden a value where the reader looked. */
export const SCRUBBED = '';

const placeAt = (path: Path): Place => ({ kind: 0, path: formatPath(path) });

function* keysIn(value: Json): Iterable<string> {
  if (isList(value)) for (const item of value) yield* keysIn(item);
  else if (isObject(value)) {
    for (const [key, item] of Object.entries(value)) {
      yield key;
      if (typeof item === 'object') yield* keysIn(item);
    }
  }
}

/** Finds a value that stands in any string, number or key. */
export const ANYWHERE = new MentionIndex<Place>((value, find, add) => {
  visitLeaves(value, 'result', [], (text, path) => {
    if (hasMarker(text)) add(SCRUBBED, placeAt(path));
    for (const { key } of find(lowered(text))) add(key, placeAt(path));
  });
  for (const name of keysIn(value)) for (const { key } of find(lowered(name))) add(key, placeAt(['result']));
});

/** Finds a value that is a whole string or number at or under one of `paths`. */
export const wholeValuesAt = (paths: readonly Path[]): MentionIndex<Place> =>
  new MentionIndex((value, find, add) => {
    for (const wanted of paths) {
      visitLeaves(value, 'result', wanted, (leaf, path) => {
        if (isScrubbed(leaf)) return add(SCRUBBED, placeAt(path));
        const text = leaf.trim();
        for (const { key, start, end } of find(lowered(text))) if (end - start === text.length) add(key, placeAt(path));
      });
    }
  });
