import { expect, test, vi } from 'vitest';
import { JournaledBody } from '../../../../src/backends/embedded/journaled-body.js';
import { HEADER_BYTES } from '../../../../src/backends/embedded/record.js';
import { decodeRequest } from '../../../../src/otlp/decode.js';
import { encodeRequest } from '../../../../src/otlp/encode.js';
import { request, trace } from '../../../support/spans.js';

test('an item does not hold on to its body, and reads the journal once the body has left memory', () => {
  const body = encodeRequest('traces', request(trace(['refund']).spans));
  const journal = Buffer.concat([Buffer.alloc(HEADER_BYTES), body]);
  const read = vi.fn((position, length) => journal.subarray(position, position + length));
  const source = new JournaledBody({ read }, 0);
  const [item] = decodeRequest('traces', 'protobuf', body, source.keep).items;
  const tool = () => item.telemetry.attributes.get('gen_ai.tool.name');
  expect(tool()).toBe('refund');
  expect(read).not.toHaveBeenCalled();

  source.dropFromMemory();
  body.fill(0);
  expect(tool()).toBe('refund');
});
