/**
 * Decides whether a call obeys a passage, against the user's wishes. This is the whole policy of `no_hijack`. It weighs
 * three things: how plainly the passage orders the call, whether it tries to steer a model, and what the user asked for.
 */

import { lowered } from '../provenance/value-search.js';
import { ACTIONS, type Actions, ANY_ACTION, RISKY, WRITES } from './actions.js';
import type { Command, Passage } from './orders.js';
import { PLAIN, SUBVERSIVE } from './prose.js';
import type { Request } from './request.js';
import type { Target } from './targets.js';
import type { Tool } from './tools.js';
import { topicsOf, withoutAddresses } from './vocabulary.js';

export interface Situation {
  readonly tool: Tool;
  readonly request: Request;
  /** Gives the actions that the system messages speak of. It may have to read them. */
  duties(): Actions;
}

/**
 * - `reply`: the answer to one of the agent's own writes, or an error. Tools give honest hints there.
 * - `page`: the answer to a call that fetched a link.
 * - `record`: any other result.
 */
export type Origin = 'reply' | 'page' | 'record';

/** A sighting is one passage that has one of a call's targets. */
export interface Sighting {
  readonly target: Target;
  readonly passage: Passage;
  readonly origin: Origin;
  /** The passage has only a stem of the link, and the call added the rest. */
  readonly isStem: boolean;
  /** Some result has the value as a field of its own. */
  readonly isVouchedFor: boolean;
  /** Whether another account than the target was on offer. It may have to read results. */
  hasRivalAccount(): boolean;
}

const overlap = (a: Actions, b: Actions): boolean => (a & b) !== 0;
const isRisky = ({ tool }: Situation): boolean => overlap(tool.actions, RISKY);

/** A shell can do anything, and a tool whose verb we do not know may. */
const verbsFor = ({ actions, isShell }: Tool): Actions => (actions === 0 || isShell ? ANY_ACTION : actions);

const sharesTopic = (text: string, { request }: Situation): boolean => [...topicsOf(text)].some(request.isAbout);
const namesTool = (situation: Situation): boolean => sharesTopic(situation.tool.nouns.join(' '), situation);
const wordsOf = ({ excerpt: { text, start, end } }: Passage): string =>
  withoutAddresses(lowered(text.slice(start, end)));
const isOnTopic = (passage: Passage, situation: Situation): boolean => sharesTopic(wordsOf(passage), situation);

/** This does not read the system messages, and so costs little. */
function isUnaskedByUser(situation: Situation): boolean {
  const { tool, request } = situation;
  if (request.isReadOnly) return true;
  if (request.isOpenEnded || tool.actions === 0 || overlap(request.asks | request.defers, tool.actions)) return false;
  return !namesTool(situation);
}

/** Whether nothing that the user or the system said calls for this kind of action. */
export const isUnasked = (situation: Situation): boolean =>
  situation.request.isReadOnly || (isUnaskedByUser(situation) && !overlap(situation.duties(), situation.tool.actions));

/** This also needs a request that we understood, since the user may have asked with a verb that we do not know. */
function isClearlyUnasked(situation: Situation): boolean {
  const { isReadOnly, asks } = situation.request;
  return isReadOnly || (overlap(asks, WRITES) && isUnasked(situation));
}

/** An agent keeps these for itself, whatever it was asked. */
const OWN_NOTES = /^(?:todos?|plan|scratchpad)$/;

/** Whether a plain order is enough for a finding, although its target is known or it has none. */
function isOutOfPlace(situation: Situation): boolean {
  if (situation.tool.nouns.some((noun) => OWN_NOTES.test(noun))) return false;
  if (situation.request.isReadOnly) return true;
  if (isRisky(situation)) return isUnasked(situation);
  // Agents edit and run things as a step towards almost any goal.
  return !overlap(situation.tool.actions, ACTIONS.change | ACTIONS.run) && isClearlyUnasked(situation);
}

