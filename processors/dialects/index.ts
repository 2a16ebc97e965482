import { adot } from './adot.js';
import { agentFramework } from './agent-framework.js';
import { claudeCode } from './claude-code.js';
import { codex } from './codex.js';
import type { Dialect, Need } from './dialect.js';
import { geminiCli } from './gemini-cli.js';
import { genAi } from './genai.js';
import { genAiEvents } from './genai-events.js';
import { googleAdk } from './google-adk.js';
import { laminar } from './laminar.js';
import { langfuse } from './langfuse.js';
import { langSmith } from './langsmith.js';
import { logfireAgents } from './logfire-agents.js';
import { mastra } from './mastra.js';
import { mcp } from './mcp.js';
import { mlflow } from './mlflow.js';
import { monocle } from './monocle.js';
import { openInference } from './openinference.js';
import { openLlmetry } from './openllmetry.js';
import { pydanticAi } from './pydantic-ai.js';
import { sideEffects } from './side-effects.js';
import { springAi } from './spring-ai.js';
import { strands } from './strands.js';
import { trailcheck } from './trailcheck.js';
import { vercelAi } from './vercel-ai.js';

/**
 * The first dialect to find a field wins, so a framework comes before the conventions that it departs from.
 * BeeAI for JavaScript has no dialect: it sends a span for each event of a call, and those read as several steps.
 */
export const DIALECTS: readonly Dialect[] = [
  trailcheck,
  claudeCode,
  codex,
  geminiCli,
  googleAdk,
  mastra,
  strands,
  pydanticAi,
  logfireAgents,
  agentFramework,
  springAi,
  vercelAi,
  langSmith,
  openInference,
  openLlmetry,
  langfuse,
  mlflow,
  monocle,
  mcp,
  laminar,
  genAi,
  genAiEvents,
  adot,
  sideEffects,
];

/** Returns the setting that meets a need, for the most specific of the frameworks named. */
export function adviceFor(frameworks: readonly string[], need: Need): string {
  const dialect = DIALECTS.find(({ name, advice }) => advice?.[need] && frameworks.includes(name));
  return (dialect ?? genAi).advice?.[need] ?? '';
}
