import { getOrCreate } from '../../processors/util/lists.js';
import type { Batch, Item } from './batch.js';
import { FieldCursor } from './fields.js';
import { MEMBER } from './reader.js';
import { Writer } from './writer.js';

/**
 * Splits a batch into one valid request for each key. Items keep their bytes, order, resource, scope and schema URLs.
 * Metrics, and log records that belong in no trace, have no `Item` and go under the empty key.
 */
export function regroup(batch: Batch, keyOf: (item: Item) => string): Map<string, Buffer> {
  const keys = new Map(batch.items.map((item) => [item.location.item.offset, keyOf(item)]));
  const writers = new Map<string, Writer>();
  for (const request = new FieldCursor(batch.body); request.seek(1); ) {
    const resourceGroup = new GroupCopier(request);
    for (const scopes = request.inner(); scopes.seek(MEMBER); ) {
      const scopeGroup = new GroupCopier(scopes);
      for (const members = scopes.inner(); members.seek(MEMBER); ) {
        const out = getOrCreate(writers, keys.get(members.start) ?? '', () => new Writer());
        resourceGroup.openIn(out);
        scopeGroup.openIn(out);
        out.copyField(members);
      }
      scopeGroup.close();
    }
    resourceGroup.close();
  }
  return new Map(Array.from(writers, ([key, out]) => [key, out.finish()]));
}

/** Repeats a resource or scope group in each request that gets a member of it. */
class GroupCopier {
  readonly #handles = new Map<Writer, number>();
  readonly #number: number;
  /** The resource or scope, and the schema URL. */
  readonly #header: Buffer;

  constructor(group: FieldCursor) {
    const header = new Writer();
    for (const fields = group.inner(); fields.next(); ) {
      if (fields.number === 1 || fields.number === 3) header.copyField(fields);
    }
    this.#number = group.number;
    this.#header = header.finish();
  }

  openIn(out: Writer): void {
    if (this.#handles.has(out)) return;
    this.#handles.set(out, out.open(this.#number));
    out.append(this.#header);
  }

  close(): void {
    for (const [out, handle] of this.#handles) out.close(handle);
  }
}
