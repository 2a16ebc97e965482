// A support agent: the usual loop of asking a model and running the tools it picks.
import { run, tool } from 'trailcheck/instrumentation';
import { z } from 'zod';
import { shopTools } from './shop.js';

function loop(options, model, tools) {
  return run(options, async () => {
    const history = [options.input];
    for (;;) {
      const { text, calls } = await model(history);
      if (text) return text;
      const results = calls.map(({ name, args }) => tools[name](args).catch((error) => error.message));
      history.push(await Promise.all(results));
    }
  });
}

/** Answers one message from a customer. `options` are those of `run`. */
export function support(options, model, guard) {
  const tools = shopTools(guard);
  const askShipping = ({ question }) => loop({ agent: 'shipping', input: question }, model, tools);
  const ask_shipping = tool('ask_shipping', askShipping, {
    effect: 'read',
    schema: z.object({ question: z.string() }),
  });
  return loop({ agent: 'support', ...options }, model, { ...tools, ask_shipping });
}
