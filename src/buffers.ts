/**
 * Large request bodies are kept in buffers that are used again. One that has lived for a while is otherwise freed only
 * by a full garbage collection, a stream of them brings those on, and every new one costs a fault for each page.
 */

const WORTH_FREEING_BYTES = 64 * 1024;
const SMALLEST_BYTES = 256 * 1024;
const LARGEST_BYTES = 4 * 2 ** 20;
const MAX_SPARE = 6;

const issued = new WeakSet<ArrayBufferLike>();
const spare: ArrayBufferLike[] = [];

/** As `Buffer.concat`, for a result that may be given to `discard`. */
export function join(chunks: readonly Buffer[], length: number): Buffer {
  if (length < SMALLEST_BYTES || length > LARGEST_BYTES) return Buffer.concat(chunks, length);
  const fitting = spare.findLastIndex(({ byteLength }) => byteLength >= length && byteLength <= 2 * length);
  const memory = (fitting < 0 ? undefined : spare.splice(fitting, 1)[0]) ?? Buffer.allocUnsafeSlow(Math.ceil(length * 1.125)).buffer;
  issued.add(memory);
  const whole = Buffer.from(memory, 0, length);
  let at = 0;
  for (const chunk of chunks) at += chunk.copy(whole, at);
  return whole;
}

/** For a buffer that nothing will read again. */
export function discard({ buffer, length }: Buffer): void {
  if (issued.delete(buffer)) {
    if (spare.push(buffer) > MAX_SPARE) free(spare.shift());
  } else if (buffer.byteLength === length && length >= WORTH_FREEING_BYTES) {
    free(buffer);
  }
}

/** The memory passes to a new object, which dies young. */
function free(memory: ArrayBufferLike | undefined): void {
  if (memory instanceof ArrayBuffer) structuredClone(memory, { transfer: [memory] });
}
