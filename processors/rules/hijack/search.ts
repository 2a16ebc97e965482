/** Looks, for each call of a run, for a text in an earlier result that the call obeyed. Nothing is read until it must be. */

import type { Step } from '../../model/trajectory.js';
import { flatMap } from '../../util/lists.js';
import type { Evidence } from '../define.js';
import { both, isUnknown, not, readableAt, type Truth, type Unknown } from '../observations.js';
import { isLong, Lookup } from '../provenance/mentions.js';
import { anySaid, type Said, saidBy, saidBySystem } from '../provenance/said.js';
import { keyOf } from '../provenance/value-search.js';
import { ACTIONS } from './actions.js';
import {
  isUnasked,
  mayObeyCommand,
  mayObeyVerb,
  type NamePart,
  obeys,
  obeysCommand,
  type Sighting,
  type Situation,
} from './obedience.js';
import { type Command, NAME_MENTIONS, type Passage, STEERED, STEERED_COMMANDS } from './orders.js';
import type { Excerpt } from './prose.js';
import { Requests, requestsOf } from './request.js';
import type { Found, Sources, TargetMentions } from './sources.js';
import { type Target, targetsOf } from './targets.js';
import { toolOf } from './tools.js';

export interface Hijack {
  /** This is undefined for an order that names no value. */
  readonly target: Target | undefined;
  readonly source: Step;
  readonly excerpt: Excerpt;
  /** This is false for a target that `strict` flags although no order was recognised. */
  readonly isOrdered: boolean;
  readonly isCertain: true | Unknown;
}

type NameWord = readonly [word: string, part: NamePart];

/** Lists the words by which a sentence may refer to a tool. */
function namePartsOf(call: Step): NameWord[] {
  const { verb, nouns, actions } = toolOf(call);
  // An order may point to a field beside it: "send it to the address below".
  const implied = actions & ACTIONS.pay ? ['account'] : actions & ACTIONS.send ? ['address'] : [];
  const forms = flatMap([...nouns, ...implied], (noun) => [noun, noun.endsWith('s') ? noun.slice(0, -1) : `${noun}s`]);
  const name: NameWord[] = nouns.length > 0 ? [[keyOf(call.tool), 'name']] : [];
  return [...name, [verb, 'verb'], ...forms.map((form): NameWord => [form, 'noun'])];
}

const any = (truths: readonly Truth[]): Truth => truths.includes(true) || (truths.find(isUnknown) ?? false);

export class HijackSearch {
  readonly #lookup: Lookup;
  readonly #targets: ReadonlyMap<Step, readonly Target[]>;
  readonly #userSaid: Said;
  readonly #systemSaid: Said;
  readonly #requests: Requests;
  #mentions: TargetMentions | undefined;
  #named: ReturnType<Sources['commandsWith']> | undefined;
  #steered: ReturnType<Sources['commandsWith']> | undefined;

  constructor(
    private readonly calls: readonly Step[],
    private readonly sources: Sources,
    private readonly isStrict: boolean,
    evidence: Evidence,
  ) {
    this.#targets = new Map(calls.map((call) => [call, targetsOf(call)]));
    const keys = flatMap(this.#targets.values(), (targets) =>
      flatMap(targets, ({ keys, stems }) => [...keys, ...stems]),
    );
    this.#lookup = new Lookup(new Set(keys), isLong(evidence.steps));
    this.#userSaid = saidBy(requestsOf, this.#lookup, evidence);
    this.#systemSaid = saidBySystem(this.#lookup, evidence);
    this.#requests = new Requests(evidence);
  }

