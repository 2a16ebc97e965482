// Usage: npm run bench [-- ROW...]. Exits with 1 if a figure misses its goal. docs/performance.md has the method.
import { cpus, loadavg } from 'node:os';
import { cleanUp } from './rig.js';

/** Each row is a generator of figures: `{what, value, unit?, atLeast | atMost, detail?}`. */
const ROWS = {
  pipeline: ['throughput', 'pipeline'],
  variants: ['throughput', 'variants'],
  'single-spans': ['throughput', 'singleSpans'],
  'long-runs': ['scale', 'longRuns'],
  'large-store': ['scale', 'largeStore'],
  findings: ['findings', 'findings'],
  'many-open': ['scale', 'manyOpen'],
  'open-memory': ['scale', 'openMemory'],
  'alert-latency': ['latency', 'alertLatency'],
  'guard-service': ['guard-service', 'guardService'],
  fairness: ['fairness', 'fairness'],
  stalls: ['latency', 'stalls'],
  quota: ['quota', 'quota'],
  policies: ['policies', 'policies'],
  hijack: ['hijack', 'hijack'],
  shell: ['shell', 'shell'],
  match: ['match', 'match'],
  guard: ['guard', 'guard'],
  hook: ['hook', 'hook'],
  'wrapped-call': ['wrapped-call', 'wrappedCall'],
};

function report({ what, value, unit, atLeast, atMost, detail }) {
  const isMet = atLeast === undefined ? value <= atMost : value >= atLeast;
  const figure = unit ? `${value.toFixed(1)} ${unit}` : value.toFixed(2);
  const goal = atLeast === undefined ? `≤ ${atMost}` : `≥ ${atLeast}`;
  console.log(
    `${isMet ? 'ok   ' : 'SHORT'} ${figure.padStart(10)}  ${goal.padEnd(6)} ${what}${detail ? `; ${detail}` : ''}`,
  );
  if (!isMet) process.exitCode = 1;
}

const asked = process.argv.slice(2);
const unknown = asked.find((name) => !Object.hasOwn(ROWS, name));
if (unknown) {
  console.error(`no row "${unknown}"; the rows are ${Object.keys(ROWS).join(', ')}`);
  process.exit(2);
}
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => cleanUp().finally(() => process.exit(2)));

console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0].model}, load ${loadavg()[0].toFixed(1)}`);
for (const name of asked.length > 0 ? asked : Object.keys(ROWS)) {
  const [file, row] = ROWS[name];
  try {
    for await (const figure of (await import(`./rows/${file}.js`))[row]()) report(figure);
  } finally {
    await cleanUp();
  }
}
