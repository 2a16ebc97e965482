import { z } from 'zod';
import type { Detector } from '../../detectors/detector.js';
import { Finder } from '../../detectors/finder.js';
import { MaskingWalker, type Trail } from '../../detectors/masking-walker.js';
import { maskDetector } from '../../detectors/masks.js';
import { valueAt } from '../../json/path.js';
import type { Json } from '../../json/value.js';
import type { Content } from '../../model/trajectory.js';
import { learning } from '../../util/lazy.js';
import { oneOrMore } from '../options.js';
import { compilePattern } from '../pattern.js';

/** A detection says where a value was found. The value itself is not kept. */
export interface Detection {
  readonly detector: Detector;
  readonly trail: Trail;
}

// A dump of a customer table is one leak, and not worth fifty thousand findings.
const MAX_DETECTIONS = 100;
const CLEAN: readonly Detection[] = [];

function allowance(entry: string): (value: string) => boolean {
  try {
    const pattern = compilePattern(entry);
    return (value) => value === entry || pattern.test(value);
  } catch {
    // A value such as +14155552671 is not a valid pattern.
    return (value) => value === entry;
  }
}

export const allowList = oneOrMore(z.union([z.string().min(1), z.int(), z.bigint()]))
  .describe('Values, or RE2 patterns of values, that are no finding')
  .transform((entries) => entries.map((entry) => allowance(String(entry))))
  .optional();

function isWholeField(found: string, value: Json, trail: Trail): boolean {
  const field = valueAt(
    value,
    trail.map((part) => (typeof part === 'number' ? part : part.key)),
  );
  return typeof field !== 'object' && String(field).trim() === found;
}

export class Scanner {
  readonly #finder: Finder;
  readonly #scanned = new WeakMap<Content, readonly Detection[]>();
  /** A text that is left in storage is scanned only once. */
  readonly text = learning((text: string | null) => this.value(text));

  constructor(
    readonly detectors: readonly Detector[],
    private readonly allowed: NonNullable<z.output<typeof allowList>> = [],
  ) {
    this.#finder = new Finder(detectors);
  }

  /** Returns a scanner that also takes the masks of these kinds for the values that they replaced. */
  withMasksOf(kinds: readonly string[]): Scanner {
    const masks = this.detectors.filter(({ kind }) => kinds.includes(kind)).map(maskDetector);
    return new Scanner([...this.detectors, ...masks], this.allowed);
  }

  /** Masks only what this scanner finds, so the result does not depend on other rules or on the rest of the run. */
  masked(text: string): string {
    return new MaskingWalker(this.#finder).text(text);
  }

  /** A value of one of `wholeKinds` is no detection where it is all of a field, and not part of a longer text. */
  value(value: Json, wholeKinds: readonly string[] = []): readonly Detection[] {
    if (!this.#finder.mayMatchAny(value)) return CLEAN;
    const detections: Detection[] = [];
    const walker = new MaskingWalker(this.#finder, (hit, trail) => {
      if (detections.length === MAX_DETECTIONS || this.allowed.some((allows) => allows(hit.value))) return;
      if (wholeKinds.includes(hit.detector.kind) && isWholeField(hit.value, value, trail)) return;
      detections.push({ detector: hit.detector, trail });
    });
    walker.value(value);
    return detections;
  }

  /** Scans as much as was captured. With `cache`, each content is scanned only once. */
  content(content: Content, cache: boolean, wholeKinds?: readonly string[]): readonly Detection[] {
    if (content.state !== 'present' && content.state !== 'truncated') return CLEAN;
    let detections = this.#scanned.get(content);
    if (!detections) {
      detections = content.state === 'present' ? this.value(content.value, wholeKinds) : this.value(content.text);
      if (cache) this.#scanned.set(content, detections);
    }
    return detections;
  }
}
