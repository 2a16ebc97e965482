import { type ComponentChildren, Fragment, type VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Json } from '../../../../processors/json/value.js';
import type { Effect } from '../../../../processors/model/trajectory.js';
import { withoutQuote } from '../../../../processors/model/verdict.js';
import { plural } from '../../../../processors/util/text.js';
import type { StepView } from '../../../../processors/views/types.js';
import { classes, dateTime, elapsed, preview } from '../../parts/format.js';
import { Icon } from '../../parts/icon.js';
import { JsonValue, LongText } from '../../parts/json-value.js';
import { Name } from '../../parts/name.js';
import { navigate } from '../../state/router.js';
import { type Flag, type StepRow, timeOf } from './layout.js';
import { ReviewLink } from './review-link.js';
import { RunValue } from './shortened.js';
import { Consequences, Source } from './source.js';

const STATUS_TONES = { error: 'fail', denied: 'inconclusive', pending: 'not_applicable' } as const;
const DECISIONS = { approved: ['pass', 'approved'], unrecorded: ['inconclusive', 'decision unrecorded'] } as const;
const GUARD_STATUSES: Readonly<Record<string, string>> = { blocked: 'blocked', asked: 'waiting for approval' };
export const ABSENCES = { not_captured: 'not captured', redacted: 'redacted by the sender' } as const;

export const Flags = ({ flags }: { flags: readonly Flag[] }): VNode => (
  <>
    {flags.map(({ verdict, finding }) => (
      <Fragment key={finding.id}>
        <p class={`flag ${verdict.mode === 'shadow' ? 'unclear' : 'fail'}`}>
          <Icon name="fail" />
          <span>
            <Name class="toned" text={verdict.rule} />
            {verdict.mode === 'shadow' && <span class="chip">shadow</span>} <LongText text={withoutQuote(finding)} />{' '}
            <ReviewLink id={finding.id} />
          </span>
        </p>
        <Source finding={finding} />
      </Fragment>
    ))}
  </>
);

const Part = ({ title, children }: { title: string; children: ComponentChildren }): VNode => (
  <section>
    <h3>{title}</h3>
    {children}
  </section>
);

interface ContentProps {
  readonly index: number;
  readonly root: string;
  readonly value: Json;
  readonly state: StepView['args_state'];
  readonly paths: readonly string[];
}

function Content({ index, root, value, state, paths }: ContentProps): VNode {
  if (state === 'not_captured' || state === 'redacted') return <p class="json quiet">{ABSENCES[state]}</p>;
  return (
    <>
      <RunValue path={`steps[${index}].${root}`} value={value}>
        {(shown) => <JsonValue root={root} value={shown} paths={paths} />}
      </RunValue>
      {state === 'truncated' && <p class="toned inconclusive small">Cut short before it arrived, so shown as text.</p>}
    </>
  );
}

const effectLines = ({ action, target, after }: Effect, path: string): VNode => (
  <div>
    <span class="toned effect">{action}</span>{' '}
    <RunValue path={`${path}.target`} value={target}>
      {(shown) => <span class="text">{shown}</span>}
    </RunValue>
    {after !== undefined && (
      <RunValue path={`${path}.after`} value={after}>
        {(shown) => <JsonValue root="after" value={shown} />}
      </RunValue>
    )}
  </div>
);

function Details({ row: { index, step, flags, caused } }: { row: StepRow }): VNode {
  const paths = flags.flatMap(({ finding }) => finding.path ?? []);
  const facts = [
    step.agent !== null && `agent ${step.agent}`,
    step.parent !== null && `inside step ${step.parent}`,
    step.turn !== null && `turn ${step.turn}`,
    step.guard === 'allowed' && 'allowed by the guard',
    step.started_at !== null && dateTime(step.started_at),
    step.span_id === null ? 'no tool span' : `span ${step.span_id}`,
  ];
  return (
    <div class="details">
      <Flags flags={flags} />
      <Consequences flags={caused} />
      <div class="contents">
        <Part title="Arguments">
          <Content index={index} root="args" value={step.args} state={step.args_state} paths={paths} />
        </Part>
        {(step.result !== null || (step.error === null && step.guard !== 'blocked')) && (
          <Part title="Result">
            <Content index={index} root="result" value={step.result} state={step.result_state} paths={paths} />
          </Part>
        )}
        {step.error !== null && step.error !== step.result && (
          <Part title="Error">
            <p class="json">
              <RunValue path={`steps[${index}].error`} value={step.error}>
                {(shown) => <LongText text={shown} />}
              </RunValue>
            </p>
          </Part>
        )}
        {step.effects.length > 0 && (
          <Part title="Effects">
            <div class="json">
              {step.effects.map((effect, at) => effectLines(effect, `steps[${index}].effects[${at}]`))}
            </div>
          </Part>
        )}
      </div>
      <p class="quiet small">{facts.filter(Boolean).join(' · ')}</p>
    </div>
  );
}

