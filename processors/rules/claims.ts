import { z } from 'zod';
import type { TextRange } from '../detectors/detector.js';
import { type Json, member } from '../json/value.js';
import type { Message, Step } from '../model/trajectory.js';
import { append, getOrCreate } from '../util/lists.js';
import { type CapturedAnswer, isCaptured, unreadAnswer } from './answers/answers.js';
import { type StepCondition, stepCondition } from './cel/condition.js';
import { defineRule, type Evidence } from './define.js';
import {
  assuming,
  both,
  capturedValue,
  cite,
  isUnknown,
  missingBefore,
  type Observation,
  readableAt,
  type Truth,
  type Unknown,
} from './observations.js';
import { type Pattern, pattern } from './pattern.js';
import { okCalls, type Selected, type Selector } from './selector.js';

/** Its range, and those of its groups, are in the text of the answer. */
interface Claim extends TextRange {
  /** These are the named groups that took part in the match. */
  readonly groups: readonly Group[];
}

interface Group extends TextRange {
  readonly name: string;
  readonly text: string;
}

// A group such as `[\d.,]+` also takes the full stop or comma after a number.
const NUMERAL = /^([+-]?)(\d{1,3}(?:,\d{3}){1,20}|\d{0,60})(?:\.(\d{0,60}))?[.,]?$/;

/** Returns a key that is equal for the same number, however it is written, and otherwise for the same text. */
function comparable(value: Json | undefined): string | null {
  if (value === undefined || typeof value === 'object') return null;
  const text = String(value);
  const [, sign, whole, fraction = ''] = NUMERAL.exec(text) ?? [];
  if (whole === undefined || whole + fraction === '') return `"${text}`;
  return `${sign === '-' ? '-' : ''}${whole.replaceAll(',', '').replace(/^0+/, '')}.${fraction.replace(/0+$/, '')}`;
}

const valuesOf = (groups: readonly Group[]): string[][] => groups.map(({ name, text }) => [name, text]);

function claimsIn(text: string, says: Pattern): Claim[] {
  const claims = new Map<string, Claim>();
  const names = Object.keys(says.namedGroups());
  for (const matcher = says.matcher(text); matcher.find(); ) {
    const groups = names.flatMap((name) => {
      const found = matcher.group(name);
      return found === null ? [] : [{ name, text: found, start: matcher.start(name), end: matcher.end(name) }];
    });
    const key = JSON.stringify(valuesOf(groups));
    if (!claims.has(key)) claims.set(key, { start: matcher.start(), end: matcher.end(), groups });
  }
  return [...claims.values()];
}

/** Blanks each match with as many characters, so that ranges still fit the answer. */
function blanked(text: string, ignore: Pattern): string {
  let kept = '';
  for (const matcher = ignore.matcher(text); matcher.find(); ) {
    kept += text.slice(kept.length, matcher.start()).padEnd(matcher.end() - kept.length, '\0');
  }
  return kept + text.slice(kept.length);
}

interface Wording {
  readonly says: Pattern;
  readonly unless?: Pattern | undefined;
  readonly ignore?: Pattern | undefined;
}

function claimsMadeBy(answer: string, { says, unless, ignore }: Wording): Claim[] {
  // Most answers make no claim, and then one search is enough.
  if ((unless || ignore) && !says.test(answer)) return [];
  const text = ignore ? blanked(answer, ignore) : answer;
  return unless?.test(text) ? [] : claimsIn(text, says);
}

/** This stands in an index for an argument that could not be read, and so may have any value. */
const UNREAD = false;

/** Indexes the steps by their arguments of these names. `unreadSets` has each combination of those that is unread. */
function indexBy(
  selected: readonly Selected[],
  names: readonly string[],
): { steps: Map<string, Selected[]>; unreadSets: boolean[][] } {
  const steps = new Map<string, Selected[]>();
  const unreadSets = new Map<string, boolean[]>();
  for (const { step, matched } of selected) {
    const readable = names.map((name) => readableAt(step, 'args', [name]));
    const unread = readable.map(isUnknown);
    const values = names.map((name, at) => (unread[at] ? UNREAD : comparable(member(capturedValue(step.args), name))));
    append(steps, JSON.stringify(values), {
      step,
      matched: matched === true ? (readable.find(isUnknown) ?? true) : matched,
    });
    unreadSets.set(unread.join(), unread);
  }
  return { steps, unreadSets: [...unreadSets.values()] };
}

/** Returns a lookup of the steps that could back a claim, by the values that the claim names. */
function backersAmong(selected: readonly Selected[]): (claim: Claim) => Selected[][] {
  const indexes = new Map<string, ReturnType<typeof indexBy>>();
  return ({ groups }) => {
    const names = groups.map(({ name }) => name);
    const { steps, unreadSets } = getOrCreate(indexes, names.join(), () => indexBy(selected, names));
    return unreadSets.map(
      (unread) =>
        steps.get(JSON.stringify(groups.map(({ text }, at) => (unread[at] ? UNREAD : comparable(text))))) ?? [],
    );
  };
}

function cameBeforeAnswer({ step, matched }: Selected, answer: Message, { order }: Evidence): Truth {
  const precedence = order(step, answer);
  if (precedence !== 'unknown') return precedence === 'before' && matched;
  return both(matched, { reason: 'unknown_order', message: `it is not known whether ${cite(step)} came first` });
}

