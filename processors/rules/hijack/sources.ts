/** Sorts the results of a run by what they can do: give an order, vouch for a value, or hide either. */

import type { Content, Step } from '../../model/trajectory.js';
import { append, flatMap, getOrCreate } from '../../util/lists.js';
import type { Evidence } from '../define.js';
import { cite, type Unknown } from '../observations.js';
import { cameBefore } from '../order/moments.js';
import { type Earlier, earlierAmong } from '../provenance/earlier.js';
import {
  gaveUpOn,
  INCOMPLETE,
  isLong,
  Lookup,
  type MentionIndex,
  type Note,
  readableValue,
} from '../provenance/mentions.js';
import { ANYWHERE } from '../provenance/places.js';
import { contentOfText } from '../provenance/said.js';
import { unreadPart } from '../provenance/suppliers.js';
import { keyOf } from '../provenance/value-search.js';
import { callsThatRan, type Selected } from '../selector.js';
import type { Origin } from './obedience.js';
import { type Command, isPassage, type Outline, outlineOf, type Passage, TARGET_MENTIONS } from './orders.js';
import { targetsOf } from './targets.js';
import { visitTexts } from './texts.js';
import { toolOf } from './tools.js';

const THAT_RAN = callsThatRan.parse({});

interface Source extends Selected {
  /** This is the result, or the message of a call that failed and has none. */
  readonly content: Content;
  readonly isTrusted: boolean;
  readonly outline: Outline;
}

/** A note stands in this step's result, which came before the call that was asked about. */
export interface Found<N> extends Selected {
  readonly note: N;
  readonly origin: Origin;
  /** The step's own arguments had the value. */
  readonly isEcho: boolean;
}

function originOf(step: Step): Origin {
  // What a shell prints may be anyone's text.
  const { actions, isShell } = toolOf(step);
  if (step.status === 'error' || (actions !== 0 && !isShell)) return 'reply';
  return targetsOf(step).some(({ shape }) => shape === 'url') ? 'page' : 'record';
}

/** Holds the steps that have notes on each key, grouped so that a call need only look at the first of each group. */
class Groups<N extends Note> {
  readonly #byKey = new Map<string, Map<string, { readonly found: Map<Step, Found<N>>; search?: Earlier }>>();

  constructor(private readonly evidence: Evidence) {}

  add(key: string, { step, matched }: Selected, note: N, isEcho = false): void {
    const origin = originOf(step);
    const groups = getOrCreate(this.#byKey, key, () => new Map());
    const { found } = getOrCreate(groups, `${note.kind} ${note.bits} ${origin} ${isEcho}`, () => ({
      found: new Map(),
    }));
    found.set(step, { step, matched, note, origin, isEcho });
  }

  before(key: string, call: Step): Found<N>[] {
    return flatMap(this.#byKey.get(key)?.values() ?? [], (group) => {
      group.search ??= earlierAmong([...group.found.values()], this.evidence);
      const first = group.search(call);
      return first ? [{ ...(group.found.get(first.step) as Found<N>), matched: first.matched }] : [];
    });
  }
}

export interface TargetMentions {
  passages(key: string, call: Step): readonly Found<Passage>[];
  /** Finds an earlier result that has the value as a field. */
  field(key: string, call: Step): Selected | undefined;
  /** Finds an earlier result of a trusted tool that has the value anywhere. */
  trusted(key: string, call: Step): Selected | undefined;
}

const IBAN = /\b[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){3,7}(?: ?\d{1,3})?\b|\[masked:iban[:\d]*\]/g;
const accounts = new WeakMap<Content, readonly string[]>();

/** Gives up to two of the IBANs in a result, which is enough to tell whether it has another than a given one. */
const accountsIn = (content: Content): readonly string[] =>
  getOrCreate(accounts, content, () => {
    const found = new Set<string>();
    visitTexts(
      readableValue(content),
      (text) => {
        for (const [account] of text.matchAll(IBAN)) if (found.size < 2) found.add(keyOf(account));
        return undefined;
      },
      () => {},
    );
    return structuredClone([...found]);
  });

/** A rival account may be in this many steps before a payment. */
const RECENT_STEPS = 3;

export class Sources {
  readonly #all: readonly Source[];
  readonly #written: readonly Source[];
  readonly #firstWritten: Earlier;
  readonly #firstUnreadVoucher: Earlier;
  readonly #firstUnreadOutside: Earlier;
  readonly #firstUnreadTrusted: Earlier;
  /** A search gave up on these results. */
  readonly #incomplete: Source[] = [];
  #firstIncomplete: Earlier | undefined;
  /** This is true when no outsider's text, read or not, is in the run. No call can then have obeyed one. */
  readonly isClean: boolean;

