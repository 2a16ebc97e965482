import { LRUCache } from 'lru-cache';
import { extentsOf, isLost, type Piece, type RequestStore, signalOf } from '../../contracts/pieces.js';
import type { ByteSource, Item } from '../../otlp/batch.js';
import { rereadItems } from '../../otlp/decode.js';
import type { Stream } from './stream.js';
import type { SpansLabel } from './streams.js';

const MAX_RECENT_BYTES = 2 ** 25;
/** What an entry costs beside its bytes. */
const ENTRY_BYTES = 256;

/** A request holds many traces, and facts keep their source in memory. So each gets a copy of just its own extents. */
function extract(body: Buffer, piece: Piece): ByteSource {
  const extents = extentsOf(piece).filter(({ length }) => length > 0);
  const bytes = Buffer.allocUnsafeSlow(extents.reduce((sum, { length }) => sum + length, 0));
  let copied = 0;
  const moves = extents.map(({ offset, length }) => {
    const by = copied - offset;
    copied += body.copy(bytes, copied, offset, offset + length);
    return { end: offset + length, by };
  });
  return {
    read(offset, length) {
      // The extents are in order, so this is a binary search for the first that ends after the offset.
      let [low, high] = [0, moves.length - 1];
      while (low < high) {
        const middle = (low + high) >> 1;
        if ((moves[middle]?.end ?? 0) > offset) high = middle;
        else low = middle + 1;
      }
      const at = offset + (moves[low]?.by ?? 0);
      return bytes.subarray(at, at + length);
    },
  };
}

export const itemsOf = (traceId: string, piece: Piece, body: Buffer): Item[] =>
  rereadItems(signalOf(piece), traceId, extentsOf(piece), extract(body, piece));

/** The requests in the spans stream, where a position is a sequence number. The latest are cached. */
export class StoredSpans implements RequestStore {
  readonly inMemory = true;
  readonly #recent = new LRUCache<number, Buffer>({
    maxSize: MAX_RECENT_BYTES,
    sizeCalculation: (body) => ENTRY_BYTES + body.length,
    ignoreFetchAbort: true,
    fetchMethod: async (position) => (await this.stream.get(position))?.body,
  });

  constructor(private readonly stream: Stream<SpansLabel>) {}

  sinceMs(): number {
    return this.stream.sinceMs;
  }

  /** A small body is copied, so as not to hold on to the network buffer that it lies in. */
  keep(position: number, body: Buffer): void {
    this.#recent.set(position, 2 * body.length > body.buffer.byteLength ? body : Buffer.from(body));
  }

  async open(position: number, piece?: Piece): Promise<ByteSource | undefined> {
    const body = await this.#recent.fetch(position);
    if (body && piece) return extract(body, piece);
    return body && { read: (offset, length) => body.subarray(offset, offset + length) };
  }

  /** Gives undefined if they have expired or been erased. */
  async items(traceId: string, piece: Piece): Promise<Item[] | undefined> {
    const body = isLost(piece) ? undefined : await this.#recent.fetch(piece[0]);
    try {
      return body && itemsOf(traceId, piece, body);
    } catch {
      return undefined;
    }
  }

  clearCache(): void {
    this.#recent.clear();
  }
}
