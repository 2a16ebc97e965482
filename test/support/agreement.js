// For holding what a service said of some runs against what grading all their spans at once says.
import { Readable } from 'node:stream';
import fc from 'fast-check';
import { expect } from 'vitest';
import { readFile } from '../../src/ingest/importers/file.js';

/** Grades and findings, without the ids and revisions that depend on how the spans came. */
export const essence = (verdicts) =>
  verdicts
    .map(({ rule, trace_id, grade, reason, excepted, findings }) => ({
      name: `${rule} ${trace_id}`,
      grade,
      reason,
      excepted,
      findings: findings.map(({ id: _, ...finding }) => finding),
    }))
    .sort((a, b) => a.name.localeCompare(b.name));

/** The ids of the findings that were last said to be firing. Fails if one fired or was retracted twice in a row. */
export function stillFiring(alerts) {
  const firing = new Set();
  for (const { status, finding, verdict } of alerts) {
    expect(firing.has(finding.id), `${status} ${verdict.rule}: ${finding.message}`).toBe(status === 'retracted');
    if (!firing.delete(finding.id)) firing.add(finding.id);
  }
  return [...firing].sort();
}

/** Holds the verdicts and findings that a rig has stored, and the alerts that it still has firing, against runs graded offline. */
export async function expectAgreement(rig, trajectories) {
  const holding = [];
  for (const expected of trajectories) {
    const { verdicts } = await rig.archive.get(expected.id);
    expect(essence(verdicts)).toEqual(essence(expected.verdicts));
    const listed = await rig.archive.findings.page({ trajectory: expected.id, status: 'open' }, 10_000);
    const byId = (findings) => Object.fromEntries(findings.map((finding) => [finding.id, finding]));
    expect(byId(listed.findings.map(({ view }) => view))).toEqual(byId(verdicts.flatMap(({ findings }) => findings)));
    for (const { subject, call, view } of listed.findings) {
      expect([subject.trajectoryId, call?.tool]).toEqual([expected.id, expected.steps[view.step]?.tool]);
    }
    holding.push(...verdicts.flatMap(({ findings }) => findings.map(({ id }) => id)));
  }
  expect(stillFiring(rig.sent.alerts)).toEqual(holding.sort());
}

/** Gives a batch for each span and each log record of a recorded file, in any format that has them. */
export async function oneByOne(bytes) {
  const batches = [];
  for await (const { batch } of readFile(Readable.from([Buffer.from(bytes)]))) {
    for (const item of batch?.items ?? []) batches.push({ ...batch, items: [item] });
  }
  return batches;
}

export function shuffledTwice(items, seed) {
  const twice = [...items, ...items];
  return fc.sample(fc.shuffledSubarray(twice, { minLength: twice.length }), { seed, numRuns: 1 })[0];
}
