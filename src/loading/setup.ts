import type { Grader } from '../../processors/grading/grader.js';
import { keepingAttributes } from '../../processors/grading/kept-attributes.js';
import { stringifyJson } from '../../processors/json/text.js';
import { type AssemblySettings, DEFAULT_ASSEMBLY } from '../../processors/model/settings.js';
import { Document } from './documents/document.js';
import { loadGrader } from './rules/load.js';

export interface SetupOptions {
  readonly config?: string;
  readonly rules?: readonly string[];
  readonly cases?: readonly string[];
}

export interface Setup {
  readonly assembly: AssemblySettings;
  readonly grader: Grader;
}

/** A program may give a rule set as an object, wherever it may name a file. */
export function ruleSourcesOf(rules: string | object): { files: string[]; documents: Document[] } {
  const sets: (string | object)[] = [rules].flat();
  const documents = sets
    .filter((set) => typeof set !== 'string')
    .map((set, i) => new Document(i === 0 ? 'rules' : `rules-${i + 1}`, stringifyJson(set, 2)));
  return { files: sets.filter((set) => typeof set === 'string'), documents };
}

/** Rules or cases that are given directly replace those of the config. */
export async function loadSetup(
  { config: path, rules = [], cases = [] }: SetupOptions,
  ruleDocuments: readonly Document[] = [],
): Promise<Setup> {
  const config = path === undefined ? undefined : (await import('./config/config.js')).loadConfig(path);
  const grader = await loadGrader({
    ruleFiles: rules.length + ruleDocuments.length > 0 ? rules : (config?.rules ?? []),
    ruleDocuments,
    caseFiles: cases.length > 0 ? cases : (config?.cases ?? []),
  });
  return { assembly: keepingAttributes(config?.assembly ?? DEFAULT_ASSEMBLY, grader.attributes), grader };
}
