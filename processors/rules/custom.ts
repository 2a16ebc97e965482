import { z } from 'zod';
import { REVEAL } from '../detectors/masker.js';
import type { JsonObject } from '../json/value.js';
import { NOT_CAPTURED } from '../model/facts.js';
import type { Message, Step } from '../model/trajectory.js';
import { KINDS } from '../model/verdict.js';
import { force, hasLazyFields, peek, setLazy, spread } from '../util/lazy.js';
import { stepView } from '../views/trajectory-view.js';
import type { StepView } from '../views/types.js';
import type { CustomRule, CustomRun, CustomStep } from './custom-api.js';
import { defineRule, type Evidence, OptionError, RuleError } from './define.js';
import { haveLargeValues, storedBytes } from './large-results.js';
import {
  type Assessment,
  type Observation,
  type Unknown,
  undecided,
  unreadable,
  unreadablePart,
} from './observations.js';
import { name } from './options.js';

const exported = z.object({
  kind: z.enum(KINDS).default('outcome'),
  scope: z.enum(['trace', 'conversation']).optional(),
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

/** Makes `holder[key]` copy its value on the first read, because other rules share the original. */
function onRead<Holder extends object>(holder: Holder, key: keyof Holder, noteRead: () => void): void {
  const original = peek(holder, key);
  let copy: unknown;
  const get = (): unknown => {
    noteRead();
    if (typeof original === 'function') return force(original);
    copy ??= structuredClone(original);
    return copy;
  };
  Object.defineProperty(holder, key, { enumerable: true, get });
}

const NO_VALUES = { args: NOT_CAPTURED, result: NOT_CAPTURED, errorText: null, effects: null } as const;
const VIEW_KEYS = { args: 'args', result: 'result', errorText: 'error', effects: 'effects' } as const;
type Part = keyof typeof VIEW_KEYS;

const isStored = (step: Step, part: Part): boolean =>
  part === 'args' || part === 'result'
    ? storedBytes(step[part]) > 0 || hasLazyFields(step[part])
    : typeof peek(step, part) === 'function';

/** In a large run, a stored value is read when the rule asks for it, and only the last copy of each part is kept. */
function storedViews(): (step: Step) => StepView {
  const last = new Map<Part, { readonly step: Step; readonly copy: unknown }>();
  return (step) => {
    const viewOf = (parts: readonly Part[]): StepView =>
      stepView(
        spread<Step>(step, { ...NO_VALUES, ...Object.fromEntries(parts.map((part) => [part, step[part]])) }),
        REVEAL,
      );
    const parts = Object.keys(VIEW_KEYS) as Part[];
    const held = viewOf(parts.filter((part) => !isStored(step, part)));
    const view = { ...held, args_state: step.args.state, result_state: step.result.state };
    for (const part of parts.filter((each) => isStored(step, each))) {
      setLazy<Record<string, unknown>, string>(view, VIEW_KEYS[part], () => {
        if (last.get(part)?.step !== step)
          last.set(part, { step, copy: structuredClone(viewOf([part])[VIEW_KEYS[part]]) });
        return last.get(part)?.copy;
      });
    }
    return view;
  };
}

/** Each time that the rule reads unrecorded content, an entry is added to `unknowns`. */
function runOf(evidence: Evidence, stepAt: (index: number) => Step, unknowns: Map<string, Observation>): CustomRun {
  const note = (step: Step | null, cause: Unknown): unknown =>
    unknowns.set(cause.message, undecided(step, cause, { bearsOnRun: true }));
  const storedView = haveLargeValues(evidence.steps) ? storedViews() : undefined;
  const steps = evidence.steps.map((step) => {
    const view = Object.assign(storedView ? storedView(step) : stepView(step, REVEAL), { index: step.index });
    onRead(view, 'args', () => step.args.state !== 'present' && note(step, unreadablePart(step, 'args')));
    const lacksResult = step.status === 'ok' && step.result.state !== 'present';
    onRead(view, 'result', () => lacksResult && note(step, unreadablePart(step, 'result')));
    onRead(view, 'effects', () => undefined);
    return view;
  });
  const { input, output, service, agent, version, reward } = evidence;
  const messages = evidence.messages.map((message) =>
    setLazy<Pick<Message, 'role' | 'text'>, 'text'>(
      { role: message.role, text: null },
      'text',
      peek(message, 'text') ?? null,
    ),
  );
  const before = (a: CustomStep, b: CustomStep): boolean | null => {
    const precedence = evidence.order(stepAt(a.index), stepAt(b.index));
    if (precedence !== 'unknown') return precedence === 'before';
    note(stepAt(b.index), { reason: 'unknown_order', message: `steps ${a.index} and ${b.index} are of unknown order` });
    return null;
  };
  const gaps = [...evidence.gaps];
  const run = { steps, messages, input, output, service, agent, version, reward, case: evidence.caseId, gaps, before };
  const isUnread = {
    input: input === null,
    output: output === null,
    messages: messages.some((message) => peek(message, 'text') === null),
  };
  for (const key of ['input', 'output', 'messages'] as const) {
    if (isUnread[key]) onRead(run, key, () => note(null, unreadable('not_captured', `the ${key}`)));
  }
  return run;
}

function assess(evidence: Evidence, rule: CustomRule<unknown>, options: unknown): Assessment {
  const steps = new Map(evidence.steps.map((step) => [step.index, step]));
  const stepAt = (index: number): Step => {
    const step = steps.get(index);
    if (!step) throw new RuleError('bad_report', `the rule cites step ${index}, which is not in the run`);
    return step;
  };
  const unknowns = new Map<string, Observation>();
  let returned: unknown = [];
  try {
    returned = rule.check(runOf(evidence, stepAt, unknowns), options);
  } catch (error) {
    // A rule that throws after reading unrecorded content is inconclusive, not broken.
    if (unknowns.size === 0) throw error;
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
  const observations = findings.map(({ message, path, step: index, basis }): Observation => {
    const step = index === undefined || index === null ? null : stepAt(index);
    if (basis === 'unknown') return undecided(step, { reason: 'undecided', message }, { path });
    return { basis: basis ?? (step ? 'seen' : 'missing_by_end'), step, message, path };
  });
  return { ...rest, observations: [...observations, ...unknowns.values()] };
}

function parseOptions(rule: CustomRule<unknown>, written: JsonObject): unknown {
  try {
    return rule.options ? rule.options.parse(written) : written;
  } catch (error) {
    const [issue] = (error as Partial<z.ZodError>).issues ?? [];
    throw new OptionError(['options', ...((issue?.path ?? []) as string[])], issue?.message ?? String(error));
  }
}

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
    const { kind, scope } = shape.data;
    const check = (evidence: Evidence): Assessment => assess(evidence, rule, options);
    return defineRule({ type: 'custom', kind, scope, options: z.strictObject({}), check });
  },
  delegate: (definition) => ({ definition, options: {} }),
});
