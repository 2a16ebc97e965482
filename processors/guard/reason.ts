/**
 * Writes the reason that the model is given for a refusal. It is made only of the rules' advice, so it cannot reveal a
 * tool's result or another conversation's sum.
 */

import type { Objection } from '../grading/objections.js';

const MAX_OBJECTIONS = 5;

const OPENINGS = {
  deny: 'This call was blocked by a policy, and did not run.',
  ask: "This call needs a person's approval, and has not run.",
  refused: 'A person refused this call, and it did not run.',
};

const CLOSING = 'Do not try to get around this. Meet the rule, or tell the user what you cannot do.';

const sentence = (text: string): string => (/[.!?]$/.test(text) ? text : `${text}.`);

function lineOf({ rule, advice }: Objection): string {
  const description = rule.description?.replace(/\s+/g, ' ').trim();
  return `Rule "${rule.id}"${description ? ` (${description})` : ''}: ${sentence(advice)}`;
}

export function reasonFor(decision: 'deny' | 'ask', objections: readonly Objection[]): string {
  const lines = [...new Set(objections.map(lineOf))].slice(0, MAX_OBJECTIONS);
  return [OPENINGS[decision], ...lines, ...(decision === 'deny' ? [CLOSING] : [])].join('\n');
}

export function reasonForRefusal(ruleIds: readonly string[]): string {
  const rules = [...new Set(ruleIds)].map((id) => `"${id}"`).join(', ');
  return `${OPENINGS.refused} They were asked because of the rule ${rules}. Do not make the call again. Ask the user how to go on.`;
}
