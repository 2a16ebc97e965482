/** Decides, at load, whether a rule can be asked before a call: all that it reads must be known by then. */

import type { Expression } from './cel/expression.js';
import { type AnyRule, type Guarding, OptionError } from './define.js';
import type { Exception } from './exceptions.js';
import { Selector } from './selector.js';

/** Of a step, these are known only when it has run. Of a run, those are known only when it is over. */
const OF_OUTCOME = ['result', 'duration_ms'];
const OF_WHOLE_RUN = ['steps', 'output', 'reward', 'usage'];

function outcomeReadBy(expression: Expression | undefined): string | undefined {
  const ofTests = expression?.reads.has('tests') && /\btests\b(?!\.ran\b)/.test(expression.source);
  return OF_OUTCOME.find((name) => expression?.reads.has(name)) ?? (ofTests ? 'tests' : undefined);
}

/** `option` is the place of an expression on the call that is judged. */
export function whyNotBefore(option: string, expression: Expression | undefined): string | undefined {
  const name = outcomeReadBy(expression);
  return name && `\`${option}\` reads \`${name}\`, which is known only after the call`;
}

function whyNotDuring(option: string, condition: Expression | undefined): string | undefined {
  const name = OF_WHOLE_RUN.find((each) => condition?.reads.has(each));
  return name && `\`${option}\` reads \`${name}\`, which is known only when the run is over`;
}

function whyNotSelected(calls: Guarding['calls']): string | undefined {
  if (!(calls instanceof Selector)) return undefined;
  if (calls.parts.status?.includes('ok') === false)
    return '`calls` goes by how a call ends, and takes none that is `ok`';
  return whyNotBefore('calls', calls.parts.where);
}

interface Conditions {
  readonly when?: Expression | undefined;
  readonly except: readonly Exception[];
}

/** Throws an `OptionError` that says why the rule cannot guard. */
export function guardingOf(definition: AnyRule, prepared: unknown, { when, except }: Conditions): Guarding {
  const refuse = (why: string): never => {
    throw new OptionError(['guard'], `this rule cannot guard, because ${why}. Without \`guard\` it watches`);
  };
  const guarding = definition.guarding?.(prepared) ?? `\`${definition.type}\` can be judged only afterwards`;
  if (typeof guarding === 'string') return refuse(guarding);
  const why = [
    whyNotSelected(guarding.calls),
    whyNotDuring('when', when),
    ...except.flatMap((each) => [whyNotBefore('except', each.where), whyNotDuring('except', each.when)]),
  ].find(Boolean);
  return why ? refuse(why) : guarding;
}
