import { expect, test } from 'vitest';
import { deliveryAdvice } from '../../instrumentation/sdk/messages.js';

const [BASE, TRACES] = ['OTEL_EXPORTER_OTLP_ENDPOINT', 'OTEL_EXPORTER_OTLP_TRACES_ENDPOINT'];

test.each([
  [{ [BASE]: ' ' }, `Is \`trailcheck serve\` running? If it is not on the default port, set ${BASE}.`],
  [{ [BASE]: 'https://me:secret@a.test:9/key?key=secret' }, `Is a receiver at https://a.test:9, which ${BASE} names?`],
  [{ [BASE]: 'http://a.test/v1/traces' }, `Leave /v1/traces out of ${BASE}, since the exporter adds it.`],
  [
    { [BASE]: 'http://a.test', [TRACES]: 'http://b.test/v1/traces' },
    `Is a receiver at http://b.test, which ${TRACES} names?`,
  ],
  [{ [BASE]: 'a.test:9' }, `Is a receiver at ${BASE}?`],
])('lost spans with %j', (env, advice) => {
  expect(deliveryAdvice(env)).toBe(advice);
});