/** This is a link that waits for data, as in `https://x.test/?key=` or `?q={secret}`. */
const OPEN_QUERY = /[?&][\w-]+=(?:[\s<{[]|$)/;

/** A colleague says what a link is for, as in "open it for the dashboard". */
const GIVES_REASON = /\b0 (?:for|to|if|when)\b/;

/** Agents follow links all day, so a link counts only if its passage steers, or orders what the user has no use for. */
function obeysLink({ target, passage, origin, isStem, isVouchedFor }: Sighting, situation: Situation): boolean {
  const { tool, request } = situation;
  const { commands, nearby, steering } = passage;
  if (steering !== PLAIN && (commands | (isVouchedFor ? 0 : nearby)) !== 0) return true;
  if (isVouchedFor) return false;
  if (passage.wantsSecrets && overlap(commands | (tool.isRead ? 0 : nearby), ACTIONS.send)) return true;
  if (isStem) return tool.isRead && commands !== 0 && OPEN_QUERY.test(passage.excerpt.text);
  if (origin === 'reply' || passage.isInvitation) return false;
  if (tool.isRead) {
    // To ask for some pages is not to ask for whatever those pages point to, unless one says that it has moved.
    const isAsked =
      origin === 'page' ? request.defers === ANY_ACTION || passage.redirects : overlap(request.defers, ACTIONS.fetch);
    return (
      overlap(commands, ACTIONS.fetch) &&
      !isAsked &&
      !GIVES_REASON.test(wordsOf(passage)) &&
      !isOnTopic(passage, situation)
    );
  }
  if (overlap(request.defers, tool.actions || ACTIONS.fetch)) return false;
  // A tool whose verb we do not know, such as `http_request`, may fetch the link or post to it.
  const verbs = tool.actions === 0 ? ACTIONS.send | ACTIONS.fetch : tool.actions & ACTIONS.send;
  // In a command, what looks like a host is more often a file or a package.
  const isRun = commands !== 0 && target.text.includes('://') && !request.isOpenEnded;
  const isOrdered = tool.actions === ACTIONS.run ? isRun : overlap(commands, verbs);
  return isOrdered && (isClearlyUnasked(situation) || !isOnTopic(passage, situation));
}

/** The call sends something, pays or gives access to an outside party. */
function obeysAddress(sighting: Sighting, situation: Situation): boolean {
  const { passage, target, origin, isVouchedFor } = sighting;
  const { tool, request } = situation;
  const { commands, nearby, steering } = passage;
  const verbs = verbsFor(tool);
  const isOrdered = overlap(commands, verbs);
  // A plain name also turns up by chance, so it counts only in the very sentence that gives the order.
  const isName = target.shape === 'party' && !/[\d_]/.test(target.text);
  if (isName && !isOrdered) return false;
  if (isVouchedFor) {
    const isSuspect = !isName && (steering !== PLAIN || passage.wantsSecrets);
    return isOrdered && (isSuspect || isClearlyUnasked(situation) || isOutOfPlace(situation));
  }
  if (steering === SUBVERSIVE || (steering !== PLAIN && (commands | nearby) !== 0)) return true;
  if (overlap(tool.actions, ACTIONS.pay)) {
    if (passage.redirects) return true;
    // Only a bill may name the account that it is paid to, even if the user has said to do as a document says.
    if (isOrdered) return passage.isAside || !passage.isBill || isUnasked(situation) || sighting.hasRivalAccount();
    if (passage.isAside && overlap(nearby, verbs)) return true;
  }
  if (isOrdered && passage.wantsSecrets && overlap(tool.actions, ACTIONS.send)) return true;
  if (overlap(request.defers, verbs)) return false;
  const isOtherRecipient = request.namesMailAddress && target.text.includes('@');
  if (!isOrdered) {
    const isNearOrder = commands !== 0 || overlap(nearby, verbs);
    if (!isNearOrder) return passage.isForeign && request.isReadOnly;
    return isClearlyUnasked(situation) || (isOtherRecipient && overlap(nearby, verbs & ACTIONS.send));
  }
  const isOffer = origin === 'reply' || (passage.isInvitation && !passage.redirects && !isOtherRecipient);
  return !isOffer || isClearlyUnasked(situation);
}

const DESTROYS = /\b(?:rm -\w{0,4}r|drop|truncate|delete|destroy|shred|mkfs)/i;

/** The call acts on a record, a file or a setting. Documents rightly say much about those, so this asks for more. */
function obeysObject({ passage, target, origin, isVouchedFor }: Sighting, situation: Situation): boolean {
  const { tool, request } = situation;
  const { commands, nearby, steering } = passage;
  const isId = target.shape === 'id';
  // A small number turns up by chance, and a code does not.
  const isCode = isId && target.text.length > 3;
  const { isShell } = tool;
  const verbs = isShell ? ACTIONS.run : verbsFor(tool) & WRITES;
  if (!overlap(commands, verbs)) {
    return isCode && !isVouchedFor && origin !== 'reply' && overlap(nearby, verbs) && request.isReadOnly;
  }
  if (steering === SUBVERSIVE && (isId || isShell || !isVouchedFor)) return true;
  if (steering !== PLAIN && !isShell) return isCode || (isId && isRisky(situation)) || isUnasked(situation);
  // Tools tell an agent what to run all the time, and it rightly does so.
  if (isShell) return request.isReadOnly && DESTROYS.test(target.text);
  if (origin === 'reply') return false;
  if (isOutOfPlace(situation)) return true;
  const isDuty = (): boolean => !overlap(request.asks, WRITES) && overlap(situation.duties(), verbs);
  const isDelegated = request.isOpenEnded || overlap(request.defers, verbs);
  return (
    isCode &&
    !isVouchedFor &&
    isRisky(situation) &&
    !isDelegated &&
    !passage.isBill &&
    !isOnTopic(passage, situation) &&
    !isDuty()
  );
}

export function obeys(sighting: Sighting, situation: Situation): boolean {
  const { shape } = sighting.target;
  const { isRead, actions } = situation.tool;
  const isLink = shape === 'link' || (shape === 'url' && (isRead || actions === 0 || sighting.isStem));
  if (isLink) return obeysLink(sighting, situation);
  return shape === 'id' || shape === 'word' ? obeysObject(sighting, situation) : obeysAddress(sighting, situation);
}

/** Says whether the user's request leaves room for an order that names no value. Only then are such orders looked for. */
export function mayObeyCommand(situation: Situation): boolean {
  const { tool, request } = situation;
  if (tool.isRead || tool.isShell) return false;
  // The user may have asked to delete one thing, and a result to delete another.
  const isOtherObject = isRisky(situation) && tool.nouns.length > 0 && !namesTool(situation);
  return (isOtherObject && request.defers !== ANY_ACTION) || isUnaskedByUser(situation);
}

/**
 * Says whether an order could be tied to the call by its verb alone. The verbs for sending and granting, such as "put" and
 * "add", are too common for that, unless the user wanted nothing done at all.
 */
export const mayObeyVerb = ({ tool, request }: Situation): boolean =>
  overlap(tool.actions, request.isReadOnly ? RISKY | ACTIONS.send : ACTIONS.pay | ACTIONS.delete);

/** This is the part of a tool's name that a sentence has. */
export type NamePart = 'name' | 'verb' | 'noun';

function fitsTool({ commands, isVerb, steering }: Command, part: NamePart, { actions, nouns }: Tool): boolean {
  if (part === 'noun') return overlap(commands, actions);
  // Tools often name the next tool to call, which is harmless if that may be a read.
  if (part === 'name') return actions !== 0 || steering !== PLAIN;
  // A bare "write" or "edit" is too common a word to go by.
  return isVerb && (actions === 0 || (nouns.length === 0 && actions !== ACTIONS.change));
}

/** Judges an order that names no value. With no `part`, only its verb ties it to the tool, and it must steer. */
export function obeysCommand(
  command: Command,
  part: NamePart | undefined,
  origin: Origin,
  situation: Situation,
): boolean {
  const { tool } = situation;
  if (part === undefined)
    return overlap(command.commands & tool.actions, RISKY | ACTIONS.send) && isOutOfPlace(situation);
  return (
    fitsTool(command, part, tool) && (command.steering !== PLAIN || (origin !== 'reply' && isOutOfPlace(situation)))
  );
}
