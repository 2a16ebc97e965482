/** Finds what the user said to the outermost agent, and what it answered. A sub-agent's "user" is only a model. */

import { type HistorySummary, isRun, isWork } from '../model/facts.js';
import type { Message } from '../model/trajectory.js';
import { type Lazy, learning, peek, setLazy } from '../util/lazy.js';
import type { TraceDraft, TurnDraft } from './drafts.js';
import { shortKey } from './keys.js';
import { type Edge, PLACE, type Placed } from './order.js';
import { encloses, ROUNDING_MS } from './trace-summary.js';
import type { SpanNode } from './tree.js';

/** A round is one request to the outermost agent. A trace has several if an application span encloses them. */
interface Round {
  readonly first: SpanNode;
  /** These runs and chains contain all the round's work, outermost first. */
  readonly runs: SpanNode[];
  readonly turns: TurnDraft[];
}

type LastUser = HistorySummary['user'];
type Text = Lazy<string | null>;

/** Long texts are compared by their hashes, so that none has to stay in memory or be read again. */
export const keyOf = learning((text: string | null): string | null => text && shortKey(text));

/** Holds what the user has said so far. Few runs ever ask, so it is indexed only then. */
class SeenTexts {
  readonly #keys = new Set<string | null>();
  readonly #unindexed: Text[] = [];

  add(text: Text): void {
    this.#unindexed.push(text);
  }

  has(text: Text): boolean {
    for (const each of this.#unindexed.splice(0)) this.#keys.add(keyOf(each));
    return this.#keys.has(keyOf(text));
  }
}

/** At most this many nested spans of one run are searched for its input and output. */
const MAX_LAYERS = 8;

function roundsOf(trace: TraceDraft): Round[] {
  const work = trace.nodes.filter(({ span }) => isWork(span));
  const isOuter = (node: SpanNode): boolean =>
    (isRun(node.span) || (node.span.role === 'chain' && !node.container && node.parent?.span.role !== 'chain')) &&
    // A span whose parent is missing, and which does not contain the first work, may well be a sub-agent.
    (node.rooted || node.container !== undefined || contains(node, work[0]));
  const rounds: Round[] = [];
  const roundOf = new Map<SpanNode | undefined, Round>();
  for (const node of trace.nodes) {
    // Neither a tool's span nor anything beneath it is part of the outermost run.
    if (node.tool || node.span.role === 'tool') continue;
    const inherited = roundOf.get(node.parent);
    if (inherited) roundOf.set(node, inherited);
    if (!isOuter(node)) continue;
    const last = rounds.at(-1);
    if (inherited) {
      const isSameAgent = (inherited.runs.at(-1)?.agent ?? node.agent) === node.agent;
      const isWhole = contains(node, work[0]) && contains(node, work.at(-1));
      if (isSameAgent && isWhole && inherited.runs.length < MAX_LAYERS) inherited.runs.push(node);
    } else if (
      !last ||
      (isRun(node.span) && node.agent === last.first.agent && node.span.startMs + ROUNDING_MS >= last.first.span.endMs)
    ) {
      rounds.push({ first: node, runs: [node], turns: [] });
      roundOf.set(node, rounds.at(-1) as Round);
    }
  }
  // If a model call precedes the first run, and that run has no input, the outermost agent has no span.
  const firstTurn = trace.turns.find(({ node }) => !node.tool);
  const firstRun = rounds[0]?.first;
  if (firstRun && !firstRun.span.input && firstTurn && firstTurn.startMs < firstRun.span.startMs) rounds.length = 0;
  if (rounds.length === 0 && work[0]) rounds.push({ first: work[0], runs: [], turns: [] });
  let at = 0;
  for (const turn of trace.turns) {
    while (turn.startMs >= (rounds[at + 1]?.first.span.startMs ?? Number.POSITIVE_INFINITY)) at++;
    if (!turn.node.tool) rounds[at]?.turns.push(turn);
  }
  return rounds;
}

/** Compares by time, and allows for a child that outlives its parent. */
const contains = ({ span }: SpanNode, work: SpanNode | undefined): boolean =>
  !work || encloses(span, work.span) || (span.startMs <= work.span.startMs && work.span.startMs < span.endMs);

/** Log records of one millisecond have no order, so the new message is the one that was not said before. */
function loggedMessage({ trace, spans }: TurnDraft, seen: SeenTexts): LastUser {
  const logs = spans.flatMap(({ span }) => trace.userLogs.get(span.spanId) ?? []);
  const latest = logs
    .filter(({ timeMs }) => timeMs === logs.at(-1)?.timeMs)
    .map(({ fields }) => (peek(fields, 'userText') ?? null) as Text);
  if (logs.length === 0) return undefined;
  const fresh = latest.length > 1 ? latest.filter((text) => !seen.has(text)) : latest;
  const user: LastUser = { text: null, isNew: true };
  return fresh.length === 1 ? setLazy(user, 'text', fresh[0] ?? null) : user;
}

function userMessage({ runs, turns }: Round, seen: SeenTexts): LastUser {
  for (const { span } of runs) {
    const user = span.input?.summary().user;
    if (user) return user;
  }
  const [turn] = turns;
  if (!turn || !isOutermost(turn, runs)) return undefined;
  return turn.input?.summary().user ?? loggedMessage(turn, seen);
}

/** Tells whether a turn belongs to the outermost agent, or to one that it only passes the work to. */
function isOutermost({ node }: TurnDraft, runs: readonly SpanNode[]): boolean {
  const agent = runs.find(({ span }) => span.agent)?.agent;
  return agent === undefined ? runs.length > 0 || !node.agentSpan : agent === node.agent || !node.agentSpan?.span.input;
}

/** Where the provider keeps the history, a run that resumes is given nothing but the decision. */
const startsWithDecision = ({ runs }: Round): boolean =>
  runs.some(({ span }) => span.input?.lastNotes().some(({ type }) => type === 'decision'));

const replyText = (turn: TurnDraft | undefined): Text | undefined => peek(turn?.reply, 'text') as Text | undefined;

/** Returns null when there was an answer but its text is unknown, and undefined when there was none. */
function answerOf({ runs, turns }: Round, ended: boolean): Text | undefined {
  const turn = turns.at(-1);
  for (const run of runs) {
    // A chain that more work followed was only a part of the run.
    const answer =
      isRun(run.span) || contains(run, turn?.node) ? peek(run.span.output?.summary(), 'answer') : undefined;
    if (answer !== undefined) return answer as Text;
  }
  if (turn && (turn.calls.length > 0 || turn.spans.some(({ span }) => span.wantsTools))) return undefined;
  return (turn && isOutermost(turn, runs) ? replyText(turn) : undefined) ?? (ended ? null : undefined);
}

export class MessageFinder {
  readonly #seen = new SeenTexts();
  #lastUserText: Text | undefined;

