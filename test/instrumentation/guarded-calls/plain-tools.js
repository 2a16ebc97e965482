import { tool } from '../../../instrumentation/index.js';
import { eachTool, effects, inRun } from './office.js';

/** An agent loop of the app's own, on `tool`. */
export const plainLoop = (guard) => async (input, turns) => {
  const tools = Object.fromEntries(
    eachTool((name, schema, fn) => [name, tool(name, fn, { guard, schema, effect: effects[name] })]),
  );
  const shown = {};
  const make = async ({ id, name, args }) => {
    shown[id] = JSON.stringify(await tools[name](args).catch(String));
  };
  await inRun(
    async () => {
      for (const turn of turns) await Promise.all(turn.map(make));
    },
    { input },
  );
  return { shown, pauses: 0 };
};