function isBacked(answer: CapturedAnswer, backers: readonly Selected[][], evidence: Evidence): Truth {
  let best: Truth = false;
  for (const list of backers) {
    for (const backer of list) {
      best = cameBeforeAnswer(backer, answer, evidence) || best;
      if (best === true) return true;
    }
  }
  return best;
}

interface Standing {
  readonly backed: Truth;
  /** This is the latest step that is known to be selected. */
  readonly step?: Step;
}

/** Tests `latest` on the last of `selected` before the answer. With no such step, nothing speaks against the answer. */
function standingByLatest(
  answer: Message,
  selected: readonly Selected[],
  latest: StepCondition,
  evidence: Evidence,
): Standing {
  // Any step that may be the last one may decide, so the answer is known only if they all agree.
  const possible = new Set<boolean>();
  let doubt: Unknown | undefined;
  const last = selected.findLast((each) => {
    const isCandidate = cameBeforeAnswer(each, answer, evidence);
    if (isCandidate === false) return false;
    const holds = latest.holds(each.step, evidence);
    for (const value of isUnknown(holds) ? [true, false] : [holds]) possible.add(value);
    doubt ??= [holds, isCandidate].find(isUnknown);
    return isCandidate === true;
  });
  if (!last) possible.add(true);
  return { backed: possible.size > 1 ? (doubt as Unknown) : possible.has(true), step: last?.step };
}

/** Keeps the last answer to each request. */
function lastAnswers({ messages }: Evidence): Message[] {
  const isFollowed = (message: Message, next: Message | undefined): boolean =>
    next?.role === 'assistant' && next.traceId === message.traceId;
  return messages.filter((message, at) => message.role === 'assistant' && !isFollowed(message, messages[at + 1]));
}

type Excerpt = (range: TextRange) => string;

/** A pattern may take only part of a value, or none of the words that give it away. So the answer is masked first. */
function unbacked(
  claim: Claim,
  excerpt: Excerpt,
  calls: Selector,
  latest: Step | undefined,
  { quote }: Evidence,
): string {
  const said = `the answer says ${quote(excerpt(claim))}`;
  if (latest) return `${said}, but the latest step that could back it, ${cite(latest)}, does not`;
  const values = claim.groups.map((group) => `${group.name} ${quote(excerpt(group), [group.name])}`).join(' and ');
  return `${said}, and no ${calls.description}${values && ` with ${values}`} backs it`;
}

export const claims = defineRule({
  type: 'claims',
  kind: 'outcome',
  scope: 'conversation',
  options: z.strictObject({
    says: pattern,
    unless: pattern.optional().describe('An answer that also matches this makes no claim'),
    ignore: pattern.optional().describe('`says` and `unless` do not see the text that this matches'),
    answers: z.enum(['all', 'last']).default('all').describe('`last` reads only the last answer to each request'),
    calls: okCalls.prefault({}),
    latest: stepCondition
      .optional()
      .describe('Only the latest earlier step of `calls` counts, and this must hold of it'),
  }),
  check(evidence, { says, unless, ignore, answers: which, calls, latest }) {
    const said =
      which === 'last' ? lastAnswers(evidence) : evidence.messages.filter(({ role }) => role === 'assistant');
    const [answers, unread] = [said.filter(isCaptured), said.filter((answer) => !isCaptured(answer))];
    const made = answers.flatMap((answer) =>
      claimsMadeBy(answer.text, { says, unless, ignore }).map((claim) => ({ answer, claim })),
    );
    const selected = made.length > 0 || (latest && unread.length > 0) ? calls.select(evidence) : [];
    const backersOf = backersAmong(selected);
    const standingOf = (answer: CapturedAnswer, claim: Claim): Standing => {
      const backers = backersOf(claim);
      if (!latest) return { backed: isBacked(answer, backers, evidence) };
      const ordered = backers.length > 1 ? backers.flat().sort((a, b) => a.step.index - b.step.index) : backers[0];
      return standingByLatest(answer, ordered ?? [], latest, evidence);
    };
    const excerpts = new Map<CapturedAnswer, Excerpt>();
    const excerptsOf = (answer: CapturedAnswer): Excerpt =>
      getOrCreate(excerpts, answer, () => evidence.masker.excerpts(answer.text));
    const observations = new Map<string, Observation>();
    let applies = false;
    for (const { answer, claim } of made) {
      const { traceId } = answer;
      const key = JSON.stringify([traceId, valuesOf(claim.groups)]);
      const earlier = observations.get(key);
      if (earlier && earlier.basis !== 'undecided') continue;
      const { backed, step } = standingOf(answer, claim);
      applies ||= !latest || step !== undefined;
      if (backed === true || (earlier && backed !== false)) continue;
      const details = { path: 'output', key, traceId, due: 'closed' } as const;
      const finding = missingBefore(null, unbacked(claim, excerptsOf(answer), calls, step, evidence), details);
      observations.set(key, assuming(backed || true, finding));
    }
    // An answer that was not captured does not matter if it would be backed whatever it claimed.
    const isHarmless = (answer: Message): boolean =>
      latest !== undefined &&
      Object.keys(says.namedGroups()).length === 0 &&
      standingByLatest(answer, selected, latest, evidence).backed === true;
    const unknowns = unread.filter((answer) => !isHarmless(answer)).map(({ traceId }) => unreadAnswer(traceId));
    // Lost steps can back a claim, but cannot make one. They undo its backing only if the latest step decides.
    const despite = latest && made.length + unread.length > 0 ? [] : (['missing_steps', 'unread_spans'] as const);
    return { observations: [...observations.values(), ...unknowns], applies, despite };
  },
});
