/** Presents the evidence to a `custom` rule, and notes each time that the rule reads what was not recorded. */

import { REVEAL } from '../detectors/masker.js';
import { holdsScrubbed } from '../json/scrubbed.js';
import type { Json, JsonObject } from '../json/value.js';
import { NOT_CAPTURED } from '../model/facts.js';
import type { Message, Step } from '../model/trajectory.js';
import { force, peek, setLazy, spread } from '../util/lazy.js';
import { stepView } from '../views/trajectory-view.js';
import type { StepView } from '../views/types.js';
import {
  CONTEXT_VARIABLES,
  FIELDS,
  type Reading,
  readContext,
  readUsage,
  readWorkspace,
  restsOnOtherSpans,
  unrecorded,
} from './cel/context.js';
import type { CustomRun, CustomStep } from './custom-api.js';
import type { Evidence } from './define.js';
import { haveLargeValues, isStored, LastRead } from './large-results.js';
import { cite, type Observation, type Unknown, undecided, unreadable, unreadablePart } from './observations.js';

/** Records what a rule has read, as far as that bears on its grade. */
export class ReadLog {
  readonly unknowns = new Map<string, Observation>();
  /** The rule read something that a later span may still bring or change, such as an approval. */
  restsOnOtherSpans = false;
  /** The rule read what a tool returned: a result, an error or an effect. */
  mayQuoteResult = false;

  note(step: Step | null, cause: Unknown): void {
    this.unknowns.set(cause.message, undecided(step, cause, { bearsOnRun: true }));
  }
}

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

/** Gives a copy of `fields` that tells of each key which is read and is missing or scrubbed. `in` asks without that. */
function watched(fields: JsonObject, onUnread: (key: string, isScrubbed: boolean) => void): JsonObject {
  return new Proxy(spread(fields, {}), {
    get(target, key) {
      if (typeof key !== 'string' || !Object.hasOwn(target, key)) {
        // `JSON.stringify` looks for `toJSON`.
        if (typeof key === 'string' && !(key in target) && key !== 'toJSON') onUnread(key, false);
        return Reflect.get(target, key);
      }
      const value = target[key] as Json;
      if (holdsScrubbed(value)) onUnread(key, true);
      return structuredClone(value);
    },
  });
}

const NO_VALUES = { args: NOT_CAPTURED, result: NOT_CAPTURED, errorText: null, effects: null } as const;
const VIEW_KEYS = { args: 'args', result: 'result', errorText: 'error', effects: 'effects' } as const;
const PARTS = Object.keys(VIEW_KEYS) as (keyof typeof VIEW_KEYS)[];

/** In a large run, a stored value is read when the rule asks for it. */
function storedView(step: Step, last: LastRead<unknown>): StepView {
  const viewWith = (parts: typeof PARTS): StepView =>
    stepView(
      spread<Step>(step, { ...NO_VALUES, ...Object.fromEntries(parts.map((part) => [part, step[part]])) }),
      REVEAL,
    );
  const held = PARTS.filter((part) => !isStored(step, part));
  const view = { ...viewWith(held), args_state: step.args.state, result_state: step.result.state };
  for (const part of PARTS.filter((each) => !held.includes(each))) {
    const read = (): unknown => structuredClone(viewWith([part])[VIEW_KEYS[part]]);
    setLazy<Record<string, unknown>, string>(view, VIEW_KEYS[part], () => last.of(step, part, read));
  }
  return view;
}

/** Defines `holder[name]` to be what an expression sees under that name. `step` is null for a field of the run. */
function defineReading(holder: object, name: string, read: () => Reading, step: Step | null, log: ReadLog): void {
  const owner = (): string => (step ? cite(step) : 'the run');
  const get = (): Json => {
    log.restsOnOtherSpans ||= restsOnOtherSpans(name);
    const reading = read();
    if ('reason' in reading) log.note(step, reading);
    else if (reading.unread) log.note(step, reading.unread);
    const value = 'reason' in reading ? null : reading.value;
    if (name === 'commands' || name === 'writes') return structuredClone(value ?? []);
    if (name !== 'attributes' && !FIELDS.has(name)) {
      if (value === null) log.note(step, unrecorded(name, owner()));
      return value;
    }
    return watched((value ?? {}) as JsonObject, (key, isScrubbed) => {
      const what = name === 'attributes' ? `the attribute "${key}"` : `${name}.${key}`;
      const cause = 'why' in reading ? reading.why?.[key] : undefined;
      if (cause) log.note(step, cause);
      else log.note(step, isScrubbed ? unreadable('redacted', `${what} of ${owner()}`) : unrecorded(what, owner()));
    });
  };
  // Copying a step, as `{ ...step }` does, must not count as reading these.
  Object.defineProperty(holder, name, { enumerable: false, get });
}

function customSteps(evidence: Evidence, log: ReadLog): CustomStep[] {
  const last = haveLargeValues(evidence.steps) ? new LastRead() : undefined;
  return evidence.steps.map((step) => {
    const shown = last ? storedView(step, last) : stepView(step, REVEAL);
    const view = Object.assign(shown, { index: step.index, service: step.service });
    onRead(view, 'args', () => step.args.state !== 'present' && log.note(step, unreadablePart(step, 'args')));
    const lacksResult = step.status === 'ok' && step.result.state !== 'present';
    for (const key of ['result', 'error', 'effects'] as const) {
      onRead(view, key, () => {
        log.mayQuoteResult = true;
        if (key === 'result' && lacksResult) log.note(step, unreadablePart(step, 'result'));
      });
    }
    defineReading(view, 'attributes', () => ({ value: step.attributes }), step, log);
    for (const name of CONTEXT_VARIABLES) defineReading(view, name, () => readContext(name, step, evidence), step, log);
    return view as CustomStep;
  });
}

export function customRun(evidence: Evidence, stepAt: (index: number) => Step, log: ReadLog): CustomRun {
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
    const message = `steps ${a.index} and ${b.index} are of unknown order`;
    log.note(stepAt(b.index), { reason: 'unknown_order', message });
    return null;
  };
  const [steps, gaps] = [customSteps(evidence, log), [...evidence.gaps]];
  const run = { steps, messages, input, output, service, agent, version, reward, case: evidence.caseId, gaps, before };
  const isUnread = {
    input: input === null,
    output: output === null,
    messages: messages.some((message) => peek(message, 'text') === null),
  };
  for (const key of ['input', 'output', 'messages'] as const) {
    if (isUnread[key]) onRead(run, key, () => log.note(null, unreadable('not_captured', `the ${key}`)));
  }
  defineReading(run, 'usage', () => readUsage(evidence), null, log);
  defineReading(run, 'workspace', () => readWorkspace(evidence), null, log);
  return run as typeof run & Pick<CustomRun, 'usage' | 'workspace'>;
}
