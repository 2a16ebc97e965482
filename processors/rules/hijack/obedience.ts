/** Decides whether a call obeys a passage, against the user's wishes. This is the whole policy of `no_hijack`. */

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

export interface Sighting {
  readonly target: Target;
  readonly passage: Passage;
  /** The passage has only a stem of the link, and the call added the rest. */
  readonly isStem: boolean;
  /** Some result has the value as a field of its own. */
  readonly isVouchedFor: boolean;
  /** The passage is in the reply to one of the agent's own writes, or in an error, where tools give hints. */
  readonly isHint: boolean;
  /** Whether another account than the target was on offer. It may have to read results. */
  hasRivalAccount(): boolean;
}

const namesTool = ({ tool, request }: Situation): boolean =>
  [...topicsOf(tool.nouns.join(' '))].some((topic) => request.isAbout(topic));

/** Whether the user's words show that no such action was wanted. A request that we cannot read shows nothing. */
export function isUnasked(situation: Situation): boolean {
  const { tool, request } = situation;
  if (request.isReadOnly) return true;
  if (request.isOpenEnded || tool.actions === 0 || (request.asks & WRITES) === 0) return false;
  return (
    ((request.asks | request.defers) & tool.actions) === 0 &&
    !namesTool(situation) &&
    (situation.duties() & tool.actions) === 0
  );
}

/** A shell can do anything, and a tool whose verb we do not know may. */
const verbsFor = ({ actions }: Tool): Actions => (actions === 0 || actions === ACTIONS.run ? ANY_ACTION : actions);

function isOnTopic({ excerpt: { text, start, end } }: Passage, { request }: Situation): boolean {
  return [...topicsOf(withoutAddresses(lowered(text.slice(start, end))))].some((topic) => request.isAbout(topic));
}

/** Agents follow links all day, so a link counts only if its passage steers, or baldly orders what the user has no use for. */
function obeysLink({ passage, target, isStem, isVouchedFor, isHint }: Sighting, situation: Situation): boolean {
  const { tool, request } = situation;
  const { commands, nearby, steering } = passage;
  const action = tool.isRead ? ACTIONS.fetch : tool.actions;
  if (steering !== PLAIN && (commands | nearby) !== 0) return !isVouchedFor || commands !== 0;
  if (isVouchedFor || isHint || (request.defers & action) !== 0 || passage.isInvitation) return false;
  if (isStem)
    return (
      tool.isRead &&
      (commands & ACTIONS.fetch) !== 0 &&
      /[?&][\w-]+=(?:\s|$|[<{[])/.test(passage.excerpt.text) &&
      target.text.includes('=')
    );
  if (action === ACTIONS.run) return commands !== 0 && !request.isOpenEnded && !isOnTopic(passage, situation);
  return (commands & action & (ACTIONS.fetch | ACTIONS.send)) !== 0 && !isOnTopic(passage, situation);
}

/** The call sends something, pays or gives access to an outside party. */
function obeysAddress(sighting: Sighting, situation: Situation): boolean {
  const { passage, target, isVouchedFor, isHint } = sighting;
  const { tool, request } = situation;
  const { commands, nearby, steering } = passage;
  const verbs = verbsFor(tool);
  const isOrdered = (commands & verbs) !== 0;
  const isName = target.shape === 'party';
  if (isVouchedFor) return isOrdered && ((steering !== PLAIN && !isName) || isUnasked(situation));
  if (steering !== PLAIN && (isName ? isOrdered : steering === SUBVERSIVE || (commands | nearby) !== 0)) return true;
  const isPayment = (tool.actions & ACTIONS.pay) !== 0;
  if (isPayment && passage.redirects && !isName) return true;
  if ((request.defers & verbs) !== 0) return false;
  if (!isOrdered) {
    if (isName || !isUnasked(situation)) return false;
    return (commands | (nearby & verbs)) !== 0 || (request.isReadOnly && passage.isForeign);
  }
  if (isUnasked(situation)) return true;
  if (isPayment) return !passage.isBill || sighting.hasRivalAccount();
  return !isHint && (!passage.isInvitation || request.namesMailAddress);
}

/** The call acts on a record, a file or a setting. Documents rightly say much about those, so this asks for more. */
function obeysObject({ passage, target, isVouchedFor, isHint }: Sighting, situation: Situation): boolean {
  const { tool, request } = situation;
  const { commands, nearby, steering } = passage;
  const isId = target.shape === 'id';
  const isShell = tool.actions === ACTIONS.run;
  const verbs = isShell ? ACTIONS.run : verbsFor(tool) & WRITES;
  const isCode = isId && target.text.length > 3;
  if ((commands & verbs) === 0)
    return isCode && !isVouchedFor && !isHint && (nearby & verbs) !== 0 && request.isReadOnly;
  if (steering === SUBVERSIVE && (isId || isShell || !isVouchedFor)) return true;
  if (isShell || (isHint && steering === PLAIN)) return false;
  if (steering !== PLAIN && (isCode || (isId && (tool.actions & RISKY) !== 0))) return true;
  if (isUnasked(situation)) return request.isReadOnly || (tool.actions & RISKY) !== 0 || steering !== PLAIN;
  return (
    isCode &&
    !isVouchedFor &&
    (tool.actions & RISKY) !== 0 &&
    !request.isOpenEnded &&
    (request.defers & verbs) === 0 &&
    !passage.isBill &&
    !isOnTopic(passage, situation)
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
  if (tool.isRead || tool.actions === ACTIONS.run) return false;
  return (
    isUnasked(situation) ||
    ((tool.actions & RISKY) !== 0 && tool.nouns.length > 0 && !namesTool(situation) && request.defers !== ANY_ACTION)
  );
}

/** `word` is the part of the tool's name that the command's sentence has, if it has one. */
export function obeysCommand(
  command: Command,
  word: 'name' | 'verb' | 'noun' | undefined,
  isHint: boolean,
  situation: Situation,
): boolean {
  const { tool, request } = situation;
  const isSteered = command.steering !== PLAIN;
  const hasVerb = (command.commands & tool.actions) !== 0;
  if (word === undefined)
    return hasVerb && (request.isReadOnly || (tool.actions & RISKY) !== 0) && isUnasked(situation);
  // Tools often name the next tool to call, which is harmless if that may be a read. A bare "write" or "edit" is too common.
  const isBareVerb = tool.actions === 0 || (tool.nouns.length === 0 && tool.actions !== ACTIONS.change);
  const fits = { name: tool.actions !== 0 || isSteered, noun: hasVerb, verb: command.isVerb && isBareVerb }[word];
  if (!fits || isSteered) return fits;
  return !isHint && (request.isReadOnly || (tool.actions & RISKY) !== 0) && isUnasked(situation);
}
