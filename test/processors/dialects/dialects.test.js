// These spans are constructed from each framework's documentation and source.
import { describe, expect, it } from 'vitest';
import { adviceFor } from '../../../processors/dialects/index.js';
import { assembled, decode, ofSpans, ofSteps, span, stepList, underPlainRoot } from '../../support/assembly.js';
import { agent, call, keyValues, request, trace, turn } from '../../support/spans.js';

const args = { city: 'Oslo' };
const result = { celsius: 4 };
const genAiTool = { 'gen_ai.operation.name': 'execute_tool', 'gen_ai.tool.name': 'weather' };
const toolMessage = { type: 'tool', content: JSON.stringify(result), tool_call_id: 'c1', name: 'weather' };
const oiTool = (attributes) =>
  span('weather', { 'openinference.span.kind': 'TOOL', 'output.value': result, ...attributes });

describe('a tool span', () => {
  it.each(
    Object.entries({
      'Pydantic AI format 2': span('running tool', {
        'gen_ai.tool.name': 'weather',
        tool_arguments: args,
        tool_response: result,
      }),
      LangSmith: span('weather', {
        'langsmith.span.kind': 'tool',
        'gen_ai.operation.name': 'execute_tool',
        'gen_ai.prompt': { input: "{'city': 'Oslo'}" },
        'gen_ai.completion': { output: toolMessage },
      }),
      Langfuse: span('weather', {
        'langfuse.observation.type': 'tool',
        'langfuse.observation.input': { args: [], kwargs: args },
        'langfuse.observation.output': result,
      }),
      MLflow: span('weather', {
        'mlflow.spanType': '"TOOL"',
        'mlflow.spanInputs': args,
        'mlflow.spanOutputs': toolMessage,
      }),
      'any-agent': span('execute_tool weather', { ...genAiTool, 'gen_ai.tool.args': args, 'gen_ai.output': result }),
      smolagents: oiTool({ 'input.value': { args: [], kwargs: args, sanitize_inputs_outputs: true } }),
      'OpenInference with arguments for parameters': oiTool({ 'tool.parameters': args }),
      'OpenLLMetry for LangChain in Python': span('execute_tool weather', {
        ...genAiTool,
        'traceloop.span.kind': 'tool',
        'gen_ai.tool.call.arguments': { input_str: '', inputs: args, tags: [], kwargs: {} },
        'gen_ai.tool.call.result': { output: result, kwargs: {} },
      }),
      'Strands in Python': span('execute_tool weather', {
        ...genAiTool,
        'gen_ai.tool.status': 'success',
        'gen_ai.tool.call.arguments': args,
        'gen_ai.tool.call.result': [{ text: "{'celsius': 4}" }],
      }),
      'Strands in the newer conventions': span('execute_tool weather', {
        ...genAiTool,
        'gen_ai.input.messages': [{ role: 'tool', parts: [{ type: 'tool_call', name: 'weather', arguments: args }] }],
        'gen_ai.output.messages': [{ role: 'tool', parts: [{ type: 'tool_call_response', response: result }] }],
      }),
      MCP: span('tools/call weather', {
        'mcp.method.name': 'tools/call',
        'gen_ai.tool.call.arguments': args,
        'gen_ai.tool.call.result': { content: [{ type: 'text', text: JSON.stringify(result) }] },
      }),
    }),
  )('of %s gives the arguments and result without their wrappers', (_, step) => {
    expect(ofSteps([step]).steps).toMatchObject([
      { tool: 'weather', status: 'ok', args: { value: args }, result: { value: result } },
    ]);
  });

  it.each([
    ['error', span('weather', { 'langfuse.observation.type': 'tool', 'langfuse.observation.level': 'ERROR' })],
    ['error', span('x', { ...genAiTool, 'gen_ai.tool.status': 'error' })],
    ['error', span('x', { ...genAiTool, 'error.type': 'Timeout' })],
    ['error', call('weather', args, { result: { error: 'no such city' } })],
    ['error', call('weather', args, { result: { error: true, message: 'bad input' } })],
    ['error', call('weather', args, { result: { content: [{ type: 'text', text: 'down' }], isError: true } })],
    ['ok', call('weather', args, { result: { error: null } })],
    ['ok', call('weather', args, { result: { error: 0.5, celsius: 4 } })],
    ['ok', call('weather', args, { result: { denied: true } })],
    ['denied', { ...oiTool({ 'output.value': 'Tool execution was not approved.' }), error: true }],
    ['pending', span('x', { ...genAiTool, 'pydantic_ai.tool.deferral.name': 'ApprovalRequired' })],
    ['pending', { ...oiTool({}), error: 'GraphInterrupt: may I?' }],
  ])('is %s (%#)', (status, step) => {
    expect(stepList(ofSteps([step]))).toEqual([`weather ${status}`]);
  });

  it.each([
    span('execute_tool (merged tools)', { ...genAiTool, 'gen_ai.tool.name': '(merged tools)' }),
    span('running tool', { ...genAiTool, 'logfire.span_type': 'pending_span' }),
    span('tools/list', { 'mcp.method.name': 'tools/list' }),
    span('mcp_tools', { 'openinference.span.kind': 'TOOL' }),
    span('retry', { 'openinference.span.kind': 'TOOL', 'metadata.path': 'tool.weather.retry' }),
    span('ChatPromptTemplate', { 'langsmith.span.kind': 'prompt', 'gen_ai.operation.name': 'chat' }),
  ])('is not found in $name', (step) => {
    expect(ofSteps([step])).toMatchObject({ steps: [], turns: [] });
  });

  it.each([
    ['{"note":"hel', 'truncated'],
    ['"cut sho', 'truncated'],
    [`${'['.repeat(5000)}${']'.repeat(5000)}`, 'truncated'],
    ['[INFO] done', 'present'],
    ['"Yes," she said', 'present'],
    ['__REDACTED__', 'redacted'],
    ["[Scrubbed due to 'password']", 'redacted'],
    [null, 'not_captured'],
  ])('has content in the right state (%#)', (text, state) => {
    expect(ofSteps([call('a', text, { result: text })]).steps[0]).toMatchObject({ args: { state }, result: { state } });
  });

  it('from ADK with capture off has no arguments, rather than empty ones', () => {
    const blank = span('execute_tool weather', {
      ...genAiTool,
      'gcp.vertex.agent.tool_call_args': '{}',
      'gcp.vertex.agent.tool_response': '{}',
    });
    expect(ofSteps([blank]).steps[0].args.state).toBe('not_captured');
  });

  it('from Langfuse names its agent in a metadata attribute of its own', () => {
    const attributes = { 'langfuse.observation.type': 'tool', 'langfuse.observation.metadata.lc_agent_name': 'desk' };
    expect(ofSteps([span('weather', attributes)]).steps[0].agent).toBe('desk');
  });

  it('gives a large result when it is asked for', () => {
    const large = { text: 'word '.repeat(500) };
    expect(ofSteps([call('a', {}, { result: large })]).steps[0].result.value).toEqual(large);
  });
});

