/** Evaluates a rule set's `alert_labels` on the step of a finding. */

import { maskedAt } from '../detectors/masker.js';
import { stringifyJson } from '../json/text.js';
import type { Json } from '../json/value.js';
import type { Step } from '../model/trajectory.js';
import type { StepExpression } from '../rules/cel/expression.js';
import { sensitiveInputOf } from '../rules/sensitive-input.js';
import { mapDefined } from '../util/lists.js';
import { shortened } from '../util/text.js';
import type { RuleTask, ScopedEvidence } from './evidence.js';

const VALUE_CHARACTERS = 100;

/** The key that a value stood under may be all that marks it as secret, and the expression has taken it out from there. */
function masked(value: Json, { keys }: StepExpression, { masker }: ScopedEvidence): Json {
  return keys.length === 0 ? masker.json(value) : keys.reduce((held, chain) => maskedAt(masker, held, chain), value);
}

function textOf(expression: StepExpression, step: Step, evidence: ScopedEvidence): string | undefined {
  const result = expression.valueOn(step, evidence);
  if (!('value' in result) || result.value === undefined || result.value === null) return undefined;
  const input = typeof result.value === 'boolean' ? undefined : sensitiveInputOf(expression, step, evidence);
  const value = masked(input?.value ?? result.value, expression, evidence);
  return shortened(typeof value === 'string' ? value : stringifyJson(value), VALUE_CHARACTERS) || undefined;
}

/** A label that has no value, or cannot be evaluated, is left out. Gives undefined if that leaves none. */
export function alertLabelsOf(step: Step | null, { set, evidence }: RuleTask): Record<string, string> | undefined {
  if (!step || set.alertLabels.size === 0) return undefined;
  const labels = mapDefined([...set.alertLabels], ([name, expression]) => {
    const text = textOf(expression, step, evidence);
    return text === undefined ? undefined : ([name, text] as const);
  });
  return labels.length > 0 ? Object.fromEntries(labels) : undefined;
}
