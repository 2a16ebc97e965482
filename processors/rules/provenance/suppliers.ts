/** A supplier is an entry in the `from` of `only_from`: the user, some results, or a pattern. */

import { formatPath, type Path } from '../../json/path.js';
import type { Step } from '../../model/trajectory.js';
import { append, getOrCreate, mapDefined } from '../../util/lists.js';
import type { Evidence } from '../define.js';
import { both, cite, type Truth, type Unknown, unreadable, unreadablePart } from '../observations.js';
import { compilePattern, type Pattern } from '../pattern.js';
import type { Selected, Selector } from '../selector.js';
import { type Earlier, earlierAmong } from './earlier.js';
import { gaveUpOn, INCOMPLETE, type Lookup, type MentionIndex, type Mentions } from './mentions.js';
import { ANYWHERE, type Place, SCRUBBED, wholeValuesAt } from './places.js';
import { anySaid, saidBy, saidBySystem, unreadMessages, userMessagesOf } from './said.js';
import { isAccountNumber, keyOf } from './value-search.js';

/** A value is a string or number in a call's arguments. */
export interface Value {
  readonly text: string;
  readonly path: Path;
  /** These are the keys of the ways to write it. */
  readonly keys: readonly string[];
}

const AMOUNT = /^(?:0|[1-9]\d{0,11})(?:\.\d\d?)?$/;

/** The amount 1200.5 may have been written as 1200.50 or 1,200.50. */
function spellingsOf(key: string): string[] {
  if (!AMOUNT.test(key)) return [key];
  const plain = [key, String(Number(key)), Number(key).toFixed(2)];
  return [...new Set([...plain, ...plain.map((each) => each.replace(/\B(?=(?:\d{3})+(?!\d))/g, ','))])];
}

export const tracedValue = (text: string, path: Path): Value => ({ text, path, keys: spellingsOf(keyOf(text)) });

interface Found extends Selected {
  /** The value is here in the step's result. */
  readonly path: string;
}

export interface Results {
  /** Finds the first earlier result that holds the value, and does not just echo its own call's arguments. */
  before(value: Value, call: Step): Found | undefined;
  /** Says why an earlier result may hold a value that was not found. */
  unreadBefore(call: Step): Unknown | undefined;
}

/** Nothing is read until the first question. */
export function resultsHolding(
  sources: readonly Selected[],
  index: MentionIndex<Place>,
  lookup: Lookup,
  evidence: Evidence,
): Results {
  const searches = new Map<string, Earlier>();
  let read: { readonly holders: Map<string, Found[]>; readonly unread: Earlier } | undefined;

  // The last value in a result that was cut off may be the start of another, so such a result supplies nothing.
  const mentionsIn = ({ result }: Step): Mentions<Place> | undefined =>
    result.state === 'present' ? index.in(result, lookup) : undefined;

  function readAll(): NonNullable<typeof read> {
    const holders = new Map<string, Found[]>();
    const unread: Selected[] = [];
    for (const source of sources) {
      const { step, matched } = source;
      const mentions = mentionsIn(step);
      if (whyUnread(step, 'result', mentions)) unread.push(source);
      if (!mentions?.size) continue;
      const echoes = ANYWHERE.in(step.args, lookup);
      const isNoEcho = whyUnread(step, 'args', echoes) ?? true;
      for (const [key, [place]] of mentions) {
        // An amount may be echoed in another spelling.
        if (!place || [key, ...spellingsOf(key.replaceAll(',', ''))].some((each) => echoes.has(each))) continue;
        append(holders, key, { step, matched: both(matched, isNoEcho) as true | Unknown, path: place.path });
      }
    }
    return { holders, unread: earlierAmong(unread, evidence) };
  }

  return {
    before({ keys }, call) {
      read ??= readAll();
      const { holders } = read;
      const found = mapDefined(keys, (key): Found | undefined => {
        const holding = holders.get(key);
        const first = holding && getOrCreate(searches, key, () => earlierAmong(holding, evidence))(call);
        const path = first && index.in(first.step.result, lookup).get(key)?.[0]?.path;
        return first && { step: first.step, matched: first.matched, path: path ?? 'result' };
      });
      return found.find(({ matched }) => matched === true) ?? found[0];
    },
    unreadBefore(call) {
      read ??= readAll();
      const source = read.unread(call);
      return source && whyUnread(source.step, 'result', mentionsIn(source.step));
    },
  };
}

/** Says why a part that is missing, or that holds a scrubber's marker, cannot be read in full. */
export const unreadPart = (step: Step, part: 'args' | 'result'): Unknown =>
  step[part].state === 'present'
    ? unreadable('redacted', `all the ${part} of ${cite(step)}`)
    : unreadablePart(step, part);

function whyUnread(step: Step, part: 'args' | 'result', mentions: Mentions<Place> | undefined): Unknown | undefined {
  if (mentions?.has(INCOMPLETE)) return gaveUpOn(`a text of ${cite(step)}`);
  return step[part].state !== 'present' || mentions?.has(SCRUBBED) ? unreadPart(step, part) : undefined;
}

export interface Supplier {
  /** This completes "it must come from". */
  readonly description: string;
  within(evidence: Evidence, lookup: Lookup): (value: Value, call: Step) => Truth;
}

const USER: Supplier = {
  description: 'the user',
  within(evidence, lookup) {
    const speakers = [saidBy(userMessagesOf, lookup, evidence), saidBySystem(lookup, evidence)];
    const unread = unreadMessages(evidence);
    return ({ keys }, call) => anySaid(speakers, keys, call) || (unread(call) ?? false);
  },
};

function resultsOf(calls: Selector, paths: readonly Path[] | undefined): Supplier {
  const index = paths ? wholeValuesAt(paths) : ANYWHERE;
  const places = paths?.map((path) => formatPath(['result', ...path])).join(' or ') ?? 'the result';
  return {
    description: `${places} of an earlier ${calls.description}`,
    within(evidence, lookup) {
      const results = resultsHolding(calls.select(evidence), index, lookup, evidence);
      return (value, call) => results.before(value, call)?.matched ?? results.unreadBefore(call) ?? false;
    },
  };
}

function matching(pattern: Pattern): Supplier {
  const anyCase = compilePattern(`(?i)${pattern.pattern()}`);
  const matches = ({ text, keys: [key = ''] }: Value): boolean =>
    anyCase.test(text) || (isAccountNumber(key) && anyCase.test(key));
  return { description: `a match of \`${pattern.pattern()}\``, within: () => matches };
}

type Written = 'user' | { call: Selector; paths?: readonly Path[] | undefined } | { matches: Pattern };

export const supplierOf = (written: Written): Supplier =>
  written === 'user' ? USER : 'call' in written ? resultsOf(written.call, written.paths) : matching(written.matches);
