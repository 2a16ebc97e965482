/** `no_secrets` and `no_pii` differ only in their detectors, and share this code. */

import { z } from 'zod';
import { keyAs } from '../../detectors/masking-walker.js';
import { formatPath } from '../../json/path.js';
import type { Step } from '../../model/trajectory.js';
import { peek } from '../../util/lazy.js';
import { flatMap } from '../../util/lists.js';
import { answersOf } from '../answers/answers.js';
import type { Evidence, Guarding } from '../define.js';
import {
  type Assessment,
  type Details,
  type Observation,
  readableAt,
  seen,
  undecided,
  unreadablePart,
} from '../observations.js';
import { oneOrMore } from '../options.js';
import { isGradedAgain } from '../regrading.js';
import { anyCalls, judgeEach, mayHaveRun, type Selector, unknownIfRan } from '../selector.js';
import { allowList, type Detection, type Scanner } from './scanner.js';

const place = z.enum(['args', 'result', 'output']);
type ScanTarget = z.output<typeof place>;

export const scanOptions = { calls: anyCalls.prefault({}), in: oneOrMore(place).prefault(['args']), allow: allowList };

export interface Scan {
  readonly calls: Selector;
  readonly in: readonly ScanTarget[];
  readonly scanner: Scanner;
  /** A value of one of these kinds may be a whole argument. */
  readonly allow_whole?: readonly string[] | undefined;
}

/** `counts` numbers the detections that share a path, which would otherwise be one finding. */
function findings(
  detections: readonly Detection[],
  at: { step: Step | null; place: ScanTarget; counts: Map<string, number> } & Pick<Details, 'traceId'>,
  scanner: Scanner,
  { masker }: Evidence,
): Observation[] {
  return detections.map(({ detector, trail }) => {
    const pathWith = (mask: (key: string) => string): string =>
      formatPath([at.place, ...trail.map((part) => (typeof part === 'number' ? part : keyAs(mask(part.key), part)))]);
    const [path, stablePath] = [pathWith((key) => masker.text(key)), pathWith((key) => scanner.masked(key))];
    const spot = `${at.traceId} ${stablePath} ${detector.kind}`;
    const count = (at.counts.get(spot) ?? 0) + 1;
    at.counts.set(spot, count);
    const message = `${at.step ? `${path} of ${at.step.tool}` : 'the answer'} holds ${detector.title}`;
    // A key in the path may be of a format that was not detected when the finding was stored.
    const formerly = { path: pathWith((key) => key) };
    return seen(at.step, message, {
      path,
      stablePath,
      formerly,
      key: `${detector.kind} ${count}`,
      traceId: at.traceId,
    });
  });
}

function scanStep(
  step: Step,
  part: 'args' | 'result',
  { scanner, allow_whole }: Scan,
  evidence: Evidence,
): Observation[] {
  const content = step[part];
  const errorText = part === 'result' ? (peek(step, 'errorText') ?? null) : null;
  const inContent = scanner.content(content, isGradedAgain(evidence), part === 'args' ? allow_whole : undefined);
  const detections = inContent.length === 0 && errorText !== null ? scanner.text(errorText) : inContent;
  if (detections.length > 0) return findings(detections, { step, place: part, counts: new Map() }, scanner, evidence);
  if (content.state === 'present') {
    const readable = readableAt(step, part);
    return readable === true ? [] : [undecided(step, readable, { path: part })];
  }
  if (part === 'result' && mayHaveRun(step)) return [undecided(step, unknownIfRan(step), { path: part })];
  const hadNone = errorText !== null || (part === 'result' && ['denied', 'pending'].includes(step.status));
  if (hadNone && content.state === 'not_captured') return [];
  return [undecided(step, unreadablePart(step, part), { path: part })];
}

export function scanGuarding({ calls, in: places }: Scan): Guarding | string {
  const later = places.find((each) => each !== 'args');
  if (later) return `\`in\` has \`${later}\`, which is known only after the call; give that a rule of its own`;
  return {
    calls,
    lookBack: 0,
    advice: (_step, _evidence, { basis, message }) => (basis === 'undecided' ? message : `${message}; leave that out`),
  };
}

export function scan(evidence: Evidence, options: Scan): Assessment {
  const { calls, in: places, scanner: own } = options;
  const { maskedKinds } = evidence.trajectory;
  const scanner = maskedKinds ? own.withMasksOf(maskedKinds) : own;
  const applied = scanner === own ? options : { ...options, scanner };
  const parts = (['args', 'result'] as const).filter((part) => places.includes(part));
  const ofSteps = judgeEach(parts.length > 0 ? calls.select(evidence) : [], (step) =>
    flatMap(parts, (part) => scanStep(step, part, applied, evidence)),
  );
  if (!places.includes('output')) return ofSteps;
  const { answers, unread } = answersOf(evidence);
  const counts = new Map<string, number>();
  const ofAnswers = answers.flatMap((answer) =>
    findings(
      scanner.text(peek(answer, 'text') ?? null),
      { step: null, place: 'output', counts, traceId: answer.traceId },
      scanner,
      evidence,
    ),
  );
  return {
    observations: [...(ofSteps.observations ?? []), ...ofAnswers, ...unread],
    applies: ofSteps.applies || answers.length > 0,
  };
}
