// Runs with planted values go through the real service and commands, under rules of every type. Every output is searched.
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { loopback } from '../../processors/rules/loopback.js';
import { command } from '../../support/command.js';
import { ALWAYS_PASSES, EACH_PLANT, leaksIn, plants, RULES, runWith, TOOLS } from '../../support/planted.js';
import { scratch } from '../../support/scratch.js';
import { eventually, startTestService } from '../../support/service.js';
import { openSink } from '../../support/sink.js';
import { useSlackPace } from '../../support/slack.js';
import { call, request, trace } from '../../support/spans.js';

// At Slack's real pace, each rule would add a second.
useSlackPace({ gapMs: 0, quietMs: 0, foldMs: 0 });

// The rules' own test tries every plant. The two that are always here are known only by the text around them.
const PLANTED = [
  EACH_PLANT.find(({ key }) => key === 'ssn'),
  EACH_PLANT.at(-1),
  ...fc.sample(plants, { seed: 15, numRuns: process.env.FUZZ_RUNS ? 10 : 1 }),
];

function spanOf({ approval, node, tool, args, result, error, effects, attributes }) {
  if (node)
    return {
      name: node,
      attributes: { 'openinference.span.kind': 'CHAIN', metadata: JSON.stringify({ langgraph_node: node }) },
    };
  if (!approval)
    return call(tool, args, {
      result,
      error,
      attributes: { ...attributes, 'trailcheck.effects': JSON.stringify(effects) },
    });
  const fields = Object.entries({ decision: approval, tool, arguments: JSON.stringify(args) });
  return {
    name: 'trailcheck.approval',
    attributes: Object.fromEntries(fields.map(([name, value]) => [`trailcheck.approval.${name}`, value])),
  };
}

function traceWith(plant) {
  const { steps, input, output } = runWith(plant);
  return trace(steps.map(spanOf), { input, output, attributes: { 'app.note': `about ${plant.value}` } });
}

/** Each type has a set of its own, since a judge is not asked once another rule of its set has failed. */
function ruleSets(endpoint) {
  const byKey = [...new Map(PLANTED.map((plant) => [plant.key, plant])).values()];
  return Object.entries(RULES).map(([type, optionsFor]) => {
    const options = (type === 'verify' || type === 'custom' ? byKey.slice(0, 1) : byKey).flatMap((plant) =>
      optionsFor(plant, endpoint),
    );
    const distinct = new Map(options.map((each) => [JSON.stringify(each), each]));
    const rules = [...distinct.values()].map((each, index) => ({ id: `rule-${index}`, type, ...each }));
    return {
      name: type,
      tools: TOOLS,
      alert_labels: { call: 'args', body: 'args.body' },
      rules: [...rules, ALWAYS_PASSES],
    };
  });
}

test('no output of the service or of a command gives a planted value away', { timeout: 180_000 }, async () => {
  const sink = await openSink();
  const judge = await loopback(({ body }) => ({ status: 400, body: { error: { message: JSON.stringify(body) } } }));
  const { endpoint } = sink.otlp;
  const service = await startTestService({
    rules: ruleSets(judge.url),
    assembly: { keep_attributes: ['app.note'] },
    exporters: [
      { ...sink.otlp, forward: false },
      sink.webhook,
      { type: 'webhook', url: `${endpoint}/slack`, format: 'slack' },
      { type: 'alertmanager', url: endpoint },
    ],
  });
  onTestFinished(service.stop);
  const traces = PLANTED.map(traceWith);
  const body = request(traces.flatMap(({ spans }) => spans));
  await service.send(body);
  await eventually(async () => {
    for (const { traceId } of traces) {
      const { verdicts } = await service.trajectory(traceId);
      const objecting = verdicts.filter(({ grade }) => !['pass', 'not_applicable'].includes(grade));
      expect(objecting.map(({ ruleset }) => ruleset)).toEqual(expect.arrayContaining(['judge', 'must_call']));
    }
    expect(await service.metric('trailcheck_exporter_queue_items')).toBe(0);
  }, 120_000);

  const outputs = {};
  const ids = traces.map(({ traceId }) => traceId);
  const routes = [
    'trajectories',
    ...ids.map((id) => `trajectories/${id}`),
    'overview',
    'rules',
    'findings?limit=1000',
    'findings/summary',
  ];
  for (const path of [...routes.map((route) => `/api/v1/${route}`), '/metrics']) {
    const reply = await service.get(path);
    expect(reply.status, path).toBe(200);
    outputs[path] = await reply.text();
  }
  const file = scratch().write('runs.json', body);
  for (const args of [
    ['grade', file, '--all'],
    ...['json', 'junit', 'markdown'].map((format) => ['grade', file, '--format', format]),
    ['compare', '--baseline', file, '--candidate', file],
    ['show', file],
    ['doctor', file],
    ['replay', ...service.ruleFiles.flatMap((path) => ['--rules', path])],
  ]) {
    const { stdout, stderr } = await command([...args, '--config', service.configFile]);
    expect(stdout, stderr).not.toBe('');
    outputs[args.join(' ')] = stdout + stderr;
  }
  // Metrics are exported at the stop.
  await service.restart();
  for (const path of ['/hook', '/slack', '/api/v2/alerts', '/v1/traces', '/v1/logs', '/v1/metrics']) {
    expect(sink.at(path), path).not.toEqual([]);
    outputs[path] = JSON.stringify(sink.at(path));
  }
  outputs.judge = JSON.stringify(judge.requests);
  outputs.log = JSON.stringify(service.logged);

  // Shorter pieces would now and then occur by chance, among the times and ids.
  const leaks = Object.entries(outputs).flatMap(([name, text]) =>
    PLANTED.flatMap(({ value }) =>
      leaksIn(text, value, 9)
        .slice(0, 1)
        .map((piece) => `${name}: ${text.substr(text.indexOf(piece) - 60, 100)}`),
    ),
  );
  expect(leaks).toEqual([]);
  const { trajectories } = JSON.parse(outputs['/api/v1/trajectories']);
  const objecting = trajectories
    .flatMap(({ verdicts }) => verdicts)
    .filter(({ grade }) => !['pass', 'not_applicable'].includes(grade));
  expect(new Set(objecting.map(({ ruleset }) => ruleset))).toEqual(new Set(Object.keys(RULES)));
});