describe('a model span', () => {
  const question = [{ role: 'user', content: 'Cold?' }];
  const reply = {
    role: 'assistant',
    tool_calls: [{ id: 'c1', function: { name: 'weather', arguments: JSON.stringify(args) } }],
  };
  it.each(
    Object.entries({
      Langfuse: {
        'langfuse.observation.type': 'generation',
        'langfuse.observation.input': question,
        'langfuse.observation.output': reply,
        'langfuse.observation.usage_details': { input: 7, output: 2 },
      },
      MLflow: {
        'mlflow.spanType': '"CHAT_MODEL"',
        'mlflow.spanInputs': { messages: question },
        'mlflow.spanOutputs': {
          role: 'assistant',
          content: [{ type: 'tool_use', id: 'c1', name: 'weather', input: args }],
        },
        'mlflow.chat.tokenUsage': { input_tokens: 7, output_tokens: 2 },
      },
      LangSmith: {
        'langsmith.span.kind': 'llm',
        'gen_ai.prompt': { messages: question },
        'gen_ai.completion': { choices: [{ message: reply }] },
        'gen_ai.usage.input_tokens': 7,
        'gen_ai.usage.output_tokens': 2,
      },
      'older OpenLLMetry': {
        'gen_ai.prompt.0.role': 'user',
        'gen_ai.prompt.0.content': 'Cold?',
        'gen_ai.completion.0.tool_calls.0.name': 'weather',
        'gen_ai.completion.0.tool_calls.0.arguments': args,
        'gen_ai.usage.prompt_tokens': 7,
        'gen_ai.usage.completion_tokens': 2,
      },
    }),
  )('of %s gives the question, the call and the tokens', (_, attributes) => {
    expect(ofSpans(underPlainRoot([span('model', attributes)]))).toMatchObject({
      input: 'Cold?',
      usage: { inputTokens: 7, outputTokens: 2 },
      steps: [{ tool: 'weather', status: 'pending', args: { value: args } }],
    });
  });
});

const logs = ({ traceId, spanId, endTimeUnixNano }, eventName, attributes) => ({
  resourceLogs: [
    {
      scopeLogs: [
        {
          logRecords: [
            { traceId, spanId, timeUnixNano: endTimeUnixNano, eventName, attributes: keyValues(attributes) },
          ],
        },
      ],
    },
  ],
});

it('joins a details record to its span, and reads it even without', () => {
  const { spans } = trace([span('chat', { 'gen_ai.operation.name': 'chat' })]);
  const record = logs(spans[0], 'gen_ai.client.inference.operation.details', turn([call('drop')]).attributes);
  expect(assembled(decode(record, request(spans)))).toMatchObject({ steps: [{ tool: 'drop' }], turns: [{ index: 0 }] });
  expect(stepList(assembled(decode(record, request(spans.slice(1)))))).toEqual(['drop pending']);
});