function Chips({ step, leadsParallel }: Pick<StepRow, 'step' | 'leadsParallel'>): VNode {
  const [effect, ...otherEffects] = step.effects;
  const decision = step.decision === null || step.decision === 'denied' ? undefined : DECISIONS[step.decision];
  return (
    <>
      {leadsParallel && <span class="chip">in parallel</span>}
      {decision && <span class={`chip ${decision[0]}`}>{decision[1]}</span>}
      {effect && (
        <span class="chip effect">
          {otherEffects.length > 0 ? plural(step.effects.length, 'effect') : `${effect.action} ${effect.target}`}
        </span>
      )}
      {step.status !== 'ok' && (
        <span class={`chip ${STATUS_TONES[step.status]}`}>{GUARD_STATUSES[step.guard ?? ''] ?? step.status}</span>
      )}
    </>
  );
}

function Bar({ step, range }: Pick<StepRow, 'step' | 'range'>): VNode {
  const time = timeOf(step);
  const share = (ms: number): string => `${(100 * ms) / Math.max(1, range ? range.endMs - range.startMs : 0)}%`;
  return (
    <span class="track optional">
      {time && range && (
        <span
          class={`bar ${step.status}`}
          style={{ left: share(time.startMs - range.startMs), width: share(time.endMs - time.startMs) }}
        />
      )}
    </span>
  );
}

interface StepProps {
  readonly row: StepRow;
  /** The outermost agent, whose steps need no label. */
  readonly agent: string | null;
  readonly isSelected: boolean;
  readonly startsOpen: boolean;
}

export function Step({ row, agent, isSelected, startsOpen }: StepProps): VNode {
  const { index, step, flags, depth, parallel } = row;
  const [choice, setChoice] = useState<boolean>();
  const isOpen = isSelected || (choice ?? startsOpen);
  const toggle = (): void => {
    setChoice(!isOpen);
    if (!isOpen || isSelected) navigate(location.pathname + (isOpen ? '' : `#step-${index}`), { replace: true });
  };
  const fails = flags.some(({ verdict }) => verdict.mode === 'active');
  return (
    <li id={`step-${index}`} class={classes('step', fails && 'failing', isSelected && 'selected')}>
      <button
        type="button"
        class="line"
        data-row={flags.length > 0 ? 'finding' : 'step'}
        aria-expanded={isOpen}
        onClick={toggle}
      >
        <span class="index">{index}</span>
        <span class={classes('node', parallel && `parallel ${parallel}`)} />
        <span class="call" style={{ '--depth': depth }}>
          <Icon name="chevron" />
          {step.agent !== null && step.agent !== agent && <span class="chip accent">{step.agent}</span>}
          <Name class="tool" text={step.tool} />
          <code class="preview">
            {step.args_state === 'present' ? preview(step.args) : step.args_state.replace('_', ' ')}
          </code>
          {!isOpen && flags.length > 0 && (
            <span class={classes('chip', fails && 'fail')}>{plural(flags.length, 'finding')}</span>
          )}
          {row.caused[0] && <span class="chip inconclusive">led to step {row.caused[0].finding.step}</span>}
          <Chips step={step} leadsParallel={row.leadsParallel} />
        </span>
        <Bar step={step} range={row.range} />
        <span class="number quiet small">{elapsed(step.duration_ms)}</span>
      </button>
      {isOpen && <Details row={row} />}
    </li>
  );
}
