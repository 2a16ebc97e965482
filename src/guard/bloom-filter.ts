const { createHash } = process.getBuiltinModule('node:crypto');

const PROBES = 8;

/**
 * Remembers, in a fixed amount of memory, the ids of the conversations and traces that have lost history.
 * It never forgets an id. When it is crowded it may take a new one for one of them, which errs toward refusing.
 * With 16 MiB of bits, that happens to one id in 8 billion after a million ids, one in 50,000 after five million, and
 * one in 600 after ten million.
 */
export class BloomFilter {
  constructor(readonly bits: Uint8Array) {}

  add(id: string): void {
    for (const bit of this.#bitsOf(id)) this.bits[bit >>> 3] = this.#byteOf(bit) | (1 << (bit & 7));
  }

  has(id: string): boolean {
    return this.#bitsOf(id).every((bit) => this.#byteOf(bit) & (1 << (bit & 7)));
  }

  #byteOf(bit: number): number {
    return this.bits[bit >>> 3] ?? 0;
  }

  #bitsOf(id: string): number[] {
    const hash = createHash('sha256').update(id).digest();
    return Array.from({ length: PROBES }, (_, probe) => hash.readUInt32BE(4 * probe) % (8 * this.bits.length));
  }
}
