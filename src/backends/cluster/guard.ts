/**
 * The guard across a cluster. Any node takes a request, and passes it to the owner of its conversation.
 *
 * - A check first waits until all that the cluster had acknowledged is in the index, so it sees the whole conversation.
 * - A record is published under a subject that no consumer follows, and counts only by the owner's commit. An answer that
 *   has no record waits for a seal too. So a former owner can allow nothing.
 * - Checks that add to one group of a quota take turns, by a lock in the log, from before they read the sum until their
 *   commit. A lock needs no timeout: the claim that ends it also fences off whatever was decided under it.
 */

import { createHmac, randomUUID } from 'node:crypto';
import type { Answer, Check, Result } from '../../../processors/guard/decider.js';
import { traceIdIn } from '../../../processors/guard/records.js';
import type { Decision, GuardService, Receipt } from '../../contracts/guard.js';
import { storedItems } from '../../otlp/decode.js';
import { LiveGuard, MAX_WAIT_MS } from '../../pipeline/guard/live-guard.js';
import { Namespaces, type OpenCall } from '../../pipeline/guard/namespaces.js';
import type { TraceElsewhere } from '../../pipeline/guard/reading.js';
import { loadTraces } from '../../pipeline/rebuild.js';
import { Overloaded, UserError } from '../../util/errors.js';
import { OwnerRequests } from './owner-requests.js';
import { partitionOf } from './partitions.js';
import { barrierSubject, recordsSubject } from './streams.js';
import type { Term, TermContext } from './term.js';

const TIMEOUT_MS = 3 * MAX_WAIT_MS;
/** A lock's name is in a seal, which cannot be erased, so it is a short hash. A collision only makes a check wait. */
const LOCK_NAME_DIGITS = 4;

type Request = { readonly check: Check } | { readonly result: Result } | { readonly approval: Answer };

export class ClusterGuard implements GuardService {
  readonly #owners: OwnerRequests<Request, Decision | Receipt>;
  readonly #namespaces: Namespaces;

  constructor(private readonly context: TermContext) {
    const { broker } = context.streams.state;
    const subject = broker.subject('calls');
    this.#owners = new OwnerRequests(broker, 'guard', TIMEOUT_MS);
    const node = randomUUID();
    this.#namespaces = new Namespaces(context.grading, (call) =>
      broker.connection.publish(subject, JSON.stringify([node, call])),
    );
    broker.connection.subscribe(subject, {
      callback: (error, message) => {
        const [from, call] = error ? [] : message.json<[string, OpenCall]>();
        if (call && from !== node) this.#namespaces.note(call);
      },
    });
  }

  check(check: Check): Promise<Decision> {
    return this.#ask({ check }) as Promise<Decision>;
  }

  result(result: Result): Promise<Receipt> {
    return this.#ask({ result }) as Promise<Receipt>;
  }

  approval(approval: Answer): Promise<Receipt> {
    return this.#ask({ approval }) as Promise<Receipt>;
  }

  /** Answers for a term's conversations, until it is over. */
  serve(term: Term): void {
    const { live, log, assignment, signal } = term;
    const guard = new LiveGuard(
      live,
      this.context.grading,
      { checkWritable() {}, append: (body, onStored, key) => this.#append(term, body, key).then(onStored) },
      {
        namespaces: this.#namespaces,
        traceElsewhere: (traceId) => this.#traceElsewhere(term, traceId),
        lockGroups: (shares, timeout) =>
          log.lock(
            shares.map(([{ series }, { group }]) => this.#lockName('group', series, group)),
            timeout,
          ),
      },
    );
    const answer = async (request: Request): Promise<Decision | Receipt> => {
      const key = this.#keyOf(request);
      if (key !== undefined && !assignment.owns(key)) throw new Error('another node has its conversation');
      if ('check' in request) return this.#check(term, guard, request.check, key as string);
      return 'result' in request ? guard.result(request.result) : guard.approval(request.approval);
    };
    this.#owners.serve(assignment.partitions, (request) => log.fenced(() => answer(request)), signal);
  }

  /** A request whose conversation is unknown goes to any owner, which answers that it knows no such call. */
  async #ask(request: Request): Promise<Decision | Receipt> {
    return this.#owners.ask(partitionOf(this.#keyOf(request) ?? '', this.context.partitions), request);
  }

  #keyOf(request: Request): string | undefined {
    if (!('check' in request)) return this.#namespaces.keyOf('result' in request ? request.result : request.approval);
    const problem = this.#namespaces.problemWith(request.check);
    if (problem) throw new UserError(problem);
    return this.#namespaces.keyOf(request.check);
  }

  async #check({ log }: Term, guard: LiveGuard, check: Check, key: string): Promise<Decision> {
    const { catalog, grading, partitions } = this.context;
    const timeout = AbortSignal.timeout(MAX_WAIT_MS);
    if (grading.grader().guards.judgesTool(check.tool)) await this.#catchUp(timeout);
    const traceId = traceIdIn(check.trace);
    if (!traceId || catalog.trace(traceId, partitionOf(key, partitions))?.key === key) return guard.check(check);
    // Two conversations may name one trace, and only the first can have it.
    const unlock = await log.lock([this.#lockName('trace', traceId)], timeout);
    return guard.check(check).finally(unlock);
  }

  /** Waits until every span that any node has acknowledged is in the index, in the one row of its trace. */
  async #catchUp(timeout: AbortSignal): Promise<void> {
    const { streams, replica, grading } = this.context;
    const askedMs = grading.clock.nowMs();
    const barrier = await streams.spans.publish(barrierSubject(streams.spans), { signal: 'traces', isUrgent: true });
    replica.noteEnd(askedMs, barrier);
    await replica
      .waitUntil(() => replica.position() >= barrier && replica.watermark.ms >= askedMs, timeout)
      .catch(() => Promise.reject(new Overloaded('backlog', 'some partition has no owner, or its grading is behind')));
  }

  async #append({ live, assignment }: Term, body: Buffer, key: string): Promise<number> {
    const { streams, requests } = this.context;
    if (!assignment.isHeld()) throw new Error('a lease is over');
    const position = await streams.spans.publish(recordsSubject(streams.spans, key), { signal: 'traces' }, body);
    requests.keep(position, body);
    for (const record of storedItems('traces', body)) await live.commitRecord(record, position);
    return position;
  }

  /** Spans that have yet to name their conversation lie in the partition of their trace id. */
  #traceElsewhere({ assignment }: Term, traceId: string): ReturnType<TraceElsewhere> {
    const { catalog, replica, requests, grading } = this.context;
    const rows = replica.placement.rowsOf([traceId]).get(traceId) ?? [];
    const [main] = rows;
    if (!main || rows.some(({ place }) => assignment.partitions.includes(place))) return undefined;
    const record = catalog.trace(traceId, main.place);
    const { settings } = grading;
    return (
      record && { key: record.key, load: ({ attributes }) => loadTraces([record], { requests, settings, attributes }) }
    );
  }

  /** A check may hold the lock of a trace while it waits for that of a group, so the two kinds never share a name. */
  #lockName(kind: 'trace' | 'group', ...parts: readonly string[]): string {
    const digest = createHmac('sha256', this.context.streams.key).update(parts.join(' ')).digest('hex');
    return `${kind} ${digest.slice(0, LOCK_NAME_DIGITS)}`;
  }
}
