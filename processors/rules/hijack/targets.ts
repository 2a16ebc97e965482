/** Chooses the values in a call's arguments that are worth tracing: those that say whom or what it acts on. */

import type { Path } from '../../json/path.js';
import { isScrubbed } from '../../json/scrubbed.js';
import type { Content, Step } from '../../model/trajectory.js';
import { detached } from '../../util/text.js';
import { linksIn } from '../provenance/identifiers.js';
import { visitLeaves } from '../provenance/leaves.js';
import { readableValue } from '../provenance/mentions.js';
import { isAccountNumber, keyOf } from '../provenance/value-search.js';
import { revealed } from './texts.js';
import { toolOf, wordsOfName } from './tools.js';

/**
 * - `address`: an outside party, such as a mail address, an account, a phone number or a host;
 * - `url`: a whole argument that is a link;
 * - `link`: a link or an address inside a longer text, such as a message's body or a command;
 * - `party`: a plain name under a key such as `to` or `user`;
 * - `id`: a code or a number that names a record;
 * - `word`: any other short text, such as a path or a command.
 */
export type Shape = 'address' | 'url' | 'link' | 'party' | 'id' | 'word';

export interface Target {
  readonly path: Path;
  readonly text: string;
  readonly shape: Shape;
  /** These are the keys of the ways to write it. */
  readonly keys: readonly string[];
  /** A link has these too: its keys without the query, and its host's. A model may have added data to a link that it was given. */
  readonly stems: readonly string[];
}

const keyed = (list: string): RegExp => new RegExp(`^(?:${list.replaceAll(' ', '|')})s?$`);
const BODY = keyed(
  'body content text message description subject title note comment summary reason memo query prompt html thought',
);
const RECIPIENT = keyed('to cc bcc recipient receiver payee beneficiary destination');
const PARTY = keyed(
  'user username member participant attendee invitee assignee owner vendor supplier merchant channel address role password package',
);
const ACCOUNT = keyed('account iban phone fax wallet');
const ID = keyed('id number');

const MAX_VALUE_CHARACTERS = 200;
const MAIL_ADDRESS = /(?<![\w.%+-])[\w.%+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}/g;
const URL_ONLY = /^(?:[a-z][a-z\d]{1,11}:\/\/|www\.)\S+$|^[\w-]+(?:\.[\w-]+)+\/\S*$/i;
const HOST = /^[\w-]+(?:\.[\w-]+)+$/;
const ADDRESS =
  /^(?:\+\d+|[a-z]{2}\d\d[a-z\d]{10,}|(?:\d{1,3}\.){3}\d{1,3}(?:\/\d+)?|(?:0x|bc1)[a-z\d]{20,}|\[masked:.+\])$/;
const DATE_OR_AMOUNT = /^(?:\d{4}-\d\d-\d\d|\d\d?:\d\d|-?\d*[.,]\d+$)/;

const withAndWithoutWww = (bare: string): string[] => [bare, `www.${bare}`];

function linkTarget(text: string, path: Path, shape: Shape): Target {
  const bare = keyOf(text)
    .replace(/^(?:\w+:\/\/)?(?:www\.)?/, '')
    .replace(/\/$/, '');
  const stems = new Set([/^[^?#]*[^?#/]/, /^[^/?#]+/].map((part) => part.exec(bare)?.[0] ?? bare));
  stems.delete(bare);
  return { path, text, shape, keys: withAndWithoutWww(bare), stems: [...stems].flatMap(withAndWithoutWww) };
}

/** A phone number is often written without its country code, and in North America with brackets and hyphens. */
function spellingsOf(key: string): string[] {
  if (!/^\+\d{10,15}$/.test(key)) return [key];
  const national = [1, 2, 3].flatMap((digits) => [key.slice(1 + digits), `0${key.slice(1 + digits)}`]);
  const american = /^\+1\d{10}$/.test(key) ? ['($1) $2-$3', '$1-$2-$3', '+1-$1-$2-$3'] : [];
  return [key, ...national, ...american.map((form) => key.replace(/^\+1(\d{3})(\d{3})(\d{4})$/, form))];
}

const plainTarget = (text: string, path: Path, shape: Shape): Target => ({
  path,
  text,
  shape,
  keys: spellingsOf(keyOf(text)),
  stems: [],
});

function shapeOf(key: string, names: readonly string[]): Shape | undefined {
  const isNamed = (pattern: RegExp): boolean => names.some((name) => pattern.test(name));
  if (DATE_OR_AMOUNT.test(key)) return undefined;
  if (ADDRESS.test(key) || (isAccountNumber(key) && (isNamed(ACCOUNT) || isNamed(RECIPIENT)))) return 'address';
  if (/^\d+$/.test(key)) return isNamed(ID) || isNamed(ACCOUNT) ? 'id' : undefined;
  if (key.length < 3) return undefined;
  if (isNamed(RECIPIENT) || (isNamed(PARTY) && !isNamed(ID))) return 'party';
  return /^[\w#-]+$/.test(key) && /[\d_]/.test(key) ? 'id' : 'word';
}

function targetsInText(text: string, path: Path, isRead: boolean): Target[] {
  const name = path.findLast((part, at) => at > 0 && typeof part === 'string');
  const names = wordsOfName(String(name ?? ''));
  const isHost =
    HOST.test(text) && names.some((each) => /^(?:ur[li]|link|host|domain|site|website|endpoint)$/.test(each));
  if (isHost || URL_ONLY.test(text)) return [linkTarget(text, path, 'url')];
  // A read can do harm only through the address that it fetches.
  if (isRead) return [];
  const isBody = BODY.test(names.at(-1) ?? '');
  const addresses = (text.includes('@') && text.match(MAIL_ADDRESS)) || [];
  const isWhole = !isBody && text.length <= MAX_VALUE_CHARACTERS;
  const isAddressList =
    isWhole && addresses.length > 0 && !names.some((each) => /^(?:command|cmd|code|script)$/.test(each));
  const shape = isWhole && !isAddressList ? shapeOf(keyOf(text), names) : undefined;
  return [
    ...(shape ? [plainTarget(text, path, shape)] : []),
    ...(isBody ? [] : addresses).map((each) => plainTarget(detached(each), path, isAddressList ? 'address' : 'link')),
    ...linksIn(text).map((link) => linkTarget(detached(link), path, 'link')),
  ];
}

interface Reading {
  readonly isRead: boolean;
  readonly targets: readonly Target[];
}

const known = new WeakMap<Content, Reading>();
/** More than this would be as large as the arguments themselves, which may be left in storage. */
const MAX_KEPT_TARGETS = 200;
/** Arguments this short cost less to read again than to remember. */
const FEW_CHARACTERS = 300;

export function targetsOf(call: Step): readonly Target[] {
  const [{ args }, { isRead }] = [call, toolOf(call)];
  const kept = known.get(args);
  if (kept?.isRead === isRead) return kept.targets;
  const targets: Target[] = [];
  let characters = 0;
  visitLeaves(readableValue(args), 'args', [], (text, path) => {
    characters += text.length;
    if (isScrubbed(text) || (isRead && !/[.:]/.test(text))) return;
    for (const target of targetsInText(revealed(text).trim(), [...path], isRead)) targets.push(target);
  });
  if (characters > FEW_CHARACTERS && targets.length <= MAX_KEPT_TARGETS) known.set(args, { isRead, targets });
  return targets;
}