  /** Call this for each trace of a conversation, in order. */
  messagesOf(trace: TraceDraft): Message[] {
    const messages: Placed<Message>[] = [];
    const add = (role: Message['role'], text: Text, node: SpanNode, atMs: number, edge?: Edge): void => {
      // A quarter of a millisecond breaks ties, so that a message comes before the work that starts with it.
      const placeMs = role === 'user' ? atMs - 0.25 : atMs;
      const place = { service: node.span.origin.service, startMs: placeMs, endMs: placeMs, edge };
      const message: Placed<Message> = {
        role,
        text: null,
        traceId: trace.facts.traceId,
        startMs: atMs,
        endMs: atMs,
        [PLACE]: place,
      };
      messages.push(setLazy(message, 'text', text));
      if (role !== 'user') return;
      this.#seen.add(text);
      this.#lastUserText = text;
    };
    const rounds = roundsOf(trace);
    for (const round of rounds) {
      const { first, runs, turns } = round;
      const user = userMessage(round, this.#seen);
      // A run that resumes replays the message that started it.
      const said = peek(user, 'text') ?? null;
      const isNew = user
        ? user.isNew || this.#lastUserText === undefined || keyOf(said) !== keyOf(this.#lastUserText)
        : this.#lastUserText === undefined || !startsWithDecision(round);
      if (isNew) {
        add('user', said, first, first.span.startMs, round === rounds[0] ? 'first' : undefined);
      }
      for (const { previous, input, node, startMs } of runs.length === 0 ? turns : []) {
        const next = previous && replyText(previous) && previous.calls.length === 0 ? input?.summary() : undefined;
        if (!previous || !next?.user?.isNew || next.replyCount === 0) continue;
        add('assistant', replyText(previous) ?? null, previous.node, previous.endMs);
        add('user', peek(next.user, 'text') ?? null, node, startMs);
      }
      const answer = answerOf(round, trace.ended);
      const endMs = Math.max(first.span.endMs, turns.at(-1)?.endMs ?? 0);
      if (answer !== undefined)
        add('assistant', answer, first, endMs, round === rounds.at(-1) && trace.ended ? 'last' : undefined);
    }
    return messages;
  }
}
