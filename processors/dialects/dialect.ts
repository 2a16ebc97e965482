import type { LogFields, SpanFields } from '../model/facts.js';
import type { LogRecord, Span } from '../model/telemetry.js';

/** Telemetry may lack content (arguments, results, answers) or the rest of it, a conversation id, or one trace for a whole run. */
export type Need = 'content' | 'truncated' | 'conversation' | 'context';

export interface Dialect {
  readonly name: string;
  /** The dialect reads every span that has one of these attributes. */
  readonly markers: readonly string[];
  /** It also reads every span whose name starts with this. */
  readonly spanPrefix?: string;
  /**
   * `known` holds what earlier dialects found. Those fields win, so they need not be read again. The result must not
   * keep a reference to the span.
   */
  read(span: Span, known: SpanFields): SpanFields | undefined;
  readLog?(record: LogRecord): LogFields | undefined;
  /** Tells the user which setting meets each need. */
  readonly advice?: Partial<Record<Need, string>>;
}
