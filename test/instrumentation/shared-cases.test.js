// The Python package plays the same cases, in python/test_shared_cases.py, and must give the spans that are written here.

import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { recordApproval, recordEffect, run, setCapture, tool } from '../../instrumentation/index.js';
import { idOf, parentOf, recordSpans } from './recorder.js';

const CASES = JSON.parse(readFileSync('test/fixtures/wrappers/cases.json', 'utf8'));
const spans = recordSpans();

function play(step) {
  if ('changes' in step) return recordEffect(step.changes ?? []);
  if (step.approval) return recordApproval({ ...step.approval, callId: step.approval.call_id });
  const body = () => {
    step.do?.forEach(play);
    if (step.throws) throw Object.assign(new Error(step.throws), { name: 'ValueError' });
    return step.run ? step.answer : step.returns;
  };
  function* stream() {
    yield* step.yields;
    body();
  }
  try {
    if (step.run) return run({ ...step.run, reward: step.reward }, body);
    const result = tool(step.tool, step.yields ? stream : body, { effect: step.effect, schema: step.schema })(
      step.args,
    );
    let reads = 0;
    if (step.yields) for (const _ of result) if (++reads === step.reads) break;
  } catch (error) {
    if (error.message !== step.throws) throw error;
  }
}

/** A span is referred to by its place in the order of ending. */
function described(all) {
  const placeOf = (id) => (id ? all.findIndex((span) => idOf(span) === id) : null);
  return all.map((span) => {
    const runId = span.attributes['trailcheck.run.id'];
    return {
      name: span.name,
      parent: placeOf(parentOf(span)),
      error: span.status.code === 2 ? (span.status.message ?? '') : null,
      attributes: { ...span.attributes, ...(runId && { 'trailcheck.run.id': placeOf(runId) }) },
    };
  });
}

it('gives the spans that the Python package is held to', async () => {
  const given = {};
  for (const each of CASES) {
    const { enabled = true, max_length, hide } = each.capture ?? {};
    const mask = hide === undefined ? undefined : (value, key) => (key === hide ? undefined : value);
    setCapture({ enabled, maxLength: max_length, mask });
    const before = spans.all().length;
    play(each);
    given[each.name] = described(spans.all().slice(before));
  }
  await expect(`${JSON.stringify(given, null, 2)}\n`).toMatchFileSnapshot('../fixtures/wrappers/spans.json');
});
