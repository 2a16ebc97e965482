import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { plural } from '../../../../processors/util/text.js';
import type { ApprovalView, FindingView, MessageView, TrajectoryView } from '../../../../processors/views/types.js';
import { classes, dateTime, elapsed, integer, preview } from '../../parts/format.js';
import { Icon } from '../../parts/icon.js';
import { LongText } from '../../parts/json-value.js';
import { Name } from '../../parts/name.js';
import { standInForFindings } from '../../state/keys.js';
import { address } from '../../state/router.js';
import {
  type Flag,
  type Fold,
  folded,
  isFlagged,
  isSource,
  rowKeyOf,
  rowsOf,
  type TimelineRow,
  type TimeRange,
} from './layout.js';
import { RunValue } from './shortened.js';
import { SourceLines } from './source.js';
import { Flags, Step } from './step.js';

const ROWS_AT_A_TIME = 2000;
/** More open steps than this would bury the timeline. */
const MAX_OPEN_AT_FIRST = 5;
/** A row this near the window's edge is under the header, or has no room to show its arguments. */
const MARGIN_PX = 120;

interface TraceProps {
  readonly traceId: string;
  readonly label: string;
  readonly range: TimeRange | undefined;
  readonly traceUrl: string | null;
}

function TraceLine({ traceId, label, range, traceUrl }: TraceProps): VNode {
  return (
    <li class="trace">
      <span class="clip">
        <b>{label}</b> <code>{traceId}</code>
        {range && ` · ${dateTime(range.startMs)}`}
      </span>
      {traceUrl !== null && (
        <a href={traceUrl.replaceAll('{trace_id}', encodeURIComponent(traceId))} target="_blank" rel="noreferrer">
          Open trace <Icon name="outside" />
        </a>
      )}
      <span class="scale">{range && elapsed(range.endMs - range.startMs)}</span>
    </li>
  );
}

interface MessageProps {
  readonly id: string;
  readonly index: number;
  readonly message: MessageView;
  readonly flags: readonly Flag[];
}

function Message({ id, index, message, flags }: MessageProps): VNode {
  const { role, text } = message;
  const fails = flags.some(({ verdict }) => verdict.mode === 'active');
  return (
    <li
      id={id}
      class={classes('interlude', fails && 'failing')}
      tabIndex={-1}
      data-row={flags.length > 0 ? 'finding' : undefined}
    >
      <span class="avatar">
        <Icon name={role} />
      </span>
      <div>
        <p class={`said ${role}`}>
          <b>{role === 'user' ? 'User' : 'Agent'}</b>
          {text === null ? (
            <i class="quiet">not captured</i>
          ) : (
            <RunValue path={`messages[${index}].text`} value={text}>
              {(shown) => <LongText text={shown} />}
            </RunValue>
          )}
        </p>
        <Flags flags={flags} />
      </div>
    </li>
  );
}

function Approval({ approval: { decision, tool, args, approver } }: { approval: ApprovalView }): VNode {
  return (
    <li class={`interlude approval ${decision === 'approved' ? 'pass' : 'inconclusive'}`}>
      <span class="avatar">
        <Icon name="approval" />
      </span>
      <p>
        <b class="toned">{decision === 'approved' ? 'Approved' : 'Denied'}</b>
        {approver !== null && ` by ${approver}`} {tool !== null && <Name class="tool" text={tool} />}{' '}
        {args !== null && <code class="quiet">{preview(args)}</code>}
      </p>
    </li>
  );
}

interface FoldProps {
  readonly fold: Fold;
  onOpen(rows: readonly TimelineRow[], focusOn: TimelineRow | undefined): void;
}

