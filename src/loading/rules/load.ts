import { dirname, parse, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { CASES } from '../../../processors/cases/case.js';
import { createCaseGrader } from '../../../processors/cases/grader.js';
import { createGrader } from '../../../processors/grading/engine.js';
import type { Grader } from '../../../processors/grading/grader.js';
import type { LoadContext } from '../../../processors/rules/define.js';
import type { Ports } from '../../../processors/rules/ports.js';
import { buildRuleSet, type RuleSet, RuleSetError } from '../../../processors/rules/rule-set.js';
import { ruleSetSchema } from '../../../processors/rules/rule-set-schema.js';
import { suggestion } from '../../../processors/util/nearest.js';
import { createPorts } from '../../pipeline/consult/ports.js';
import { UserError } from '../../util/errors.js';
import { type Document, readDocument } from '../documents/document.js';
import { listedPrice } from './price-list.js';
import { ruleFilesOf } from './sources.js';

export interface GraderSources {
  /** Each is a file, a folder or `pack:NAME`. */
  readonly ruleFiles: readonly string[];
  /** Rule sets that are not in files of their own. */
  readonly ruleDocuments?: readonly Document[];
  readonly caseFiles?: readonly string[];
  /** The folder in which rules that do I/O keep state across restarts. */
  readonly statePath?: string;
}

export const SUGGESTED_SET = 'suggested';
const BUILT_IN_RULES = ['pack:default', `pack:${SUGGESTED_SET}`];

const contextFor = (file: string, ports: Ports): LoadContext => ({
  ports,
  priceList: listedPrice,
  importModule: (specifier) => import(pathToFileURL(resolve(dirname(file), specifier)).href),
});

async function loadRuleSet(document: Document, ports: Ports): Promise<RuleSet> {
  if (document.value === null) throw document.error([], 'the file is empty; a rule set needs at least `rules:`');
  if (Array.isArray(document.value)) throw document.error([], 'put this list of rules under the key `rules:`');
  const parsed = document.parse(ruleSetSchema);
  const name = parsed.name ?? parse(document.path).name;
  try {
    return await buildRuleSet({ ...parsed, name }, document.value, contextFor(document.path, ports));
  } catch (error) {
    throw error instanceof RuleSetError ? document.errors(error.problems) : error;
  }
}

/** Reports the mistakes of all the files at once. */
async function loadRuleSets(sources: readonly (string | Document)[], ports: Ports): Promise<RuleSet[]> {
  const loaded = new Map<string, { set: RuleSet; document: Document }>();
  const mistakes: string[] = [];
  for (const source of sources) {
    try {
      const document = typeof source === 'string' ? readDocument(source, { env: true }) : source;
      const set = await loadRuleSet(document, ports);
      const otherPath = loaded.get(set.name)?.document.path;
      if (otherPath) throw document.error(['name'], `the rule set in ${otherPath} is also named "${set.name}"`);
      loaded.set(set.name, { set, document });
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      mistakes.push(error.message);
    }
  }
  if (mistakes.length > 0) throw new UserError(mistakes.join('\n'));
  const active = [...loaded.values()].filter(({ set }) => set.mode === 'active').map(({ set }) => set.name);
  for (const { set, document } of loaded.values()) {
    const shadows = set.rules[0]?.info.shadows ?? null;
    // A shadow set may be loaded alone, with no active set to replace.
    if (shadows === null || active.length === 0 || active.includes(shadows)) continue;
    throw document.error(['shadows'], `no active rule set is named "${shadows}"${suggestion(shadows, active)}`);
  }
  return [...loaded.values()].map(({ set }) => set);
}

/** Throws `UserError`. */
export async function loadGrader(sources: GraderSources): Promise<Grader> {
  const { ruleFiles, ruleDocuments = [], caseFiles = [], statePath } = sources;
  const ports = createPorts(statePath);
  const isEmpty = ruleFiles.length + ruleDocuments.length + caseFiles.length === 0;
  const named = isEmpty ? BUILT_IN_RULES : ruleFiles;
  const files = ruleFilesOf(named);
  const sets = await loadRuleSets([...files, ...ruleDocuments], ports);
  if (caseFiles.length === 0) return createGrader(sets);
  if (sets.some(({ name }) => name === CASES)) {
    throw new UserError(`the verdicts of cases are in the rule set "${CASES}"; give your own rule set another name`);
  }
  const { loadCases } = await import('../cases/load.js');
  const { cases, hash } = await loadCases(caseFiles, (file) => contextFor(file, ports));
  return createCaseGrader(sets, cases, hash, listedPrice);
}
