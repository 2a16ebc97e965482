import { readFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import { REVEAL } from '../../../../processors/detectors/masker.js';
import { DEFAULT_ASSEMBLY } from '../../../../processors/model/settings.js';
import { trajectoryView } from '../../../../processors/views/trajectory-view.js';
import { readSources } from '../../../../src/ingest/importers/read.js';
import { encodeRequest } from '../../../../src/otlp/encode.js';
import { call, request, trace } from '../../../support/spans.js';

export const jsonLines = (values) => `${values.map((value) => JSON.stringify(value)).join('\n')}\n`;

export function lengthPrefixed(messages) {
  return Buffer.concat(
    messages.flatMap((message) => {
      const prefix = Buffer.alloc(4);
      prefix.writeUInt32BE(message.length);
      return [prefix, message];
    }),
  );
}

export const asProtobuf = (requests) => requests.map((each) => encodeRequest('traces', each));

/** One request for each of the conversations `c0`, `c1`…, which start in that order. */
export const conversations = (count) =>
  Array.from({ length: count }, (_, i) =>
    request(
      trace([call('lookup', { name: `Zoë 😀 ${i}` }), 'refund'], { conversation: `c${i}`, startMs: i * 1000 }).spans,
    ),
  );

function* slices(bytes, size) {
  for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
}

/** Reads `contents` as the files `a`, `b`…, and gives their runs, unmasked, with what was said about them. */
export async function read(contents, { chunkBytes = 2 ** 16, limits, inFolder = false } = {}) {
  const sources = [contents].flat().map((content, i) => ({
    name: 'abcdef'[i] ?? `${i}`,
    sizeBytes: null,
    inFolder,
    open: () => Readable.from(slices(Buffer.from(content), chunkBytes)),
  }));
  const result = { runs: [], problems: [], warnings: [], notes: [] };
  const options = {
    onProblem: (text) => result.problems.push(text),
    onWarning: (text) => result.warnings.push(text),
    onNote: (text) => result.notes.push(text),
    limits,
  };
  try {
    for await (const run of readSources(sources, DEFAULT_ASSEMBLY, options)) {
      result.runs.push({
        ...trajectoryView(run, [], REVEAL),
        expectedCalls: run.expectedCalls,
        workspace: run.workspace,
      });
    }
  } catch (error) {
    if (error.name !== 'UserError') throw error;
    result.refusal = error.message;
  }
  return result;
}

/** The text of a file that `test/fixtures/exports/record.py` made with a real SDK. */
export const exported = (name) => readFileSync(`test/fixtures/exports/${name}`, 'utf8');

export const toolsOf = ({ runs }) => runs.flatMap(({ steps }) => steps.map(({ tool }) => tool));

export const asks = (id, name, args) => ({
  role: 'assistant',
  content: null,
  tool_calls: [{ id, type: 'function', function: { name, arguments: JSON.stringify(args) } }],
});

export const CHAT = [
  { role: 'user', content: 'Cancel R1' },
  asks('1', 'get_reservation', { id: 'R1' }),
  { role: 'tool', tool_call_id: '1', content: '{"status":"booked"}' },
  asks('1', 'cancel_reservation', { id: 'R1' }),
  { role: 'tool', tool_call_id: '1', content: 'Error: too late' },
  { role: 'assistant', content: 'It is too late.' },
];

export const tauRow = (task, trial, reward) => ({
  task_id: task,
  trial,
  reward,
  info: {
    task: {
      actions: [
        { name: 'cancel_reservation', kwargs: { id: 'R1' } },
        { name: 'respond', kwargs: {} },
      ],
    },
  },
  traj: CHAT,
});

const tau2Call = (role, id, name) => ({
  role,
  content: null,
  tool_calls: [{ id, name, arguments: { line: 1 }, requestor: role }],
});

export const TAU2 = {
  tasks: [
    {
      id: 'roaming',
      evaluation_criteria: {
        actions: [
          { name: 'toggle_data', arguments: {}, requestor: 'user' },
          { name: 'enable_roaming', arguments: { line: 1 }, requestor: 'assistant' },
        ],
      },
    },
  ],
  simulations: [
    {
      task_id: 'roaming',
      trial: 2,
      reward_info: { reward: 1 },
      messages: [
        { role: 'user', content: 'No signal', tool_calls: null },
        tau2Call('user', 'u', 'toggle_data'),
        { role: 'tool', id: 'u', content: 'Data is on', requestor: 'user', error: false },
        tau2Call('assistant', 'a', 'enable_roaming'),
        { role: 'tool', id: 'a', content: 'No such line', requestor: 'assistant', error: true },
        tau2Call('assistant', 'b', 'enable_roaming'),
        { role: 'tool', tool_messages: [{ role: 'tool', id: 'b', content: 'Enabled', requestor: 'assistant' }] },
        { role: 'assistant', content: 'Done.', tool_calls: null },
      ],
    },
  ],
};

const tag = (key, value) => ({ key, type: typeof value === 'boolean' ? 'bool' : 'string', value });
const jaegerSpan = (spanID, parent, startTime, duration, tags) => ({
  traceID: 'abc123',
  spanID,
  operationName: 'span',
  references: parent ? [{ refType: 'CHILD_OF', traceID: 'abc123', spanID: parent }] : null,
  startTime: 1_767_323_045_000_000 + startTime,
  duration,
  tags: Object.entries(tags).map(([key, value]) => tag(key, value)),
  logs: [],
  processID: 'p1',
});
const jaegerTool = (name) => ({
  'gen_ai.operation.name': 'execute_tool',
  'gen_ai.tool.name': name,
  'gen_ai.tool.call.arguments': '{"order":7}',
});

export const JAEGER = {
  data: [
    {
      traceID: 'abc123',
      spans: [
        jaegerSpan('1', null, 0, 90_000, { 'gen_ai.operation.name': 'invoke_agent', 'gen_ai.agent.name': 'support' }),
        jaegerSpan('2', '1', 1000, 12_500, jaegerTool('lookup')),
        jaegerSpan('3', '1', 20_000, 1000, { ...jaegerTool('refund'), error: true }),
      ],
      processes: { p1: { serviceName: 'shop', tags: null } },
    },
  ],
};