function FoldLine({ fold: { rows }, onOpen }: FoldProps): VNode {
  const steps = rows.filter((row) => row.type === 'step');
  const flagged = rows.filter(isFlagged);
  // The keys that go from finding to finding stop here, and go on to the nearest one inside.
  const button = useRef<HTMLButtonElement>(null);
  useLayoutEffect(() => {
    const openNearest = (by: 1 | -1): void => {
      const nearest = by === 1 ? flagged.slice(0, 1) : flagged.slice(-1);
      onOpen(nearest, nearest[0]);
    };
    return button.current ? standInForFindings(button.current, openNearest) : undefined;
  });
  return (
    <li class="fold">
      <button
        ref={button}
        type="button"
        class="link"
        data-row={flagged.length > 0 ? 'finding' : 'fold'}
        onClick={() => onOpen(rows.slice(0, ROWS_AT_A_TIME), steps[0])}
      >
        Show {steps.length === 0 ? 'more' : plural(Math.min(steps.length, ROWS_AT_A_TIME), 'more step')}
      </button>
      <span class={flagged.length > 0 ? 'toned fail' : 'quiet'}>
        {flagged.length > 0 ? `${integer(flagged.length)} with findings` : 'no findings'}
      </span>
    </li>
  );
}

/** Focuses a row, and scrolls only if it is not in view already. */
function reveal(key: string | undefined): void {
  const row = key ? document.getElementById(key) : null;
  const target = row?.querySelector<HTMLElement>('.line') ?? row;
  // A step that was just clicked must not move from under the pointer.
  if (!row || !target || target === document.activeElement) return;
  target.focus({ preventScroll: true });
  const { top } = row.getBoundingClientRect();
  if (top < MARGIN_PX || top > innerHeight - MARGIN_PX) target.scrollIntoView({ block: 'center' });
}

interface TimelineProps {
  readonly run: TrajectoryView;
  /** The finding that the link to this run points at. */
  readonly finding: FindingView | undefined;
  readonly traceUrl: string | null;
}

export function Timeline({ run, finding, traceUrl }: TimelineProps): VNode {
  const here = address.value;
  const [arrival] = useState(here);
  const rows = useMemo(() => rowsOf(run), [run]);
  const [list, sources] = [useRef<HTMLOListElement>(null), useMemo(() => rows.filter(isSource), [rows])];
  // A late span may have renumbered the steps since the link was made, so its finding counts for more than its step.
  const linked = finding && rowKeyOf(rows, finding);
  const selected = (here === arrival && linked) || here.hash.slice(1);
  const [unfolded, setUnfolded] = useState<{ keys: readonly string[]; focusOn?: string | undefined }>({ keys: [] });
  const shown = useMemo(() => folded(rows, new Set(unfolded.keys), linked), [rows, unfolded, linked]);
  const unfold = (wanted: readonly { key: string }[], focusOn: { key: string } | undefined): void =>
    setUnfolded({ keys: [...unfolded.keys, ...wanted.map(({ key }) => key)], focusOn: focusOn?.key });
  useLayoutEffect(() => reveal(unfolded.focusOn), [unfolded]);
  useEffect(() => {
    const row = { key: selected };
    if (selected && !document.getElementById(selected)) unfold([row], row);
    else reveal(selected);
  }, [here, linked !== undefined]);

  const opened = new Set(rows.filter(isFlagged).slice(0, MAX_OPEN_AT_FIRST));
  const ordinals = new Map(run.trace_ids.map((id, i) => [id, i + 1]));
  const labelOf = (traceId: string): string =>
    ordinals.size > 1 ? `Trace ${ordinals.get(traceId)} of ${ordinals.size}` : 'Trace';

  const line = (row: TimelineRow | Fold): VNode => {
    switch (row.type) {
      case 'trace':
        return <TraceLine {...row} key={row.key} label={labelOf(row.traceId)} traceUrl={traceUrl} />;
      case 'message':
        return <Message key={row.key} id={row.key} index={row.index} message={row.message} flags={row.flags} />;
      case 'approval':
        return <Approval key={row.key} approval={row.approval} />;
      case 'fold':
        return <FoldLine key={row.key} fold={row} onOpen={unfold} />;
      case 'step':
        return (
          <Step
            key={row.key}
            row={row}
            agent={run.agent}
            isSelected={row.key === selected}
            startsOpen={opened.has(row)}
          />
        );
    }
  };
  return (
    <section class="card">
      <header>
        <h2>Timeline</h2>
        <span class="quiet small">{plural(run.steps.length, 'step')}</span>
      </header>
      <SourceLines list={list} rows={sources} />
      <ol class="timeline" ref={list}>
        {shown.map(line)}
      </ol>
    </section>
  );
}
