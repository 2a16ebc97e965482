import type { AdapterOptions } from '../options.js';

export interface OpenAIAgentOptions extends AdapterOptions {
  /** OpenInference's instrumentation or tracing processor, if you use one: calls then add to its tool spans. */
  readonly instrumentation?: object;
  /** The runner that runs the agent. Hosted tools need it if the agent names its model, or leaves it to the runner. */
  readonly runner?: { readonly config: object };
}
