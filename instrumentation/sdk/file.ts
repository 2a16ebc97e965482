import { appendFileSync, mkdirSync, openSync, writeSync } from 'node:fs';
import { dirname } from 'node:path';
import { JsonTraceSerializer } from '@opentelemetry/otlp-transformer';
import type { tracing } from '@opentelemetry/sdk-node';

const NEWLINE = Buffer.from('\n');

/**
 * Appends each span to a file as it ends, as one line of OTLP JSON. Nothing is buffered, since a test runner may kill its
 * workers. A line is a single write to a file in append mode, so the lines of several processes do not mix.
 */
export class FileProcessor implements tracing.SpanProcessor {
  readonly #descriptor: number;
  #hasWarned = false;
  #hasFailed = false;

  constructor(private readonly path: string) {
    mkdirSync(dirname(path), { recursive: true });
    this.#descriptor = openSync(path, 'a');
  }

  onEnd(span: tracing.ReadableSpan): void {
    try {
      const request = JsonTraceSerializer.serializeRequest([span]) as Uint8Array;
      appendFileSync(this.#descriptor, Buffer.concat([request, NEWLINE]));
    } catch (error) {
      this.#hasFailed = true;
      if (!this.#hasWarned) writeSync(2, `trailcheck: spans were not written to ${this.path} (${error})\n`);
      this.#hasWarned = true;
    }
  }

  /** Whether every span since the last call was written. */
  takeSuccess(): boolean {
    const isWhole = !this.#hasFailed;
    this.#hasFailed = false;
    return isWhole;
  }

  onStart(): void {}
  async forceFlush(): Promise<void> {}
  async shutdown(): Promise<void> {}
}
