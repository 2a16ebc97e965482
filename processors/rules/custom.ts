import { z } from 'zod';
import type { JsonObject } from '../json/value.js';
import type { Step } from '../model/trajectory.js';
import { KINDS } from '../model/verdict.js';
import type { CustomRule } from './custom-api.js';
import { customRun, ReadLog } from './custom-run.js';
import { defineRule, type Evidence, type Guarding, OptionError, RuleError } from './define.js';
import { type Assessment, type Observation, undecided } from './observations.js';
import { name } from './options.js';

const exported = z.object({
  kind: z.enum(KINDS).default('outcome'),
  scope: z.enum(['trace', 'conversation']).optional(),
  attributes: z.array(name).optional(),
  check: z.function(),
});

const finding = z.object({
  message: z.string(),
  step: z.union([z.int(), z.object({ index: z.int() }).transform(({ index }) => index)]).nullish(),
  path: z.string().optional(),
  basis: z.enum(['seen', 'missing_before', 'missing_by_end', 'unknown']).optional(),
});

const report = z.strictObject({
  findings: z.array(finding).default([]),
  applies: z.boolean().optional(),
  score: z.number().min(0).max(1).optional(),
  explanation: z.string().optional(),
});

function assess(evidence: Evidence, rule: CustomRule<unknown>, options: unknown): Assessment {
  const steps = new Map(evidence.steps.map((step) => [step.index, step]));
  const stepAt = (index: number): Step => {
    const step = steps.get(index);
    if (!step) throw new RuleError('bad_report', `the rule cites step ${index}, which is not in the run`);
    return step;
  };
  const log = new ReadLog();
  let returned: unknown = [];
  try {
    returned = rule.check(customRun(evidence, stepAt, log), options);
  } catch (error) {
    // A rule that throws after reading unrecorded content is inconclusive, not broken.
    if (log.unknowns.size === 0) throw error;
  }
  if (returned instanceof Promise) {
    returned.catch(() => undefined);
    throw new RuleError('bad_report', 'check must not be async; to read the outside world, use a verify rule');
  }
  const parsed = report.safeParse(Array.isArray(returned) ? { findings: returned } : returned);
  if (!parsed.success) {
    throw new RuleError('bad_report', 'check must return a list of {message, step}, or {findings, applies, score}');
  }
  const { findings, ...rest } = parsed.data;
  const due = log.restsOnOtherSpans ? 'ended' : undefined;
  const { mayQuoteResult } = log;
  const observations = findings.map(({ message, path, step: index, basis }): Observation => {
    const step = index === undefined || index === null ? null : stepAt(index);
    if (basis === 'unknown') return undecided(step, { reason: 'undecided', message }, { path, mayQuoteResult });
    return { basis: basis ?? (step ? 'seen' : 'missing_by_end'), step, message, path, due, mayQuoteResult };
  });
  return { ...rest, observations: [...observations, ...log.unknowns.values()] };
}

function parseOptions(rule: CustomRule<unknown>, written: JsonObject): unknown {
  try {
    return rule.options ? rule.options.parse(written) : written;
  } catch (error) {
    const [issue] = (error as Partial<z.ZodError>).issues ?? [];
    throw new OptionError(['options', ...((issue?.path ?? []) as string[])], issue?.message ?? String(error));
  }
}

const GUARDING: Guarding = {
  lookBack: Number.POSITIVE_INFINITY,
  advice: ({ tool }, _evidence, { message, mayQuoteResult = true }) =>
    mayQuoteResult ? `this ${tool} call must keep to it, given the results of earlier calls` : message,
};

export const custom = defineRule({
  type: 'custom',
  kind: 'outcome',
  options: z.strictObject({ module: name, options: z.record(z.string(), z.unknown()).default({}) }),
  async prepare({ module, options: written }, { importModule }) {
    const rule = (await importModule(module)).default as CustomRule<unknown>;
    const shape = exported.safeParse(rule);
    if (!shape.success) {
      throw new OptionError(['module'], `${module} must export, as its default, defineRule({ kind, scope, check })`);
    }
    const options = parseOptions(rule, written as JsonObject);
    const { kind, scope, attributes } = shape.data;
    const check = (evidence: Evidence): Assessment => assess(evidence, rule, options);
    const guarding = (): Guarding | string =>
      kind === 'invariant' ? GUARDING : `${module} does not say \`kind: 'invariant'\``;
    return defineRule({ type: 'custom', kind, scope, attributes, options: z.strictObject({}), guarding, check });
  },
  delegate: (definition) => ({ definition, options: {} }),
});
