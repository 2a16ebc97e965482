#!/usr/bin/env node
// A coding agent waits for `hook` at every tool call, so a well-formed one runs without loading the other commands.
const hook = process.argv[2] === 'hook' ? await import('./commands/hook/run.js') : undefined;
const options = hook?.quickOptions(process.argv.slice(3));
if (hook && options) await hook.run(options);
else await (await import('./program.js')).run(process.argv.slice(2));

export {};
