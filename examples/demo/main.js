// Plays the scripts against whatever receiver the OTEL_* variables name. With --stay, customers then keep coming.
import { setTimeout as sleep } from 'node:timers/promises';
import { createGuard } from 'trailcheck/guard';
import { start } from 'trailcheck/sdk';
import { support } from './agent.js';
import { scriptedModel } from './model.js';
import { customer, evaluation, extras, stories, versions } from './scripts.js';

const telemetry = start({ service: 'shop' });
const guard = await createGuard({ url: process.env.OTEL_EXPORTER_OTLP_ENDPOINT ?? 'http://127.0.0.1:4318' });

// Under `trailcheck demo`, go when it goes.
process.on('disconnect', () => process.exit());
process.channel?.unref();

async function play({ id, script, options, isGuarded }) {
  for (const [input, ...replies] of script) {
    const request = { conversation: id, input, version: versions.live, ...options };
    await support(request, scriptedModel(replies), isGuarded ? guard : undefined);
  }
}

// The stories start last, so that they head the page's list of runs.
const conversations = [...evaluation, ...extras, ...stories];
await Promise.all(conversations.map((conversation, place) => sleep(10 * place).then(() => play(conversation))));
if (!(await telemetry.flush())) process.exit(1);
process.send?.({
  conversations: conversations.map(({ id, title, script }) => ({ id, title, traces: script.length })),
  baseline: versions.baseline,
  candidate: versions.candidate,
});

for (let count = 0; process.argv.includes('--stay'); count++) {
  await sleep(4000);
  await play(customer(count));
}
