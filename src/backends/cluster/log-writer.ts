/**
 * One node's writes to the log, for one claim. A commit goes in this order, and a successor finishes what is left:
 *
 * 1. the changes, and then the seal;
 * 2. once the log has accepted the seal, its notices, each with an id that JetStream drops a repeat of;
 * 3. the next seal says that they are posted.
 *
 * One write is under way at a time. Each throws, and halts the term, if another node has claimed one of the partitions.
 */

import { randomUUID } from 'node:crypto';
import { groupBy } from '../../../processors/util/lists.js';
import type { ChangeLists, Changes } from '../../contracts/records.js';
import { Overloaded } from '../../util/errors.js';
import { Mutex } from '../../util/mutex.js';
import { retry } from '../../util/retry.js';
import { type LogLabel, type Mention, packChanges, type SealContents } from './log.js';
import type { Assignment } from './partitions.js';
import { nameOfAlert, type Replica } from './replica.js';
import type { Stream } from './stream.js';

const NOTICE_FEEDS = ['alerts', 'evaluations'] as const;
/** An idle node still seals now and then, so that its position never expires from the log. */
const MAX_UNSEALED_MS = 60_000;

export class LogWriter {
  readonly #mutex = new Mutex();
  #epoch = 0;
  #serial = 0;
  /** The serial of the last seal that is known to count. */
  #confirmed = 0;
  #position = -1;
  #posted: Mention[] = [];
  /** In monotonic time. */
  #sealedMs = 0;

  constructor(
    private readonly assignment: Assignment,
    private readonly state: Stream<LogLabel>,
    private readonly replica: Replica,
    private readonly halting: AbortController,
  ) {}

  /** Fences off every earlier owner. Afterwards the index has all that they committed, and their notices are posted. */
  async claim(): Promise<void> {
    const { replica, assignment } = this;
    this.#epoch = await this.#append({ type: 'claim', partitions: assignment.partitions });
    await replica.waitFor(this.#epoch, this.halting.signal);
    const owed = new Set(assignment.partitions.flatMap((partition) => replica.progress(partition).owed));
    const posting = [...owed].map(async (at) => this.#post(at, await this.#retry(() => replica.changesAt(at))));
    this.#posted = (await Promise.all(posting)).flat();
    await this.seal({});
  }

  commit({ position, ...changes }: Changes): Promise<void> {
    return this.#mutex.run(async () => {
      this.#position = Math.max(this.#position, position);
      if (Object.values(changes).every((each) => !each || (Array.isArray(each) && each.length === 0))) {
        return void (await this.#seal({}));
      }
      const { label, body } = packChanges(changes);
      const sequence = await this.#append(label, body);
      await this.#seal({ parts: [sequence] });
      this.#posted = await this.#post(sequence, changes);
    });
  }

  /** Seals if no commit has said within `delayMs` that the last notices are posted, or there has long been no seal. */
  async flush(delayMs = 0): Promise<void> {
    const dueMs = this.#posted.length > 0 ? delayMs : MAX_UNSEALED_MS;
    if (performance.now() - this.#sealedMs >= dueMs) await this.seal({});
  }

  /** Resolves, with its sequence number, once this node's index has it. */
  seal(contents: SealContents, position = -1): Promise<number> {
    return this.#mutex.run(() => {
      this.#position = Math.max(this.#position, position);
      return this.#seal(contents);
    });
  }

  /** Gives what `job` does, once a seal from after its start has shown that the partitions were still this node's. */
  async fenced<T>(job: () => Promise<T>): Promise<T> {
    const before = this.#serial;
    const result = await job();
    if (this.#confirmed <= before) await this.seal({});
    return result;
  }

  /**
   * Waits until no other holder in the cluster has any of these names, and gives the function that frees them. The index
   * then has all that the earlier holders committed. Throws `Overloaded` at `timeout`.
   */
  async lock(names: readonly string[], timeout: AbortSignal): Promise<() => void> {
    const id = randomUUID();
    // If this seal fails, the term is over, and the next claim ends the lock.
    const unlock = (): void => void this.seal({ unlock: id }).catch(() => {});
    await this.seal({ lock: { id, names } });
    await this.replica
      .waitUntil(() => this.replica.isGranted(id), timeout)
      .catch(() => {
        unlock();
        throw new Overloaded('backlog', 'other checks of the same quota group or trace have not finished in time');
      });
    return unlock;
  }

  async #seal(contents: SealContents): Promise<number> {
    const { partitions } = this.assignment;
    const [epoch, serial, position] = [this.#epoch, ++this.#serial, this.#position];
    const posted = this.#posted.splice(0);
    const sequence = await this.#append({ type: 'seal', partitions, epoch, serial, position, posted, ...contents });
    await this.replica.waitFor(sequence, this.halting.signal);
    if (partitions.some((partition) => this.replica.progress(partition).epoch !== epoch)) {
      this.halting.abort(new Error('another node has claimed one of them'));
      throw this.halting.signal.reason;
    }
    [this.#confirmed, this.#sealedMs] = [serial, performance.now()];
    return sequence;
  }

  /** A former owner's partitions may have gone to several nodes, and each posts the notices of its own conversations. */
  async #post(sequence: number, changes: ChangeLists): Promise<Mention[]> {
    const { state, assignment, replica } = this;
    const progress = assignment.partitions.map((partition) => replica.progress(partition));
    const muted = new Set(progress.find(({ owed }) => owed.includes(sequence))?.muted);
    const notices = NOTICE_FEEDS.flatMap((feed) =>
      changes[feed].map((notice, i) => ({ feed, notice, msgID: `${sequence} ${feed} ${i}` })),
    ).filter(({ notice }) => !('finding' in notice && muted.has(nameOfAlert(notice))));
    if (notices.length === 0) return [];
    const keys = new Map(
      changes.conversations.flatMap(
        ({ record }) => record.summary?.trace_ids.map((id) => [id, record.key] as const) ?? [],
      ),
    );
    const posted: Mention[] = [];
    // Only the notices of one conversation need to keep their order.
    const posting = [...groupBy(notices, ({ notice }) => keys.get(notice.parent.traceId))].map(async ([key, own]) => {
      if (key !== undefined && !assignment.owns(key)) return;
      for (const { feed, notice, msgID } of own) {
        const body = Buffer.from(JSON.stringify(notice));
        const at = await this.#retry(() => state.publish(state.subject(feed), { type: 'notice' }, body, { msgID }));
        posted.push([at, notice.parent.traceId]);
      }
    });
    await Promise.all(posting);
    return posted;
  }

  #append(label: LogLabel, body?: Buffer): Promise<number> {
    return this.#retry(() => this.state.publish(this.state.subject('log'), label, body));
  }

  /** A node that wakes from a pause finds its leases over here, before it has sent anything. */
  #retry<T>(attempt: () => Promise<T>): Promise<T> {
    return retry(() => {
      this.halting.signal.throwIfAborted();
      if (!this.assignment.isHeld()) throw new Error('a lease is over');
      return attempt();
    }, this.halting.signal);
  }
}
