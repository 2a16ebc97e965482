import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { encodeRequest } from '../../../../src/otlp/encode.js';
import { eventually } from '../../../support/service.js';
import { call, request, trace } from '../../../support/spans.js';
import { GOOD, startReceivers } from './harness.js';

const LARGE = encodeRequest('traces', request(trace([call('lookup', { text: 'x'.repeat(2_000_000) })]).spans));
const PAUSED_AT = 200_000;

test.each([
  ['HTTP', ({ post }) => post(LARGE), { status: 200 }],
  ['HTTP with gzip', ({ post }) => post(gzipSync(LARGE), { headers: { 'content-encoding': 'gzip' } }), { status: 200 }],
  ['gRPC', ({ call }) => call(LARGE), { code: 0 }],
  ['gRPC with gzip', ({ call }) => call(LARGE, { gzip: true }), { code: 0 }],
])(
  'a body over %s is left unread until its turn, while others pass, and then arrives whole',
  async (_, send, reply) => {
    let beginTurn;
    let mostRead = 0;
    function pace(beforeBytes, sizeBytes) {
      mostRead = Math.max(mostRead, sizeBytes);
      if (beforeBytes > PAUSED_AT || sizeBytes <= PAUSED_AT) return undefined;
      return new Promise((resolve) => {
        beginTurn = resolve;
      });
    }
    const receivers = await startReceivers({ pace });
    const sent = send(receivers);
    await eventually(() => expect(beginTurn).toBeDefined());
    expect(await receivers.post(GOOD)).toMatchObject({ status: 200 });
    expect(await receivers.call(GOOD)).toMatchObject({ code: 0 });
    expect(mostRead).toBeLessThan(LARGE.length / 2);

    beginTurn();
    expect(await sent).toMatchObject(reply);
    expect(receivers.batches.at(-1).body.equals(LARGE)).toBe(true);
  },
);
