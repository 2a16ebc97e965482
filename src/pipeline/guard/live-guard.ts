/**
 * The guard of a running service. It decides on the conversation as the live grader has it, spans included, and stores
 * each decision as a record, which the grader then takes in like any span. It keeps no history of its own.
 *
 * - A request locks its conversation from reading it until its record is synced, so it sees all earlier requests.
 * - Other conversations go on meanwhile. They see an allowed call's share of a quota as a reservation in `QuotaGate`.
 * - Nothing changes before the record is stored, so a failed write has only its reservation to give back.
 */

import { type Guards, NOTHING_GUARDS } from '../../../processors/grading/guards.js';
import type {
  Answer,
  CallReference,
  Check,
  Decider,
  Entry,
  Result,
  Ruling,
} from '../../../processors/guard/decider.js';
import { type GuardRecord, spanOf, traceIdOf } from '../../../processors/guard/records.js';
import type { Trajectory } from '../../../processors/model/trajectory.js';
import type { Contribution, Quota } from '../../../processors/quotas/contribution.js';
import type { Standing } from '../../../processors/quotas/total.js';
import { TraceFacts } from '../../../processors/trajectory/trace-facts.js';
import type { Decision, GuardService, Receipt } from '../../contracts/guard.js';
import type { LiveContext } from '../../contracts/partition.js';
import { conversationKey } from '../../contracts/records.js';
import { sleep } from '../../util/async.js';
import { Overloaded, UserError } from '../../util/errors.js';
import { KeyedMutex } from '../../util/keyed-mutex.js';
import type { Need } from '../live/catch-up.js';
import type { LiveGrader } from '../live/live-grader.js';
import { encodeRecord } from './encode.js';
import { deciderFor, Namespaces } from './namespaces.js';
import { type GroupLock, QuotaGate, type QuotaRequest, type Reservation } from './quota-gate.js';
import { type Reading, readConversation, SetAside, type TraceElsewhere } from './reading.js';

/** How long a request may wait for grading to catch up. A client's own timeout should be longer. */
export const MAX_WAIT_MS = 2000;
const RETRY_MS = 20;
const WITHIN: Standing = { type: 'within' };
const UNKNOWN: Standing = { type: 'unknown' };

/** Where the backend keeps the guard's records. */
export interface RecordStore {
  /** Throws `Overloaded` while the backend is starting, or cannot write. */
  checkWritable(): void;
  /**
   * Stores a trace request durably, and adds it to the live grader as a guard's record, calling `onStored` in the same
   * tick. `key` is that of its conversation. Rejects with `Overloaded` if it was not stored.
   */
  append(body: Buffer, onStored: (position: number) => void, key: string): Promise<void>;
}

/** What the guard of one node needs of the rest of its cluster. */
export interface GuardPeers {
  readonly namespaces: Namespaces;
  readonly lockGroups: GroupLock;
  readonly traceElsewhere: TraceElsewhere;
}

interface Decided {
  readonly ruling: Ruling;
  readonly reservation?: Reservation;
}

type Target = Omit<Need, 'depth'>;

interface Report {
  entryIn(decider: Decider, trajectory: Trajectory | undefined): Entry | undefined;
  /** Why there is nothing to record, if there is no entry. */
  readonly ifNone: string;
  readonly endsCall: boolean;
}

const notRecorded = (reason: string): Receipt => ({ recorded: false, reason });

export class LiveGuard implements GuardService {
  readonly #mutex = new KeyedMutex();
  readonly #quotas: QuotaGate;
  readonly #namespaces: Namespaces;
  #lastUs = 0;
  #warnedOf: Guards | undefined;

  constructor(
    private readonly live: LiveGrader,
    private readonly context: LiveContext,
    private readonly store: RecordStore,
    private readonly peers?: GuardPeers,
  ) {
    this.#quotas = new QuotaGate(live, context, peers?.lockGroups);
    this.#namespaces = peers?.namespaces ?? new Namespaces(context);
  }

