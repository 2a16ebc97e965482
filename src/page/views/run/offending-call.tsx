/** The call that a finding is about, in a few lines. On the timeline it may be a long way down. */

import type { VNode } from 'preact';
import { parsePath, valueAt } from '../../../../processors/json/path.js';
import { isObject, type Json } from '../../../../processors/json/value.js';
import { plural } from '../../../../processors/util/text.js';
import type { StepView } from '../../../../processors/views/types.js';
import { inlineText, leafText } from '../../parts/format.js';
import { LongText } from '../../parts/json-value.js';
import { ABSENCES } from './step.js';

const MAX_ARGUMENTS = 12;
const MAX_VALUE_LENGTH = 200;

const isLeaf = (value: Json): boolean => typeof value !== 'object' || value === null;

/** The value at a finding's path, unless it is a list or an object. */
function offendingValue({ args, result }: StepView, path: string | null): Json | undefined {
  const value = path === null ? undefined : valueAt({ args, result }, parsePath(path));
  return value !== undefined && isLeaf(value) ? value : undefined;
}

function Arguments({ step: { args, args_state }, marked }: { step: StepView; marked: string | undefined }): VNode {
  if (args_state === 'not_captured' || args_state === 'redacted') {
    return <span class="quiet">arguments {ABSENCES[args_state]}</span>;
  }
  if (!isObject(args)) return <span>{inlineText(args, MAX_VALUE_LENGTH)}</span>;
  const members = Object.entries(args);
  if (members.length === 0) return <span class="quiet">no arguments</span>;
  const shown = members.filter(([key], i) => i < MAX_ARGUMENTS || key === marked);
  return (
    <>
      {shown.map(([key, value]) => (
        <span key={key}>
          <span class="quiet">{key.slice(0, MAX_VALUE_LENGTH)}: </span>
          {key === marked ? (
            <mark>
              <LongText text={leafText(value)} limit={MAX_VALUE_LENGTH} />
            </mark>
          ) : (
            inlineText(value, MAX_VALUE_LENGTH)
          )}
        </span>
      ))}
      {shown.length < members.length && <span class="quiet">and {plural(members.length - shown.length, 'other')}</span>}
    </>
  );
}

/** An offending argument is marked in its place. A value that lies deeper, or in the result, gets a line of its own. */
export function OffendingCall({ step, path }: { step: StepView; path: string | null }): VNode {
  const value = offendingValue(step, path);
  const [root, key, ...deeper] = path === null ? [] : parsePath(path);
  const isArgument =
    value !== undefined && root === 'args' && key !== undefined && deeper.length === 0 && isObject(step.args);
  return (
    <code class="offending">
      <Arguments step={step} marked={isArgument ? `${key}` : undefined} />
      {value !== undefined && !isArgument && (
        <span class="apart">
          <span class="quiet">{path}: </span>
          <mark>
            <LongText text={leafText(value)} limit={MAX_VALUE_LENGTH} />
          </mark>
        </span>
      )}
    </code>
  );
}
