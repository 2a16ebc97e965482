/** Applies a rule set's `error_pattern` and tool catalogue to the steps of a trajectory. */

import { canonical } from '../json/equality.js';
import type { Json } from '../json/value.js';
import type { Content, Effect, Occurrence, Step, Trajectory } from '../model/trajectory.js';
import { deriveEffects } from '../rules/catalogue.js';
import type { StepContext } from '../rules/cel/context.js';
import type { Pattern } from '../rules/pattern.js';
import type { RuleSet } from '../rules/rule-set.js';
import { resultText } from '../trajectory/result-text.js';
import { force, type Lazy, peek, setLazy, spread } from '../util/lazy.js';
import { getOrCreate } from '../util/lists.js';
import { stepContextOf } from './step-context.js';

interface Annotated {
  readonly trajectory: Trajectory;
  /** The catalogue failed to derive the effects of the steps at these indexes. */
  readonly underived: ReadonlySet<number>;
}

const matches = new WeakMap<Pattern, WeakMap<Content, boolean>>();

const textOf = (content: Content): Lazy<string> | undefined =>
  content.state === 'truncated' ? peek(content, 'text') : resultText(content);

function errorTextOf(result: Content, pattern: Pattern): Lazy<string> | null {
  const known = getOrCreate(matches, pattern, () => new WeakMap<Content, boolean>());
  const isError = getOrCreate(known, result, () => {
    const text = force(textOf(result));
    return text !== undefined && pattern.test(text);
  });
  return isError ? (textOf(result) ?? null) : null;
}

/** Recorded effects come last, so they win when effects are applied in order. */
function mergeEffects(derived: readonly Effect[], recorded: readonly Effect[]): Effect[] {
  const keyOf = (effect: Effect): string => canonical(effect as unknown as Json);
  const known = new Set(recorded.map(keyOf));
  return [...derived.filter((effect) => !known.has(keyOf(effect))), ...recorded];
}

export function annotate(trajectory: Trajectory, { errorPattern, catalogue }: RuleSet): Annotated {
  const underived = new Set<number>();
  const originals = new Map<Occurrence, Occurrence>();
  let context: StepContext | undefined;
  const steps = trajectory.steps.map((step): Step => {
    const entry = catalogue(step.tool);
    const errorText = errorPattern && step.status === 'ok' ? errorTextOf(step.result, errorPattern) : null;
    const effectClass = entry.effect ?? step.effectClass;
    let effects: Step['effects'] | undefined;
    if (entry.effects && step.status === 'ok' && errorText === null) {
      context ??= stepContextOf(trajectory, catalogue);
      const derived = deriveEffects(entry.effects, step, context);
      if (derived) effects = mergeEffects(derived, step.effects ?? []);
      else underived.add(step.index);
    }
    if (errorText === null && effectClass === step.effectClass && !effects) return step;
    const changed = spread(step, {
      effectClass,
      ...(effects && { effects }),
      ...(errorText !== null && { status: 'error', errorText: null }),
    });
    if (errorText !== null) setLazy(changed, 'errorText', errorText);
    originals.set(changed, step);
    return changed;
  });
  if (originals.size === 0) return { trajectory, underived };
  return {
    underived,
    trajectory: {
      ...trajectory,
      steps,
      traces: trajectory.traces.map((trace) =>
        spread(trace, { steps: trace.steps.map((step) => steps[step.index] ?? step) }),
      ),
      order: (a, b) => trajectory.order(originals.get(a) ?? a, originals.get(b) ?? b),
    },
  };
}