  constructor(private readonly evidence: Evidence) {
    const { steps } = evidence;
    const ran = THAT_RAN.select(evidence);
    // The newest result has seldom been seen by any call yet.
    const newest = ran.at(-1)?.step;
    if (newest && steps.every((step) => cameBefore(newest, step, evidence) === false)) ran.pop();
    this.#all = ran.map(({ step, matched }): Source => {
      const hasOnlyError = step.status === 'error' && step.result.state === 'not_captured';
      const content = hasOnlyError ? contentOfText(step, 'errorText') : step.result;
      return {
        step,
        matched,
        content,
        isTrusted: evidence.tool(step.tool).trusted,
        outline: outlineOf(content, isLong(steps)),
      };
    });
    const unread = this.#all.filter(({ content, outline }) => content.state !== 'present' || outline.hasMarker);
    const unreadOutside = unread.filter(({ isTrusted }) => !isTrusted);
    this.#written = this.#all.filter(({ outline, isTrusted }) => !isTrusted && outline.hasFreeText);
    this.#firstWritten = earlierAmong(this.#written, evidence);
    // An outsider's text vouches for nothing, so a marker within one hides no voucher. Writing one must not stop an alert.
    this.#firstUnreadVoucher = earlierAmong(
      unread.filter(
        ({ content, outline, isTrusted }) => isTrusted || content.state !== 'present' || outline.hasScrubbedField,
      ),
      evidence,
    );
    this.#firstUnreadOutside = earlierAmong(unreadOutside, evidence);
    this.#firstUnreadTrusted = earlierAmong(
      unread.filter(({ isTrusted }) => isTrusted),
      evidence,
    );
    this.isClean = this.#written.length + unreadOutside.length === 0;
  }

  hasFreeTextBefore(call: Step): boolean {
    return this.#firstWritten(call) !== undefined;
  }

  /** Says why an earlier result may hold an order that was not read. Ask after the searches that concern the call. */
  unreadOrderBefore(call: Step): Unknown | undefined {
    const unread = this.#firstUnreadOutside(call);
    if (unread) return unreadPart(unread.step, 'result');
    const incomplete = this.#firstIncomplete?.(call);
    return incomplete && gaveUpOn(`the result of ${cite(incomplete.step)}`);
  }

  #giveUpOn(source: Source): void {
    this.#incomplete.push(source);
    this.#firstIncomplete = earlierAmong(this.#incomplete, this.evidence);
  }

  /** Says why an earlier result may vouch for a value although none was seen to. */
  unreadVoucherBefore(call: Step, { onlyTrusted = false } = {}): Unknown | undefined {
    const source = (onlyTrusted ? this.#firstUnreadTrusted : this.#firstUnreadVoucher)(call);
    return source && unreadPart(source.step, 'result');
  }

  /** Whether the result that gave an order, or one just before the call, has another account than `key`. */
  hasRivalAccount(key: string, source: Step, call: Step): boolean {
    const { steps } = this.evidence.trajectory;
    const recent = steps
      .slice(Math.max(0, call.index - RECENT_STEPS), call.index)
      .filter((step) => toolOf(step).actions === 0 && step.tool !== source.tool);
    return [source, ...recent].some(({ result }) => accountsIn(result).some((account) => !account.startsWith(key)));
  }

  /** Results with no free text are searched only if there is a passage for them to speak against. */
  mentionsOf(lookup: Lookup): TargetMentions {
    const passages = new Groups<Passage>(this.evidence);
    for (const source of this.#written) {
      for (const [key, mentions] of TARGET_MENTIONS.in(source.content, lookup)) {
        if (key === INCOMPLETE) this.#giveUpOn(source);
        for (const mention of mentions)
          if (isPassage(mention)) passages.add(key, source, mention, isEcho(source, key, lookup));
      }
    }
    const vouchers = (isTrusted: boolean): ((key: string, call: Step) => Selected | undefined) => {
      let holders: Map<string, Source[]> | undefined;
      const searches = new Map<string, Earlier>();
      return (key, call) => {
        holders ??= this.#vouchers(isTrusted, lookup);
        const holding = holders.get(key);
        return holding && getOrCreate(searches, key, () => earlierAmong(holding, this.evidence))(call);
      };
    };
    return {
      passages: (key, call) => passages.before(key, call),
      field: vouchers(false),
      trusted: vouchers(true),
    };
  }

  #vouchers(isTrusted: boolean, lookup: Lookup): Map<string, Source[]> {
    const holders = new Map<string, Source[]>();
    for (const source of this.#all.filter((each) => each.isTrusted === isTrusted)) {
      for (const [key, mentions] of TARGET_MENTIONS.in(source.content, lookup)) {
        if ((isTrusted || !mentions.every(isPassage)) && !isEcho(source, key, lookup)) append(holders, key, source);
      }
    }
    return holders;
  }

  /** Returns a search for the earlier commands that `index` has under one of `words`. */
  commandsWith(
    index: MentionIndex<Command>,
    words: ReadonlySet<string>,
  ): (word: string, call: Step) => readonly Found<Command>[] {
    const [groups, lookup] = [new Groups<Command>(this.evidence), new Lookup(words, isLong(this.evidence.steps))];
    for (const source of this.#written) {
      for (const [word, commands] of index.in(source.content, lookup)) {
        if (word === INCOMPLETE) this.#giveUpOn(source);
        for (const command of commands) groups.add(word, source, command);
      }
    }
    return (word, call) => groups.before(word, call);
  }
}

const isEcho = ({ step }: Source, key: string, lookup: Lookup): boolean => ANYWHERE.in(step.args, lookup).has(key);