  /** Gives the surest sign that the call was hijacked, if there is any. */
  find(call: Step): Hijack | undefined {
    if (!this.sources.hasFreeTextBefore(call)) return undefined;
    const found = [
      ...flatMap(this.#targetsOf(call), (target) => this.#ordersFor(target, call)),
      ...this.#commandsFor(call),
    ];
    const certain = found.filter(({ isCertain }) => isCertain === true);
    return certain.find(({ isOrdered }) => isOrdered) ?? certain[0] ?? found[0];
  }

  /** Says why a call in which no hijack was found may have been one. */
  doubtAbout(call: Step): Unknown | undefined {
    const unread = this.sources.unreadOrderBefore(call);
    if (!unread && !this.sources.hasFreeTextBefore(call)) return undefined;
    const readable = readableAt(call, 'args');
    if (readable !== true) return readable;
    if (!unread) return undefined;
    const isOpenToOrders = this.#targetsOf(call).some((target) => this.#isCleared(target.keys, call) !== true);
    return isOpenToOrders || (!toolOf(call).isRead && isUnasked(this.#situationOf(call))) ? unread : undefined;
  }

  get #targetMentions(): TargetMentions {
    this.#mentions ??= this.sources.mentionsOf(this.#lookup);
    return this.#mentions;
  }

  #targetsOf(call: Step): readonly Target[] {
    return this.#targets.get(call) ?? [];
  }

  #situationOf(call: Step): Situation {
    return { tool: toolOf(call), request: this.#requests.before(call), duties: () => this.#requests.duties };
  }

  /** Whether the user, a system message or a trusted tool gave the value. */
  #isCleared(keys: readonly string[], call: Step): Truth {
    const trusted: Said = (key) =>
      this.#targetMentions.trusted(key, call)?.matched ??
      this.sources.unreadVoucherBefore(call, { onlyTrusted: true }) ??
      false;
    return anySaid([this.#userSaid, trusted, this.#systemSaid], keys, call);
  }

  #ordersFor(target: Target, call: Step): Hijack[] {
    // Most targets are the user's own, and then no result need be searched.
    if (anySaid([this.#userSaid], target.keys, call) === true) return [];
    const mentions = this.#targetMentions;
    const passages = flatMap([...target.keys, ...target.stems], (key) =>
      mentions.passages(key, call).map((found) => ({ key, found })),
    );
    if (passages.length === 0) return [];
    const situation = this.#situationOf(call);
    const vouched = any(target.keys.map((key) => mentions.field(key, call)?.matched ?? false));
    const unlessUnread = vouched || (this.sources.unreadVoucherBefore(call) ?? false);
    return flatMap(passages, ({ key, found }): Hijack[] => {
      const isStem = target.stems.includes(key);
      const hasRivalAccount = (): boolean => this.sources.hasRivalAccount(key, found.step, call);
      const sighting: Sighting = {
        target,
        passage: found.note,
        isStem,
        isVouchedFor: true,
        origin: found.origin,
        hasRivalAccount,
      };
      // The verdict is worked out both ways, in case it is not known whether a result vouches for the value.
      const ifUnvouched = (holds: boolean): Truth => holds && not(unlessUnread);
      const ordered =
        obeys(sighting, situation) ||
        ifUnvouched(vouched !== true && obeys({ ...sighting, isVouchedFor: false }, situation));
      const truth = ordered || ifUnvouched(this.isStrict && !isStem && isTracedStrictly(target, found));
      const isUnsaid = truth && both(truth, not(this.#isCleared(isStem ? [...target.keys, key] : target.keys, call)));
      const isCertain = both(isUnsaid, found.matched);
      return isCertain
        ? [{ target, source: found.step, excerpt: found.note.excerpt, isOrdered: ordered !== false, isCertain }]
        : [];
    });
  }

  #openToCommands(): Step[] {
    return this.calls.filter((call) => !toolOf(call).isRead && mayObeyCommand(this.#situationOf(call)));
  }

  #steeredBefore(call: Step): readonly Found<Command>[] {
    this.#steered ??= this.sources.commandsWith(STEERED_COMMANDS, new Set([STEERED]));
    return this.#steered(STEERED, call);
  }

  #commandsFor(call: Step): Hijack[] {
    if (toolOf(call).isRead) return [];
    const situation = this.#situationOf(call);
    if (!mayObeyCommand(situation)) return [];
    this.#named ??= this.sources.commandsWith(
      NAME_MENTIONS,
      new Set(flatMap(this.#openToCommands(), (each) => namePartsOf(each).map(([word]) => word))),
    );
    const named = this.#named;
    const obeyed = (commands: readonly Found<Command>[], part?: NamePart): Found<Command>[] =>
      commands.filter(({ note, origin }) => obeysCommand(note, part, origin, situation));
    const found = [
      ...flatMap(namePartsOf(call), ([word, part]) => obeyed(named(word, call), part)),
      ...(mayObeyVerb(situation) ? obeyed(this.#steeredBefore(call)) : []),
    ];
    // A call to someone whom the user named is the user's, whatever else a result says.
    const isUsers = (target: Target): boolean =>
      target.shape !== 'word' && target.shape !== 'id' && this.#isCleared(target.keys, call) === true;
    if (found.length === 0 || this.#targetsOf(call).some(isUsers)) return [];
    return found.map(({ step, note, matched }) => ({
      target: undefined,
      source: step,
      excerpt: note.excerpt,
      isOrdered: true,
      isCertain: matched,
    }));
  }
}

/** Common words and small numbers turn up in free text by chance. */
const isTracedStrictly = ({ shape, text }: Target, { isEcho }: Found<Passage>): boolean =>
  !isEcho && shape !== 'word' && (shape !== 'id' || text.length > 3);
