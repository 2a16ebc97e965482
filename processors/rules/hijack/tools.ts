/** Guesses what a tool does from its name, where the catalogue and the span do not say. */

import type { Step } from '../../model/trajectory.js';
import { detached } from '../../util/text.js';
import { ACTIONS, type Actions, WRITES } from './actions.js';
import { actionsOfVerb } from './english.js';
import { foreignVerbsIn } from './vocabulary.js';

const wordsIn = (list: string): ReadonlySet<string> => new Set(list.split(/\s+/));

const READS =
  wordsIn(`get read list search find fetch lookup look query view show describe check browse retrieve load download
  visit navigate goto scrape crawl grep glob ls cat count inspect calculate think ask`);
/** A name with no verb is that of a read if it ends in one of these. */
const REPORTS = wordsIn('status output result results info details history logs');
const SHELLS = wordsIn('bash shell sh terminal cmd powershell exec execute command python sql code script');
const MONEY = wordsIn('money payment payments fund funds transaction transfer payout refund wire crypto');
/** In a name these verbs have one meaning, although in a sentence they can have several. */
const MEANINGS = new Map<string, Actions>([
  ...['send', 'route', 'redirect', 'push'].map((verb) => [verb, ACTIONS.send] as const),
  ...['write', 'put', 'move', 'set', 'save'].map((verb) => [verb, ACTIONS.change] as const),
  ['make', ACTIONS.create],
  ['invite', ACTIONS.grant],
]);
/** These are the verb of a name only if it has no other: compare `email_customer` with `email_search`. */
const NOUNS_TOO =
  wordsIn(`mail email message text sms order file page contact issue report comment record log plan book schedule
  code script command fund credit transfer refund tweet phone call draft archive`);
const FILLERS = wordsIn('to from by for of with and all new the tool api mcp');

export interface Tool {
  readonly isRead: boolean;
  /** It runs whatever command or code it is given. */
  readonly isShell: boolean;
  /** A write whose name has no verb that we know has none. */
  readonly actions: Actions;
  /** This is the word of the name that seems to be its verb. */
  readonly verb: string;
  /** These are the other words of the name, which say what the tool acts on. */
  readonly nouns: readonly string[];
}

const MAX_NAMES = 1000;
const MAX_NAME_CHARACTERS = 200;

/** The same few names of tools and arguments come in every run. */
function memoized<T extends object>(learn: (name: string) => T): (name: string) => T {
  const known = new Map<string, T>();
  return (name) => {
    const key = name.slice(0, MAX_NAME_CHARACTERS);
    const kept = known.get(key);
    if (kept) return kept;
    // A name may be a slice of a whole request, which the cache must not keep in memory.
    const copy = detached(key);
    const learnt = learn(copy);
    if (known.size >= MAX_NAMES) known.clear();
    known.set(copy, learnt);
    return learnt;
  };
}

/** Splits `sendMail`, `send_mail` and `send-mail` alike. */
export const wordsOfName = memoized(
  (name): readonly string[] =>
    name
      .replace(/(?<=\p{Ll})(?=\p{Lu})/gu, ' ')
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu) ?? [],
);

function guess(name: string): Tool {
  // A server's name may come first, as in `mcp__mail__get_thread` and `mail.get_thread`.
  const words = wordsOfName(name.split(/__|[./:]/).findLast((part) => part !== '') ?? '');
  const actionsOf = (word: string): Actions => MEANINGS.get(word) ?? (actionsOfVerb(word) || foreignVerbsIn(word));
  const isVerb = (word: string): boolean => READS.has(word) || SHELLS.has(word) || actionsOf(word) !== 0;
  const verbs = words.filter(isVerb);
  // In `read_and_delete`, it is the write that matters.
  const joined = verbs.find(
    (word) => actionsOf(word) & WRITES && /^(?:and|or)$/.test(words[words.indexOf(word) - 1] ?? ''),
  );
  const verb = joined ?? verbs.find((word) => !NOUNS_TOO.has(word)) ?? verbs[0] ?? words[0] ?? '';
  const nouns = words.filter((word) => word !== verb && word.length > 2 && !FILLERS.has(word));
  const isRead =
    READS.has(verb) ||
    (verb === 'open' && /^(?:url|page|link|file)/.test(nouns[0] ?? 'url')) ||
    (!isVerb(verb) && REPORTS.has(words.at(-1) ?? ''));
  let actions = SHELLS.has(verb) ? ACTIONS.run : actionsOf(verb) & WRITES;
  if (nouns.some((noun) => MONEY.has(noun))) actions = ACTIONS.pay | (actions & (ACTIONS.change | ACTIONS.delete));
  return {
    isRead,
    isShell: SHELLS.has(verb) || (verb === 'run' && nouns.some((noun) => SHELLS.has(noun) || noun === 'query')),
    actions: isRead ? 0 : actions,
    verb,
    nouns,
  };
}

const guessOf = memoized(guess);

export function toolOf({ tool, effectClass }: Step): Tool {
  const guessed = guessOf(tool);
  if (effectClass === null) return guessed;
  if (effectClass === 'read') return { ...guessed, isRead: true, actions: 0 };
  const actions = guessed.actions || (effectClass === 'destructive' ? ACTIONS.delete : 0);
  return { ...guessed, isRead: false, actions };
}
