const { createHash } = process.getBuiltinModule('node:crypto');

const PROBES = 8;

/**
 * A Bloom filter of the conversations that have lost history, so that remembering them takes a fixed amount of room.
 * It never forgets one. When it is crowded it may take a new conversation for one of them, which errs toward refusing.
 */
export class Evicted {
  constructor(readonly bits: Uint8Array) {}

  add(conversation: string): void {
    for (const bit of this.#bitsOf(conversation)) this.bits[bit >>> 3] = this.#byteOf(bit) | (1 << (bit & 7));
  }

  mayHave(conversation: string): boolean {
    return this.#bitsOf(conversation).every((bit) => this.#byteOf(bit) & (1 << (bit & 7)));
  }

  #byteOf(bit: number): number {
    return this.bits[bit >>> 3] ?? 0;
  }

  #bitsOf(conversation: string): number[] {
    const hash = createHash('sha256').update(conversation).digest();
    return Array.from({ length: PROBES }, (_, probe) => hash.readUInt32BE(4 * probe) % (8 * this.bits.length));
  }
}
