/**
 * The one pass that looks at every field of a request, before it is acknowledged. What it lets through, after
 * `repair` where needed, is *regular*: well framed, of the right wire types, valid UTF-8, with ids of the right length
 * and no single value given twice. All other code in this folder relies on that.
 */

import { isUtf8 } from 'node:buffer';
import { Fields, SIZED, VARINT } from './fields.js';
import { Flaw, MAX_NESTING, maxMessages, type Tally, tooDeep, tooMany } from './flaw.js';
import { EVENT, type Field, KEY_VALUE, type Message } from './schema.js';
import { isShortAscii, viewOf } from './words.js';

interface Checked {
  readonly regular: boolean;
  /** Where the field of each rejected item starts. */
  readonly rejectedAt: ReadonlySet<number>;
}

/** Throws a `Flaw` that lies outside any item. */
export function check(request: Message, body: Buffer, tally: Tally): Checked {
  const checker = new Checker(tally, maxMessages(body.length), new Fields(body));
  checker.message(request, new Fields(body), 0);
  return checker;
}

class Checker implements Checked {
  regular = true;
  readonly rejectedAt = new Set<number>();

  #messages = 0;

  constructor(
    private readonly tally: Tally,
    private readonly mostMessages: number,
    private readonly spare: Fields,
  ) {}

  message(message: Message, fields: Fields, depth: number): void {
    if (depth > MAX_NESTING) throw tooDeep();
    this.#count(1);
    if (message === EVENT) this.tally.countEvent();
    const first = fields.to;
    let filled = 0;
    let identified = 0;
    while (fields.next()) {
      const field = message.byNumber[fields.number];
      if (field === undefined) continue;
      if (field.message === KEY_VALUE && depth + 2 < MAX_NESTING && isPlainPair(fields, this.spare)) {
        this.#count(2);
        continue;
      }
      if (filled & field.slot) this.regular = false;
      filled |= field.slot;
      if (field.type === 'id') identified = fields.isZero() ? identified & ~field.slot : identified | field.slot;

      const { isItem } = field;
      const earlier = this.tally.first;
      if (isItem) this.tally.count();
      try {
        this.#value(field, fields, depth);
      } catch (thrown) {
        // Finding an index takes a second walk of the list, so of the rejected items only the first gets one.
        const indexed = field.repeated && !(isItem && earlier);
        const flaw = Flaw.within(thrown, field.name, indexed ? indexOf(fields, first) : undefined);
        if (!isItem) throw flaw;
        this.tally.reject(flaw);
        this.rejectedAt.add(fields.start);
        this.regular = false;
      }
      if (!isItem && this.tally.first !== earlier) Flaw.within(this.tally.first, field.name, indexOf(fields, first));
    }
    if (message.requiredSlots & ~identified) throw missingId(message, identified);
  }

  #count(messages: number): void {
    this.#messages += messages;
    if (this.#messages > this.mostMessages) throw tooMany(this.mostMessages, 'messages');
  }

  #value(field: Field, fields: Fields, depth: number): void {
    if (fields.wireType !== field.wireType) {
      if (!field.repeated || fields.wireType !== SIZED) {
        throw new Flaw(`expected wire type ${field.wireType}, got ${fields.wireType}`);
      }
      for (const packed = fields.inner(); packed.nextPacked(field.wireType); );
    } else if (field.message) {
      this.message(field.message, fields.inner(), depth + 1);
    } else if (field.type === 'string') {
      if (!holdsUtf8(fields)) this.regular = false;
    } else if (field.type === 'id') {
      const length = fields.to - fields.from;
      if (length !== 0 && length !== field.idBytes) throw new Flaw(`expected ${field.idBytes} bytes, got ${length}`);
    }
  }
}

function holdsUtf8({ bytes, from, to }: Fields): boolean {
  return (
    isShortAscii(bytes, from, to) || isUtf8(new Uint8Array(viewOf(bytes).buffer, bytes.byteOffset + from, to - from))
  );
}

const nextIs = (fields: Fields, number: number): boolean =>
  fields.next() && fields.number === number && fields.wireType === SIZED;

/** A short cut for most of a request's messages: a key, and then a text or an integer, with nothing amiss. */
function isPlainPair(field: Fields, spare: Fields): boolean {
  if (field.wireType !== SIZED) return false;
  const pair = spare.enter(field);
  try {
    if (!nextIs(pair, 1) || !holdsUtf8(pair) || !nextIs(pair, 2) || pair.to < pair.end) return false;
    const value = spare.enter(pair);
    if (!value.next() || value.to < value.end) return false;
    return value.wireType === SIZED
      ? value.number === 1 && holdsUtf8(value)
      : value.wireType === VARINT && value.number === 3;
  } catch {
    // The long way round says where the flaw is.
    return false;
  }
}

/** How many fields of the same number come before the current one. */
function indexOf(current: Fields, first: number): number {
  let index = 0;
  for (const fields = new Fields(current.bytes, first, current.start); fields.next(); ) {
    if (fields.number === current.number) index++;
  }
  return index;
}

function missingId(message: Message, identified: number): Flaw {
  const missing = message.byNumber.find((field) => field && field.slot & message.requiredSlots & ~identified);
  return Flaw.within(new Flaw('is missing or all zeros'), missing?.name ?? 'id');
}
