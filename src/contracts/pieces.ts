/** Spans are stored only inside the requests that they came in. A trace's record lists where its own lie. */

import { type ByteSource, type Extent, type Item, SIGNALS, type Signal } from '../otlp/batch.js';

/**
 * Where some spans or log records of one trace lie in one stored request. `signal` is an index into `SIGNALS`.
 * `extents` has an offset and a length for their resource, for their scope, and then for each of them.
 */
export type Piece = readonly [position: number, signal: number, ...extents: number[]];

export interface RequestStore {
  /** Set where facts that were read from a request keep its bytes in memory. */
  readonly inMemory?: true;
  /** Gives the time of day from which every request is still kept. */
  sinceMs?(): number;
  /** Gives undefined once the request has expired. With `piece`, only the extents of that need be readable. */
  open(position: number, piece?: Piece): Promise<ByteSource | undefined> | ByteSource | undefined;
}

export function piecesOf(position: number, signal: Signal, items: readonly Item[]): Piece[] {
  const pieces: [number, number, ...number[]][] = [];
  for (const { location } of items) {
    const { resource, scope, item } = location;
    const head = [resource.offset, resource.length, scope.offset, scope.length];
    const last = pieces.at(-1);
    if (last && head.every((value, at) => last[2 + at] === value)) last.push(item.offset, item.length);
    else pieces.push([position, SIGNALS.indexOf(signal), ...head, item.offset, item.length]);
  }
  // An array that has grown keeps spare capacity. Pieces live as long as their trace, so they are copied to fit.
  return pieces.map((piece) => piece.slice() as unknown as Piece);
}

/** A piece with no items stands for spans that are lost. It gives its trace a gap, and expires with `position`. */
export const lostPiece = (position: number): Piece => [position, 0, 0, 0, 0, 0];
export const isLost = (piece: Piece): boolean => piece.length === 6;

/** Gives the resource, the scope, and then the items. */
export function extentsOf([, , ...numbers]: Piece): [Extent, Extent, ...Extent[]] {
  const at = (i: number): Extent => ({ offset: numbers[2 * i] ?? 0, length: numbers[2 * i + 1] ?? 0 });
  return [at(0), at(1), ...Array.from({ length: numbers.length / 2 - 2 }, (_, i) => at(i + 2))];
}

/**
 * `all` are the items of the request that the pieces lie in. A resource can hold the conversation id, or the user's. It
 * goes too, unless another trace shares it.
 */
export function extentsToErase(pieces: readonly Piece[], all: readonly Item[]): Extent[] {
  const items = pieces.flatMap((piece) => extentsOf(piece).slice(2));
  const erased = new Set(items.map((item) => item.offset));
  const others = all.map((item) => item.location).filter(({ item }) => !erased.has(item.offset));
  const shared = new Set(others.flatMap(({ resource, scope }) => [resource.offset, scope.offset]));
  const isOwn = ({ offset, length }: Extent): boolean => length > 0 && !shared.has(offset);
  return items.concat(pieces.flatMap((piece) => extentsOf(piece).slice(0, 2)).filter(isOwn));
}

export const signalOf = (piece: Piece): Signal => SIGNALS[piece[1]] ?? 'traces';

export const bytesOf = (pieces: readonly Piece[]): number =>
  pieces.flatMap(extentsOf).reduce((sum, extent) => sum + extent.length, 0);

export const firstPosition = (pieces: readonly Piece[]): number =>
  pieces.reduce((first, [position]) => Math.min(first, position), Number.MAX_SAFE_INTEGER);
