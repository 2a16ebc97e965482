import type { Path } from '../json/path.js';
import type { Json, JsonObject } from '../json/value.js';
import type { Step, Trajectory } from '../model/trajectory.js';
import type { Detector, TextRange } from './detector.js';
import { Finder } from './finder.js';
import { MaskingWalker } from './masking-walker.js';
import { DEFAULT_PII_KINDS, piiDetectors } from './pii.js';
import { SECRET_DETECTORS } from './secrets.js';
import { TrajectoryMasker, TrajectoryReader } from './trajectory-masker.js';

/** Replaces sensitive values with masks. Each method returns a clean value itself, not a copy. */
export interface Masking {
  /** Valid JSON stays valid. `key` is the name that the text is stored under, which may be what gives it away. */
  text(text: string, key?: string): string;
  /** Masks keys, strings and numbers at any depth. */
  json(value: Json): Json;
}

export interface RunMasking extends Masking {
  /** Returns a function that cuts pieces out of `text`. Any part of a value in a piece becomes that value's mask. */
  excerpts(text: string): (range: TextRange) => string;
}

/** A masker replaces what its detectors find with `[masked:KIND]`. By itself it knows only the text that it is given. */
export interface Masker extends Masking {
  readonly detectors: readonly Detector[];
  /** This also numbers the masks, and masks a value that was detected anywhere in `trajectory` wherever it is repeated. */
  within(trajectory: Trajectory): RunMasking;
  /** Does the slow part of `within` for one step, so that a caller can spread a large run's work over time. */
  readAhead(step: Step): void;
}

export const REVEAL: Masker = {
  detectors: [],
  text: (text) => text,
  json: (value) => value,
  within: () => ({ ...REVEAL, excerpts: (text) => (range) => text.slice(range.start, range.end) }),
  readAhead: () => {},
};

/** `extra` holds the detectors that the loaded rules add to the built-in ones. */
export function createMasker(extra: readonly Detector[] = []): Masker {
  const detectors = [...new Set([...SECRET_DETECTORS, ...piiDetectors(DEFAULT_PII_KINDS), ...extra])];
  const finder = new Finder(detectors);
  const reader = new TrajectoryReader(finder);
  return {
    detectors,
    text: (text, key = '') => (finder.mayMatch(text, key) ? new MaskingWalker(finder).text(text, key) : text),
    json: (value) => (finder.mayMatchAny(value) ? new MaskingWalker(finder).value(value) : value),
    within: (trajectory) => new TrajectoryMasker(reader, trajectory),
    readAhead: (step) => reader.readAhead(step),
  };
}

export const BUILT_IN_MASKER: Masker = createMasker();

/** Masks a value that stands at `path`, whose last named key may be all that marks it as secret. */
export function maskedAt(masker: Masking, value: Json, path: Path): Json {
  const key = path.findLast((part) => Number.isNaN(Number(part))) ?? '';
  return Object.values(masker.json({ [key]: value }) as JsonObject)[0] ?? null;
}
