/** A value that an expression has cut or changed may get past the detectors, so we look at what it was made from. */

import { maskedAt } from '../detectors/masker.js';
import { equal } from '../json/equality.js';
import { valueAt } from '../json/path.js';
import type { Json } from '../json/value.js';
import type { Step } from '../model/trajectory.js';
import type { StepExpression } from './cel/expression.js';
import type { Evidence } from './define.js';
import { capturedValue } from './observations.js';

type Chain = StepExpression['keys'][number];

const isStartOf = (chain: Chain, longer: Chain): boolean =>
  longer.length > chain.length && chain.every((key, at) => key === longer[at]);

/** Gives the first value that the expression reads and that needs masking. Show its mask in place of the result. */
export function sensitiveInputOf(
  { keys }: StepExpression,
  step: Step,
  { masker }: Evidence,
): { readonly value: Json; readonly chain: Chain } | undefined {
  for (const chain of keys.filter((each) => !keys.some((other) => isStartOf(each, other)))) {
    const [variable, ...path] = chain;
    const holder = variable === 'attributes' ? step.attributes : capturedValue(step[variable as 'args' | 'result']);
    const value = valueAt(holder, path) ?? null;
    if (!equal(maskedAt(masker, value, path), value)) return { value, chain };
  }
  return undefined;
}
