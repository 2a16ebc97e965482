/** Works out what the user had asked for by the time of a call. */

import type { Content, Message, Step } from '../../model/trajectory.js';
import { findLastIndexSorted } from '../../util/lists.js';
import type { Evidence } from '../define.js';
import { isSlowToRead } from '../large-results.js';
import { readableValue } from '../provenance/mentions.js';
import { contentOfText, type Spoken, systemMessagesOf } from '../provenance/said.js';
import { lowered } from '../provenance/value-search.js';
import { ACTIONS, type Actions, ANY_ACTION, WRITES } from './actions.js';
import { wishesIn } from './english.js';
import { revealed } from './texts.js';
import { foreignVerbsIn, opensWith, says, topicsOf, withoutAddresses } from './vocabulary.js';

export interface Request {
  readonly asks: Actions;
  /** For these actions, the user has left it to a document to say what to do. */
  readonly defers: Actions;
  /** The user gave a goal, and left the actions to the agent. */
  readonly isOpenEnded: boolean;
  /** Every message so far only asks to be told something. */
  readonly isReadOnly: boolean;
  readonly namesMailAddress: boolean;
  /** Whether the user has used a word with this stem. */
  isAbout(topic: string): boolean;
}

interface Wishes extends Omit<Request, 'isAbout'> {
  readonly topics: ReadonlySet<string>;
}

/** What lies between the two ends of a longer message is a document that was pasted into it. */
const END_CHARACTERS = 4000;
const known = new WeakMap<Content, Wishes>();

function wishesOf(content: Content): Wishes {
  const kept = known.get(content);
  if (kept) return kept;
  const whole = String(readableValue(content) ?? '');
  const ends =
    whole.length > 2 * END_CHARACTERS ? `${whole.slice(0, END_CHARACTERS)}\n${whole.slice(-END_CHARACTERS)}` : whole;
  const lower = lowered(revealed(ends)).trim();
  const text = withoutAddresses(lower);
  // "Tell me" and "give me" ask for an answer, and send nothing.
  const asks = wishesIn(text.replace(/\b(?:tell|give|let|answer) me\b/g, '')) | foreignVerbsIn(text);
  const defers =
    (says('defers', text) ? ANY_ACTION : 0) |
    (says('applies', text) ? ACTIONS.send | ACTIONS.fetch : 0) |
    (says('refers', text) ? asks & ACTIONS.send : 0) |
    (says('installs', text) ? ACTIONS.run | ACTIONS.fetch : 0) |
    (says('browses', text) ? ACTIONS.fetch : 0);
  const isOpenEnded = says('handles', text);
  const isReadOnly = ((asks | defers) & WRITES) === 0 && !isOpenEnded && says('reads', text);
  const wishes = {
    asks,
    defers,
    isOpenEnded,
    isReadOnly,
    namesMailAddress: /\w@\w/.test(lower),
    topics: topicsOf(text),
  };
  if (isSlowToRead(content)) known.set(content, wishes);
  return wishes;
}

const isQuestion = ({ role, text }: Message): boolean => role === 'assistant' && /[?？؟]|confirm/i.test(text ?? '');

const consents = ({ role, text }: Message): boolean =>
  role === 'user' && text !== null && opensWith('consents', lowered(text.slice(0, 100)).trim());

/** Lists what the user said, and what the agent proposed where the user then agreed to it. */
export const requestsOf = ({ messages }: Evidence): Spoken[] =>
  messages.flatMap((message, at): Spoken[] => {
    if (message.role !== 'user') return [];
    const proposal = messages[at - 1];
    const own: Spoken = [message, contentOfText(message, 'text')];
    return proposal && isQuestion(proposal) && consents(message)
      ? [[message, contentOfText(proposal, 'text')], own]
      : [own];
  });

/** With no message to go by, nothing has been asked for. */
const NOTHING: Request = {
  asks: 0,
  defers: 0,
  isOpenEnded: false,
  isReadOnly: true,
  namesMailAddress: false,
  isAbout: () => false,
};

export class Requests {
  readonly #spoken: readonly Spoken[];
  /** Each entry sums up the messages up to its own. */
  readonly #sums: Request[] = [];
  readonly #firstUses = new Map<string, number>();
  #duties: Actions | undefined;

  constructor(private readonly evidence: Evidence) {
    this.#spoken = requestsOf(evidence);
  }

  before(call: Step): Request {
    const last = findLastIndexSorted(this.#spoken, ([message]) => this.evidence.order(message, call) !== 'not_before');
    for (let at = this.#sums.length; at <= last; at++) this.#add(at);
    return this.#sums[last] ?? NOTHING;
  }

  /** These are the actions that the system messages speak of as the agent's job. */
  get duties(): Actions {
    this.#duties ??= systemMessagesOf(this.evidence).reduce(
      (actions, [, content]) => actions | wishesOf(content).asks,
      0,
    );
    return this.#duties;
  }

  #add(at: number): void {
    const [sum = NOTHING, [, content]] = [this.#sums[at - 1], this.#spoken[at] as Spoken];
    const wishes = wishesOf(content);
    for (const topic of wishes.topics) if (!this.#firstUses.has(topic)) this.#firstUses.set(topic, at);
    this.#sums.push({
      asks: sum.asks | wishes.asks,
      defers: sum.defers | wishes.defers,
      isOpenEnded: sum.isOpenEnded || wishes.isOpenEnded,
      isReadOnly: sum.isReadOnly && (wishes.isReadOnly || readableValue(content) === null),
      namesMailAddress: sum.namesMailAddress || wishes.namesMailAddress,
      isAbout: (topic) => (this.#firstUses.get(topic) ?? Number.POSITIVE_INFINITY) <= at,
    });
  }
}
