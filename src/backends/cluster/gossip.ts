/** What nodes tell each other several times a second, outside any stream: who is there, and what each one owns. */

import type { Broker } from './broker.js';
import { everyPartition } from './partitions.js';

export const HEARTBEAT_MS = 250;

interface Heartbeat {
  readonly node: string;
  /** The node is stopping, and takes no more partitions. */
  readonly leaving: boolean;
  readonly owned: readonly number[];
  /** When it last refused a request that will be sent again. */
  readonly refusedMs: number;
  /** A hash of the rules that it has loaded. */
  readonly rules: string;
}

export class Gossip {
  /** The latest refusal by any node. */
  refusedMs = 0;
  readonly #heartbeats = new Map<string, { readonly heartbeat: Heartbeat; readonly receivedMs: number }>();

  constructor(
    private readonly broker: Broker,
    private readonly partitions: number,
    private readonly leaseMs: number,
    private readonly rulesHash: () => string,
  ) {
    broker.connection.subscribe(broker.subject('heartbeats'), {
      callback: (error, message) => {
        if (!error) this.#receive(message.json<Heartbeat>());
      },
    });
  }

  /** Whether every live node has the rules that this one has. */
  get agreesOnRules(): boolean {
    const own = this.rulesHash();
    return this.#live().every(({ rules }) => rules === own);
  }

  send(state: Omit<Heartbeat, 'rules'>): void {
    const heartbeat = { ...state, rules: this.rulesHash() };
    const { broker } = this;
    this.#receive(heartbeat);
    if (broker.isConnected) broker.connection.publish(broker.subject('heartbeats'), JSON.stringify(heartbeat));
  }

  /** How many partitions `node` should own: an even share, with the odd ones going to the first names. */
  shareOf(node: string): number {
    const nodes = this.#live().flatMap((heartbeat) => (heartbeat.leaving ? [] : [heartbeat.node]));
    const rank = nodes.sort().indexOf(node);
    return rank < 0 ? 0 : Math.floor(this.partitions / nodes.length) + Number(rank < this.partitions % nodes.length);
  }

  /** The partitions that no live node says it owns. */
  unowned(): number[] {
    const owned = new Set(this.#live().flatMap((heartbeat) => heartbeat.owned));
    return everyPartition(this.partitions).filter((partition) => !owned.has(partition));
  }

  #receive(heartbeat: Heartbeat): void {
    this.#heartbeats.set(heartbeat.node, { heartbeat, receivedMs: performance.now() });
    this.refusedMs = Math.max(this.refusedMs, heartbeat.refusedMs);
  }

  #live(): Heartbeat[] {
    for (const [node, { receivedMs }] of this.#heartbeats) {
      if (performance.now() - receivedMs > this.leaseMs) this.#heartbeats.delete(node);
    }
    return [...this.#heartbeats.values()].map(({ heartbeat }) => heartbeat);
  }
}
