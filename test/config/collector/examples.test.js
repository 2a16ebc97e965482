import { describe, expect, test } from 'vitest';
import { loadConfig } from '../../../src/loading/config/config.js';
import { packagePath } from '../../../src/util/package.js';
import { example } from '../prometheus-stack.js';

const EXAMPLES = ['in-line.yaml', 'beside.yaml', 'load-balancing.yaml'];
const KINDS = ['receivers', 'processors', 'exporters', 'extensions'];
/** The Collector lengthens a wait between retries by up to half, at random. */
const JITTER = 1.5;
const defaults = loadConfig(packagePath('config/trailcheck.yaml'));

describe.each(EXAMPLES)('%s', (file) => {
  const { exporters } = example(`collector/${file}`);
  const { retry_on_failure: retry, sending_queue: queue } =
    exporters['otlp_http/trailcheck'] ?? exporters['otlp_http/1'];

  test("retries within trailcheck's `settle`, so that no consumer holds an approval back past its alert", () => {
    expect(Number(retry.max_interval.replace(/s$/, '')) * 1000 * JITTER).toBeLessThan(defaults.assembly.settleMs);
  });

  test('never has more on its way than trailcheck takes', () => {
    expect(queue.batch.max_size).toBeLessThanOrEqual(defaults.receivers.max_request_size);
    expect(queue.batch.max_size * queue.num_consumers).toBeLessThanOrEqual(defaults.receivers.max_in_flight);
  });
});

test.each(KINDS)('builder.yaml has just the %s that the examples name', (kind) => {
  const named = EXAMPLES.flatMap((file) => Object.keys(example(`collector/${file}`)[kind]));
  const built = example('collector/builder.yaml')[kind].map(
    ({ gomod }) => /(\w+?)(?:receiver|processor|exporter)? v/.exec(gomod)[1],
  );
  expect(new Set(built)).toEqual(new Set(named.map((id) => id.replace(/\/.*|_/g, ''))));
});
