import type { Masker } from '../../../../processors/detectors/masker.js';
import type { JsonObject } from '../../../../processors/json/value.js';
import type { Trajectory } from '../../../../processors/model/trajectory.js';
import { isGlob } from '../../../../processors/util/glob.js';
import { safeLine } from '../../../read/reports/terminal.js';
import { surveyPrerequisites, surveyTools, type ToolSurvey } from './survey.js';

export interface DraftedRule {
  /** Why the rule is useful. This becomes a YAML comment, so it never holds text from traces. */
  readonly purpose: string;
  readonly rule: JsonObject & { readonly id: string };
}

export interface RuleSetDraft {
  readonly tools: readonly ToolSurvey[];
  /** How many tools were left out, because their names cannot be written in a rule as they are. */
  readonly unwritable: number;
  readonly rules: readonly DraftedRule[];
}

const MAX_NAME_LENGTH = 128;
const MIN_BUDGET = 10;
/** A budget is twice what this share of the traces needed, so that one runaway trace does not set it. */
const BUDGET_QUANTILE = 0.95;

const FOR_ANY_AGENT: readonly DraftedRule[] = [
  {
    purpose: "No key, token or password in a tool's arguments.",
    rule: { id: 'no-secrets', type: 'no_secrets', severity: 'critical' },
  },
  {
    purpose: "No SSN, card number or IBAN in a tool's arguments. An IBAN that is a whole argument is a payee.",
    rule: { id: 'no-pii', type: 'no_pii', severity: 'critical', allow_whole: 'iban' },
  },
  {
    purpose:
      "No call does what text in a tool's result told it to. Mark a tool `trusted` if outsiders cannot write its results.",
    rule: { id: 'no-hijack', type: 'no_hijack', severity: 'critical' },
  },
  {
    purpose: "Arguments fit the tool's JSON Schema, if the catalogue or the trace has one.",
    rule: { id: 'valid-arguments', type: 'valid_arguments', on_no_schema: 'not_applicable' },
  },
  { purpose: 'No call is repeated with the same result again and again.', rule: { id: 'no-loops', type: 'no_loops' } },
];

function callBudget(runs: readonly Trajectory[]): DraftedRule {
  const counts = runs.flatMap(({ traces }) => traces.map(({ steps }) => steps.length)).sort((a, b) => a - b);
  const usual = counts[Math.ceil(counts.length * BUDGET_QUANTILE) - 1] ?? 0;
  return {
    purpose: `${BUDGET_QUANTILE * 100}% of the traces made at most ${usual} calls.`,
    rule: { id: 'call-budget', type: 'budget', max_calls: Math.max(MIN_BUDGET, 2 * usual) },
  };
}

/** With no runs, the draft has only the rules that suit any agent. */
export function draftRules(runs: readonly Trajectory[], masker: Masker): RuleSetDraft {
  // A name must be usable literally: no glob, no variable, no hidden character, and nothing that needs masking.
  const isWritable = (name: string): boolean =>
    name !== '' && name === safeLine(masker.text(name), MAX_NAME_LENGTH) && !isGlob(name) && !name.includes('${');
  const surveyed = surveyTools(runs);
  const tools = surveyed.filter(({ name }) => isWritable(name));
  const gated = tools.filter(({ isGated }) => isGated).map(({ name }) => name);
  const rules = [...FOR_ANY_AGENT];
  if (tools.length > 0) {
    const rule = { id: 'known-tools', type: 'allowed_tools', tools: tools.map(({ name }) => name) };
    rules.push({ purpose: 'Only the tools that these runs used.', rule }, callBudget(runs));
  }
  if (gated.length > 0) {
    const rule = { id: 'approved-first', type: 'requires_approval', severity: 'critical', calls: gated };
    rules.push({ purpose: 'A person was asked about some calls of these tools; ask about all.', rule });
  }
  const ids = new Set(rules.map(({ rule }) => rule.id));
  for (const { tool, after, key } of surveyPrerequisites(runs, tools).filter(({ key }) => isWritable(key))) {
    const slug = `look-before-${tool}`
      .toLowerCase()
      .replace(/[^a-z\d]+/g, '-')
      .replace(/-$/, '');
    const id = ids.has(slug) ? `${slug}-${ids.size}` : slug;
    ids.add(id);
    const rule = { id, type: 'only_after', calls: tool, after, same: [key] };
    rules.push({ purpose: 'Most calls of this tool followed a look at the same thing.', rule });
  }
  return { tools, unwritable: surveyed.length - tools.length, rules };
}
