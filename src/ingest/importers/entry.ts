import type { AgentLog } from '../../../processors/trajectory/agent-logs/log.js';
import type { Transcript } from '../../../processors/trajectory/transcript.js';
import type { Batch } from '../../otlp/batch.js';

export type FileEntry =
  /** A console exporter prints its spans among whatever else the program prints. */
  | { readonly type: 'batch'; readonly batch: Batch; readonly isFromConsole?: boolean }
  /** If the id is null, the run is given a number as its id. */
  | { readonly type: 'transcript'; readonly transcript: Omit<Transcript, 'id'> & { readonly id: string | null } }
  | { readonly type: 'log'; readonly log: AgentLog }
  /** A trace's record came without its spans, which must be in another file. `spans` is how many it lists, if any. */
  | { readonly type: 'outline'; readonly traceId: string; readonly spans: number }
  /** The entries before this one were a page of an API's results. */
  | { readonly type: 'page'; readonly isLast: boolean; readonly number: number | undefined }
  /** A record was read, but shows that the export left something out. The message is the same for all of its kind. */
  | { readonly type: 'doubt'; readonly message: string }
  /** This data is in a known format, but cannot be read. */
  | ({ readonly type: 'damage' } & Problem)
  | ({ readonly type: 'unrecognised' } & Problem);

interface Problem {
  /** It never quotes the file. */
  readonly message: string;
  /** Whether a program may have printed this between its spans. By default, only what is unrecognised may be that. */
  readonly mayBeOutput?: boolean;
}

/** `place` is a line (`12`, `12-40`) or a message of a binary file (`message 3`); null is the file as a whole. */
export type LocatedEntry = FileEntry & { readonly place: string | null };

export const damage = (message: string): FileEntry => ({ type: 'damage', message });

/** Files are streamed, but each record or protobuf message is read whole. */
export const MAX_VALUE_BYTES = 256 * 2 ** 20;

/** The rest of a file cannot be read. The entries before this point are still used. */
export class UnreadableFile extends Error {
  override readonly name = 'UnreadableFile';
}
