import type { Json } from '../../../processors/json/value.js';
import { encodingOf } from '../../util/text-encoding.js';
import { LogLines } from './agent-logs/lines.js';
import type { LocatedEntry } from './entry.js';
import { JsonSplitter, type LongLists, type Parsed } from './json-values.js';
import { isMessage } from './openai.js';
import { LIST_KEYS, readRecords } from './records.js';

/** A long list is read item by item, unless its items mean nothing alone, as the messages of a conversation do. */
const SEPARATE_RECORDS: LongLists = {
  keys: LIST_KEYS,
  standsAlone: (item) => readRecords(item).some(({ type }) => ['batch', 'transcript', 'log'].includes(type)),
};

async function* parse(head: Buffer, chunks: AsyncIterable<Buffer>): AsyncGenerator<Parsed> {
  const decoder = new TextDecoder(encodingOf(head));
  const splitter = new JsonSplitter(SEPARATE_RECORDS);
  try {
    for await (const chunk of chunks) yield* splitter.push(decoder.decode(chunk, { stream: true }));
  } finally {
    yield* splitter.push(decoder.decode());
    yield* splitter.end();
  }
}

/** All the chat messages that are top-level values form one conversation. */
async function* readValues(head: Buffer, chunks: AsyncIterable<Buffer>, logs: LogLines): AsyncGenerator<LocatedEntry> {
  const messages: Json[] = [];
  let isFirst = true;
  let isConsole = false;
  for await (const parsed of parse(head, chunks)) {
    const ofLog = 'value' in parsed && !parsed.path && logs.read(parsed.value);
    if (ofLog) {
      for (const entry of ofLog) yield { ...entry, place: `${parsed.line}` };
    } else if ('damage' in parsed) {
      logs.lose();
      const { line, lastLine, damage: message, opensLikeJson, holdsPieceOfSpan, isCutObject } = parsed;
      const place = lastLine > line ? `${line}-${lastLine}` : `${line}`;
      // Prose can have lines that open with a bracket, but seldom its first.
      const type = holdsPieceOfSpan || (opensLikeJson && isFirst) ? 'damage' : 'unrecognised';
      yield { type, message, place, mayBeOutput: !holdsPieceOfSpan && !isCutObject };
    } else if (!parsed.path && isMessage(parsed.value)) {
      messages.push(parsed.value);
    } else {
      for (const entry of readRecords(parsed.value, parsed.path)) {
        isConsole ||= entry.type === 'batch' && entry.isFromConsole === true;
        yield { ...entry, place: `${parsed.line}` };
      }
    }
    isFirst = false;
  }
  // A program that prints its spans may print its model's replies too, and those are no run of their own.
  if (isConsole && messages.length > 0) yield { type: 'unrecognised', message: 'chat messages', place: null };
  else for (const entry of readRecords(messages)) yield { ...entry, place: null };
}

/** Reads JSON, JSON Lines, or a mix. */
export async function* readJson(head: Buffer, chunks: AsyncIterable<Buffer>): AsyncGenerator<LocatedEntry> {
  const logs = new LogLines();
  try {
    yield* readValues(head, chunks, logs);
  } catch (error) {
    logs.lose();
    throw error;
  } finally {
    for (const entry of logs.end()) yield { ...entry, place: null };
  }
}
