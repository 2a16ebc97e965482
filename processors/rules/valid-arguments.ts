import { z } from 'zod';
import { formatPath, valueAt } from '../json/path.js';
import { tryParseJson } from '../json/text.js';
import { isObject } from '../json/value.js';
import type { Step } from '../model/trajectory.js';
import { defineRule, type Evidence } from './define.js';
import { Schema, tracedSchema } from './json-schema.js';
import { cite, type Observation, seen, type Unknown, undecided, unreadablePart } from './observations.js';
import { isGradedAgain } from './regrading.js';
import { anyCalls, judgeEach } from './selector.js';

/** `doctor` knows this explanation, and says how to get schemas. */
export const NO_SCHEMAS = 'no tool that was called has a schema';

function schemaOf(step: Step, evidence: Evidence): Schema | Unknown {
  const { schema } = evidence.tool(step.tool);
  if (schema) return schema;
  const traced = step.schema();
  if (traced !== undefined) return tracedSchema(traced);
  return { reason: 'no_schema', message: `neither the catalogue nor the trace has a schema for ${step.tool}` };
}

const hasSchema = (step: Step, evidence: Evidence): boolean =>
  evidence.tool(step.tool).schema !== null || step.schema() !== undefined;

/** Gives the arguments of a call that was rejected, if they are not JSON. That takes no schema to see. */
const garbledArguments = ({ args, status }: Step): string | undefined =>
  args.state === 'truncated' && status === 'error' && tryParseJson(args.text) === undefined ? args.text : undefined;

function checkStep(step: Step, evidence: Evidence): Observation | null {
  const { args } = step;
  const garbled = garbledArguments(step);
  if (garbled !== undefined) {
    const message = `${step.tool} was rejected, and its arguments are not JSON: ${evidence.quote(garbled)}`;
    return seen(step, message, { path: 'args', anyPath: true });
  }
  if (args.state !== 'present') return undecided(step, unreadablePart(step, 'args'));
  const schema = schemaOf(step, evidence);
  const error = schema instanceof Schema ? schema.check(args.value, isGradedAgain(evidence)) : schema;
  if (error === null) return null;
  if ('reason' in error) return undecided(step, { ...error, message: `cannot check ${cite(step)}: ${error.message}` });
  const path = formatPath(['args', ...error.path]);
  const value = valueAt(args.value, error.path);
  const got = value === undefined ? '' : `; it is ${evidence.quote(value, error.path)}`;
  // Some tracers flatten a lone argument to its value, and the model's reply, which has it whole, may be on its way.
  const due = isObject(args.value) || step.turn !== null ? 'at_once' : 'settled';
  return seen(step, `${step.tool}'s ${path} ${error.problem}${got}`, { path, anyPath: true, due });
}

export const validArguments = defineRule({
  type: 'valid_arguments',
  kind: 'invariant',
  options: z.strictObject({
    calls: anyCalls.prefault({}),
    on_no_schema: z.enum(['inconclusive', 'not_applicable']).default('inconclusive'),
  }),
  guarding: ({ calls }) => ({
    calls,
    lookBack: 0,
    advice: (_step, _evidence, { basis, message }) => (basis === 'undecided' ? message : `${message}; correct that`),
  }),
  check(evidence, { calls, on_no_schema }) {
    const selected = calls.select(evidence);
    const judged =
      on_no_schema === 'inconclusive'
        ? selected
        : selected.filter(({ step }) => hasSchema(step, evidence) || garbledArguments(step) !== undefined);
    if (judged.length === 0 && selected.length > 0) return { applies: false, explanation: NO_SCHEMAS };
    return judgeEach(judged, (step) => checkStep(step, evidence));
  },
});
