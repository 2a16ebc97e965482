import { z } from 'zod';
import { formatPath } from '../json/path.js';
import type { Step } from '../model/trajectory.js';
import { getOrCreate } from '../util/lists.js';
import { defineRule } from './define.js';
import { assuming, cite, type Observation, readableAt, seen, type Unknown, undecided } from './observations.js';
import { argumentPath, oneOrMore } from './options.js';
import { type Earlier, earlierAmong } from './provenance/earlier.js';
import { type Origins, provenanceOf } from './provenance/provenance.js';
import { callsThatRan, judgeEach, okCalls, type Selected } from './selector.js';

const COPIED = { value: 'the value at', identifier: 'an identifier from' };

export const noFlow = defineRule({
  type: 'no_flow',
  kind: 'invariant',
  scope: 'conversation',
  options: z.strictObject({
    from: okCalls,
    paths: oneOrMore(argumentPath).optional().describe('Places in the result; all of it, if left out'),
    calls: callsThatRan.prefault({}),
  }),
  guarding: ({ calls, from }) => ({
    calls,
    lookBack: Number.POSITIVE_INFINITY,
    advice: ({ tool }, _evidence, { path = 'arguments' }) =>
      `${tool}'s ${path} may hold nothing from the result of an earlier ${from.terms}; leave that out`,
  }),
  check(evidence, { from, paths = [[]], calls }) {
    const selected = calls.selectJudged(evidence);
    if (selected.length === 0) return { applies: false };
    const sources = new Map(from.select(evidence).map((source) => [source.step, source]));
    if (sources.size === 0) return judgeEach(selected, () => null);
    const sinks = selected.map(({ step }) => step);
    const { withValues, scrubbed, copiesIn } = provenanceOf(sinks, [...sources.keys()], paths);

    const earlierOf = (steps: Iterable<Step>): Earlier =>
      earlierAmong(
        [...steps].map((step) => sources.get(step) as Selected),
        evidence,
      );
    const earlierOrigin = new Map<Origins, Earlier>();
    const earlierWithValues = earlierOf(withValues);
    const earlierUnread = earlierOf(
      [...sources.keys()].filter((step) => step.result.state !== 'present' || scrubbed.has(step)),
    );

    function flowInto(step: Step): Observation | undefined {
      let possible: Observation | undefined;
      for (const { path, of, origins } of copiesIn(step)) {
        const source = getOrCreate(earlierOrigin, origins, () => earlierOf(origins.keys()))(step);
        if (!source) continue;
        // The value is private, so the message says only where it is.
        const origin = `${formatPath(origins.get(source.step) ?? [])} of ${cite(source.step)}`;
        const at = formatPath(path);
        const flow = seen(step, `${step.tool}'s ${at} contains ${COPIED[of]} ${origin}`, { path: at, anyPath: true });
        if (source.matched === true) return flow;
        possible ??= assuming(source.matched, flow);
      }
      return possible;
    }

    function unreadableFlowInto(step: Step): Observation | null {
      const hidden = earlierUnread(step);
      if (hidden) return undecided(step, readableAt(hidden.step, 'result') as Unknown);
      const readable = readableAt(step, 'args');
      return readable !== true && earlierWithValues(step) ? undecided(step, readable) : null;
    }

    return judgeEach(selected, (step) => flowInto(step) ?? unreadableFlowInto(step));
  },
});
