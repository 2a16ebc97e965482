import { expect, test } from 'vitest';
import { DEFAULT_ASSEMBLY } from '../../../processors/model/settings.js';
import { assembleTranscript } from '../../../processors/trajectory/transcript.js';
import { assembled, decode, ofSpans, ofSteps, recording, span, underPlainRoot } from '../../support/assembly.js';
import { call, request, trace, turn } from '../../support/spans.js';

const TEXT = 'Disputes go to disputes@ourco.example.';
const textsOf = ({ traces }) => [
  ...new Set(traces.flatMap(({ systemMessages }) => systemMessages.flatMap((each) => each.content().value ?? []))),
];

test.each([
  'google-adk-bad',
  'langgraph-openllmetry-wrapped-bad',
  'mastra-approved',
  'strands-approved',
  'vercel-ai-7-approved',
])('the recording %s has its system message before its first step', (name) => {
  const run = assembled(decode(...recording(name)));
  expect(textsOf(run)).toEqual([expect.stringMatching(/(^|\n)You are a refund agent\.$/)]);
  const first = run.traces[0].systemMessages.find((each) => each.content().value !== null);
  expect(run.order(first, run.steps[0])).toBe('before');
});

const user = { role: 'user', content: 'Hi' };
const chat = (attributes, more) => span('chat', { 'gen_ai.operation.name': 'chat', ...attributes }, more);
const llm = (attributes) => span('llm', { 'openinference.span.kind': 'LLM', ...attributes });
const given = (input) => llm({ 'input.value': input });

test.each([
  ['a message', given([{ role: 'system', content: TEXT }, user])],
  ["a developer's message", given([{ role: 'developer', content: [{ type: 'input_text', text: TEXT }] }, user])],
  ["Anthropic's request", given({ system: [{ type: 'text', text: TEXT }], messages: [user] })],
  ["Bedrock's request", given({ system: [{ text: TEXT }], messages: [user] })],
  ["the Responses API's request", given({ instructions: TEXT, input: [user] })],
  ["Gemini's request", given({ config: { system_instruction: { parts: [{ text: TEXT }] } }, contents: [user] })],
  ["LangChain's message", given({ messages: [[{ type: 'system', data: { content: TEXT } }]] })],
  ["LangChain's pair", given({ messages: [['system', TEXT]] })],
  ['the GenAI attribute', chat({ 'gen_ai.system_instructions': [{ type: 'text', content: TEXT }] })],
  ['the GenAI attribute as plain text', chat({ 'gen_ai.system_instructions': TEXT })],
  [
    "OpenInference's flattened messages",
    llm({
      'llm.input_messages.0.message.role': 'system',
      'llm.input_messages.0.message.content': TEXT,
      'llm.input_messages.1.message.role': 'user',
    }),
  ],
  [
    "OpenLLMetry's flattened messages",
    span('chat', {
      'llm.request.type': 'chat',
      'gen_ai.prompt.0.role': 'system',
      'gen_ai.prompt.0.content': TEXT,
      'gen_ai.prompt.1.role': 'user',
    }),
  ],
  [
    "Logfire's response",
    span('response', {
      'logfire.msg_template': 'Responses API with {model}',
      'gen_ai.system': 'openai',
      response: { instructions: TEXT },
    }),
  ],
])('it is read from %s', (_, model) => {
  expect(textsOf(ofSteps([model]))).toEqual([TEXT]);
});

test("it is read from the input of the outermost agent, and not from a sub-agent's", () => {
  const agent = span('ai', { 'ai.operationId': 'ai.generateText', 'ai.prompt': { system: TEXT, prompt: 'Hi' } });
  expect(textsOf(ofSpans(underPlainRoot([agent])))).toEqual([TEXT]);
  expect(textsOf(ofSteps([agent]))).toEqual([]);
});

test('it is read from a log record', () => {
  const { spans, traceId } = trace([chat({})]);
  const body = { kvlistValue: { values: [{ key: 'content', value: { stringValue: TEXT } }] } };
  const record = { traceId, spanId: spans[0].spanId, timeUnixNano: '1', eventName: 'gen_ai.system.message', body };
  const logs = { resourceLogs: [{ scopeLogs: [{ logRecords: [record] }] }] };
  expect(textsOf(assembled(decode(request(spans), logs)))).toEqual([TEXT]);
});

const instructed = (text) => ({ 'gen_ai.system_instructions': text });
const lookup = call('lookup', {}, { id: 'c1' });

test.each([
  ['was scrubbed', [chat(instructed('[REDACTED]'))]],
  ['follows a tool call, whose result may be in it', [turn([lookup]), lookup, chat(instructed(TEXT))]],
  ['is beneath a tool, where a model may have written it', [call('ask', {}, { children: [chat(instructed(TEXT))] })]],
  ["is the model's own reply, as Gemini CLI writes it", [given([user, { role: 'system', content: TEXT }, user])]],
])('none counts that %s', (_, steps) => {
  expect(textsOf(ofSteps(steps))).toEqual([]);
});

test('a recorded list of messages has each in its place, and its other messages as before', () => {
  const asks = (id) => ({ role: 'assistant', tool_calls: [{ id, function: { name: 'lookup', arguments: '{}' } }] });
  const answer = (id) => ({ role: 'tool', tool_call_id: id, content: 'ok' });
  const messages = [user, asks('a'), answer('a'), { role: 'system', content: TEXT }, asks('b'), answer('b')];
  const run = assembleTranscript({ id: 'run', messages }, DEFAULT_ASSEMBLY);
  const [message] = run.traces[0].systemMessages;
  expect(run.steps.map((step) => run.order(message, step))).toEqual(['not_before', 'before']);
  expect(run.messages.map(({ role }) => role)).toEqual(['user']);
});