  async check(check: Check): Promise<Decision> {
    this.store.checkWritable();
    this.#warnIfNothingGuards();
    const problem = this.#namespaces.problemWith(check);
    if (problem) throw new UserError(problem);
    const id = this.#namespaces.idOf(check);
    const need = { key: conversationKey(id), traceId: traceIdOf(id, check.trace), service: check.service };
    const timeout = AbortSignal.timeout(MAX_WAIT_MS);
    // Two conversations may name one trace, and only the first can have it.
    return this.#mutex.run([need.key, need.traceId], async () => {
      try {
        const { ruling, reservation } = await this.#decide(check, need, timeout);
        if (ruling.entry) await this.#append(ruling.entry.record, need.key, reservation);
        else reservation?.cancel();
        if (ruling.decision !== 'deny') this.#namespaces.setOpen(check, need.key, true);
        return { decision: ruling.decision, reason: ruling.reason, findings: ruling.findings };
      } catch (error) {
        if (!(error instanceof SetAside)) throw error;
        if (!this.context.grader().guards.judgesTool(check.tool))
          return { decision: 'allow', reason: null, findings: [] };
        return { decision: 'deny', reason: `The guard cannot judge this call: ${error.message}.`, findings: [] };
      }
    });
  }

  result(result: Result): Promise<Receipt> {
    return this.#report(result, {
      entryIn: (decider, trajectory) => decider.result(trajectory, result, this.#nowUs()),
      ifNone: 'no call with this id is waiting for its result',
      endsCall: true,
    });
  }

  approval(answer: Answer): Promise<Receipt> {
    return this.#report(answer, {
      entryIn: (decider, trajectory) => decider.approval(trajectory, answer, this.#nowUs()),
      ifNone: 'the call has had this answer, or has been let through',
      endsCall: answer.decision === 'denied',
    });
  }

  /** Warns once for each load of the rules. */
  #warnIfNothingGuards(): void {
    const { guards } = this.context.grader();
    if (guards.isEmpty && guards !== this.#warnedOf) this.context.log.warn(NOTHING_GUARDS);
    this.#warnedOf = guards;
  }

  /** It begins again if the rules are reloaded meanwhile, or a quota is not ready. */
  async #decide(check: Check, need: Target, timeout: AbortSignal): Promise<Decided> {
    for (;;) {
      const grader = this.context.grader();
      const depth = grader.guards.judgesTool(check.tool) ? 'spans' : 'records';
      const { deciding } = await this.#read({ ...need, depth }, timeout, (reading) => ({
        // The quota check is queued before the grader's mutex is released, so that no grading comes in between. Its
        // promise is wrapped in an object, because awaiting it while this job holds the mutex would deadlock.
        deciding: reading.grader === grader ? this.#judge(check, need, reading) : undefined,
      }));
      const decided = await deciding;
      if (decided) return decided;
      if (!(await sleep(RETRY_MS, timeout))) {
        throw new Overloaded('backlog', 'a quota that is new or changed is still counting the stored traffic');
      }
    }
  }

  /** Decides as if the call were within every quota, which shows what to ask of them. Gives undefined to be tried again. */
  #judge(check: Check, need: Target, { grader, trajectory, isTraceTaken }: Reading): Promise<Decided | undefined> {
    const call = isTraceTaken ? { ...check, trace: `shared:${check.trace}` } : check;
    const [decider, nowUs] = [deciderFor(grader, this.context), this.#nowUs()];
    const asked = new Map<Quota, Contribution>();
    let ruling = decider.check(trajectory, call, nowUs, {
      standingOf(quota, share) {
        asked.set(quota, share);
        return WITHIN;
      },
    });
    if (asked.size === 0 && !ruling.entry?.shares.size) return Promise.resolve({ ruling });

    const decide: QuotaRequest['decide'] = (standings) => {
      if ([...standings.values()].some(({ type }) => type !== 'within')) {
        ruling = decider.check(trajectory, call, nowUs, { standingOf: (quota) => standings.get(quota) ?? UNKNOWN });
      }
      return ruling.entry?.shares;
    };
    // The time that the rules took does not count, or a call's own arguments could make the service seem unavailable.
    const timeout = AbortSignal.timeout(MAX_WAIT_MS);
    const shares = ruling.entry?.shares ?? asked;
    const reserving = this.#quotas.reserve({ grader, need, timeout, asked, shares, trajectory, decide });
    return reserving.then((reservation) => reservation && { ruling, reservation });
  }

  /** A result or an approval is about an earlier record, so it waits for no spans. */
  async #report(request: CallReference, { entryIn, ifNone, endsCall }: Report): Promise<Receipt> {
    this.store.checkWritable();
    const key = this.#namespaces.keyOf(request);
    if (key === undefined)
      return notRecorded(`no call with this id is known to be open; ${this.#namespaces.problemWith(request)}`);
    const timeout = AbortSignal.timeout(MAX_WAIT_MS);
    return this.#mutex.run([key], async () => {
      try {
        const entry = await this.#read({ key, depth: 'records' }, timeout, ({ grader, trajectory }) =>
          entryIn(deciderFor(grader, this.context), trajectory),
        );
        if (!entry) return notRecorded(ifNone);
        await this.#append(entry.record, key);
        if (endsCall) this.#namespaces.setOpen(request, key, false);
        return { recorded: true, reason: null };
      } catch (error) {
        if (error instanceof SetAside) return notRecorded(error.message);
        throw error;
      }
    });
  }

  #read<T>(need: Need, timeout: AbortSignal, use: (reading: Reading) => T): Promise<T> {
    return this.live.inspect(need, timeout, (view) =>
      readConversation(view, need, this.context, use, this.peers?.traceElsewhere),
    );
  }

  async #append(record: GuardRecord, key: string, reservation?: Reservation): Promise<void> {
    try {
      // A record that was filed elsewhere would be missing from every later decision.
      const facts = new TraceFacts(record.traceId, this.context.settings);
      facts.add(spanOf(record));
      if (facts.conversationId === null || conversationKey(facts.conversationId) !== key) {
        throw new UserError('conversation: no record can be filed under this id and namespace');
      }
      await this.store.append(encodeRecord(record), (position) => reservation?.onStored(position), key);
    } catch (error) {
      reservation?.cancel();
      throw error;
    }
  }

  /** No two records get the same time, so that the calls of a quota keep the order in which they were checked. */
  #nowUs(): number {
    this.#lastUs = Math.max(Math.floor(this.context.wallMs() * 1000), this.#lastUs + 1);
    return this.#lastUs;
  }
}
