/** `trailcheck/instrumentation`: what runs inside an agent. It loads nothing but the OpenTelemetry API. */

export { traceAiTools } from './adapters/ai-sdk/index.js';
export { traceLangChainTools } from './adapters/langchain/index.js';
export { traceMcpClient } from './adapters/mcp/client.js';
export type { McpServerOptions } from './adapters/mcp/guard-server.js';
export { traceMcpServer } from './adapters/mcp/server.js';
export { traceOpenAIAgent } from './adapters/openai-agents/index.js';
export type { OpenAIAgentOptions } from './adapters/openai-agents/options.js';
export type { AdapterOptions } from './adapters/options.js';
export { type Approval, recordApproval } from './approvals.js';
export type { EffectClass } from './call.js';
export { type CaptureOptions, type Place, setCapture } from './capture.js';
export { type Effect, recordEffect } from './effects.js';
export { type RunOptions, run } from './run.js';
export { type Refusal, type ToolOptions, tool } from './tool.js';