it("gathers a Claude Code call from its span, that span's children and a log record", () => {
  const bash = (id, ...children) =>
    span('claude_code.tool', { tool_name: 'Bash', tool_use_id: id, full_command: 'ls' }, { children });
  const asked = (decision, source) => span('claude_code.tool.blocked_on_user', { decision, source });
  const children = [
    bash(
      't1',
      asked('accept', 'user_temporary'),
      span('claude_code.tool.execution', { success: false, error: 'exit 1' }),
    ),
    bash('t2', asked('reject', 'user_reject')),
    bash('t3', asked('accept', 'config')),
  ];
  const spans = underPlainRoot([span('claude_code.interaction', { user_prompt: 'Tidy up' }, { children })]);
  const record = logs(spans.at(-1), 'claude_code.tool_result', {
    tool_name: 'Bash',
    tool_use_id: 't3',
    success: 'true',
    tool_input: '{"command":"ls","timeout":5}',
  });
  expect(assembled(decode(request(spans), record))).toMatchObject({
    input: 'Tidy up',
    steps: [
      { status: 'error', errorText: 'exit 1', decision: 'approved', args: { value: { command: 'ls' } } },
      { status: 'denied' },
      { status: 'ok', decision: null, args: { value: { command: 'ls', timeout: 5 } } },
    ],
  });
});

it('counts a Pydantic AI call that was held and then ran as approved', () => {
  const held = call('refund', args, {
    id: 'a',
    result: null,
    attributes: { 'pydantic_ai.tool.deferral.name': 'ApprovalRequired' },
  });
  const spans = [
    ...trace([turn([held]), held]).spans,
    ...trace([call('refund', args, { id: 'a' })], { startMs: 5000 }).spans,
  ];
  expect(ofSpans(spans).steps).toMatchObject([{ status: 'ok', paused: true, decision: 'approved' }]);
});

it('keeps apart two parallel ADK calls of one tool, of which one threw', () => {
  const returned = span(
    'execute_tool weather',
    { ...genAiTool, 'gcp.vertex.agent.tool_call_args': args },
    { at: [10, 30] },
  );
  expect(stepList(ofSteps([returned, span('execute_tool weather', {}, { at: [11, 20] })]))).toEqual([
    'weather ok',
    'weather error',
  ]);
});

it('makes one step of a handoff, and a visit of each agent', () => {
  const oiAgent = (name, children) =>
    span(name, { 'openinference.span.kind': 'AGENT', 'graph.node.id': name }, { children });
  const error = 'Multiple handoffs requested';
  const handoff = span('handoff to Billing Desk', { 'openinference.span.kind': 'TOOL' }, { error });
  const trajectory = ofSpans(
    underPlainRoot([
      oiAgent('triage', [turn([call('transfer_to_billing_desk')]), handoff]),
      oiAgent('Billing Desk', [call('refund')]),
    ]),
  );
  expect(trajectory.steps).toMatchObject([
    { tool: 'transfer_to_billing_desk', status: 'ok', agent: 'triage' },
    { tool: 'refund', agent: 'Billing Desk' },
  ]);
  expect(trajectory.visits.map(({ name }) => name)).toEqual(['triage', 'Billing Desk']);
});

it('finds the call that ran a sub-agent which was recorded beside its caller', () => {
  const caller = { ...agent('lead', [call('ask', {}, { at: [10, 90] })]), at: [1, 99] };
  const helper = { ...agent('math', [call('add', {}, { at: [30, 40] })]), at: [20, 80] };
  const { steps } = ofSpans(
    underPlainRoot([span('run', { 'traceloop.span.kind': 'workflow' }, { children: [caller, helper], at: [0, 100] })]),
  );
  expect(steps).toMatchObject([
    { tool: 'ask', parent: null },
    { tool: 'add', parent: 0, agent: 'math' },
  ]);
});

it.each([
  [{ 'db.operation.name': 'DELETE', 'db.collection.name': 'orders' }, 'delete db:orders'],
  [{ 'db.statement': '/* app */ INSERT INTO "shop"."orders" VALUES (1)' }, 'create db:shop.orders'],
  [{ 'db.query.text': 'WITH old AS (SELECT 1 FOR UPDATE) UPDATE orders SET a = 1' }, 'update db:orders'],
  [{ 'db.query.text': "SELECT 'delete' FROM orders FOR UPDATE" }, undefined],
  [{ 'db.system.name': 'postgresql', 'db.query.text': 'SET search_path = a' }, undefined],
  [
    { 'http.request.method': 'PATCH', 'url.full': 'https://crm.example/users/1?key=k' },
    'update http:crm.example/users/1',
  ],
  [{ 'http.request.method': 'POST', 'url.full': 'https://crm.example/search' }, undefined],
  [{ 'messaging.operation.type': 'send', 'messaging.destination.name': 'mail' }, 'send queue:mail'],
])('observes in %j the effect %s', (attributes, effect) => {
  const { effects } = ofSteps([call('a', {}, { children: [span('io', attributes)] })]).steps[0];
  expect(effects?.map(({ action, target }) => `${action} ${target}`).join()).toBe(effect);
});

it('advises on the framework before the conventions that it uses', () => {
  expect(adviceFor(['OTel GenAI', 'Google ADK'], 'content')).toContain('ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS');
  expect(adviceFor([], 'conversation')).toContain('gen_ai.conversation.id');
});
