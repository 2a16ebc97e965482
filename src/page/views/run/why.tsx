/** The top of a run's page: what someone who was just alerted needs, before any scrolling. */

import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { Gap } from '../../../../processors/model/trajectory.js';
import { withoutQuote } from '../../../../processors/model/verdict.js';
import { ruleKey } from '../../../../processors/statistics/rule-grades.js';
import { plural } from '../../../../processors/util/text.js';
import type { FindingView, TrajectoryView } from '../../../../processors/views/types.js';
import type { RuleView } from '../../../read/api/about.js';
import { dateTime } from '../../parts/format.js';
import { GRADE_WORDS } from '../../parts/grades.js';
import { GuardChip } from '../../parts/guard-chip.js';
import { Icon } from '../../parts/icon.js';
import { LongText } from '../../parts/json-value.js';
import { Name } from '../../parts/name.js';
import { href, route } from '../../state/router.js';
import { OffendingCall } from './offending-call.js';
import { type Reason, reasonsOf, retractedFailure } from './reasons.js';
import { ReviewLink } from './review-link.js';
import { Source } from './source.js';
import type { Target } from './target.js';
import { Excepted } from './verdicts.js';

const FINDINGS_AT_FIRST = 2;
const REASONS_AT_FIRST = 4;
const AT_A_TIME = 200;

const GAPS: Readonly<Record<Gap, string>> = {
  no_end: 'A trace has not ended: it is still running, or its last spans never came.',
  missing_steps: 'The agent counted steps whose spans never came.',
  missing_traces: 'Other traces of this conversation may have been sampled away, or have expired.',
  overflow: 'The run has more steps than are kept, and its oldest were let go.',
  unread_spans: 'Some spans look like tool calls, and are in a convention that trailcheck cannot read.',
};

function useFirst<T>(items: readonly T[], atFirst: number, noun: string): [shown: T[], more: VNode | false] {
  const [limit, setLimit] = useState(atFirst);
  const more = items.length > limit && (
    <button type="button" class="link" onClick={() => setLimit(limit + AT_A_TIME)}>
      Show {plural(items.length - limit, `more ${noun}`)}
    </button>
  );
  return [items.slice(0, limit), more];
}

const Labels = ({ labels = {} }: { labels: Readonly<Record<string, string>> | undefined }): VNode => (
  <>
    {Object.entries(labels).map(([name, value]) => (
      <span key={name} class="chip not_applicable" title={`${name}: ${value}`}>
        {name}: {value}
      </span>
    ))}
  </>
);

function Finding({ run, finding }: { run: TrajectoryView; finding: FindingView }): VNode {
  const step = finding.step === null ? undefined : run.steps[finding.step];
  return (
    <div class="finding">
      <p>
        {step && (
          <a class="step-link" href={`${href(route.value)}#step-${finding.step}`}>
            Step {finding.step} <Name text={step.tool} />
          </a>
        )}{' '}
        <GuardChip {...finding} /> <LongText text={withoutQuote(finding)} />
        <Labels labels={finding.labels} /> <ReviewLink id={finding.id} />
      </p>
      {step && <OffendingCall step={step} path={finding.path} />}
      <Source finding={finding} run={run} />
    </div>
  );
}

interface CardProps {
  readonly run: TrajectoryView;
  readonly reason: Reason;
  readonly description: string | null | undefined;
}

function ReasonCard({ run, reason, description }: CardProps): VNode {
  const [verdict, ...alike] = reason.verdicts;
  const [findings, more] = useFirst(reason.findings, FINDINGS_AT_FIRST, 'finding');
  const lastFailure = retractedFailure(verdict);
  const isShadow = verdict.mode === 'shadow';
  return (
    <section class={`reason ${isShadow ? 'unclear' : verdict.grade}`}>
      <Icon name={verdict.grade} />
      <h2>
        <Name text={verdict.rule} />
        {isShadow && <span class="chip accent">in the shadow set {verdict.ruleset}</span>}
        {verdict.grade === 'fail' ? (
          <span class={`chip severity ${verdict.severity}`}>{verdict.severity}</span>
        ) : (
          <span class={`chip ${verdict.grade}`}>
            {GRADE_WORDS[verdict.grade].toLowerCase()}
            {verdict.reason !== null && `: ${verdict.reason}`}
          </span>
        )}
        <Excepted verdicts={reason.verdicts} />
        <Labels labels={verdict.labels} />
        {description && <span class="quiet">{description}</span>}
      </h2>
      {findings.map((finding) => (
        <Finding key={finding.id} run={run} finding={finding} />
      ))}
      {more}
      {findings.length === 0 && (
        <p>
          <LongText text={verdict.explanation} />
          {alike.length > 0 && <span class="quiet"> · likewise in {plural(alike.length, 'more trace')}</span>}
        </p>
      )}
      {lastFailure && (
        <p class="quiet">
          <b>Retracted.</b> Until {dateTime(lastFailure.replaced_at)} this rule failed the run:{' '}
          <LongText text={lastFailure.explanation} />
        </p>
      )}
    </section>
  );
}

interface WhyProps {
  readonly run: TrajectoryView;
  /** The conversation id or trace id in the address. */
  readonly linkedId: string;
  readonly target: Target | undefined;
  readonly rules: readonly RuleView[];
}

export function Why({ run, linkedId, target, rules }: WhyProps): VNode {
  const { major, minor } = useMemo(() => reasonsOf(run, linkedId, target), [run, linkedId, target]);
  const [reasons, more] = useFirst(major, REASONS_AT_FIRST, 'rule');
  const descriptions = new Map(rules.map((rule) => [ruleKey(rule), rule.description]));
  const card = (reason: Reason): VNode => {
    const [verdict] = reason.verdicts;
    return <ReasonCard key={verdict.id} run={run} reason={reason} description={descriptions.get(ruleKey(verdict))} />;
  };
  const undecidedRules = new Set(minor.map(({ verdicts: [first] }) => ruleKey(first))).size;
  return (
    <>
      {reasons.length > 0 && (
        <div class="card why">
          {reasons.map(card)}
          {more}
          {minor.length > 0 && (
            <details class="undecided">
              <summary class="inconclusive">
                <Icon name="inconclusive" />
                {plural(undecidedRules, 'rule')} could not decide
                <Icon name="chevron" />
              </summary>
              {minor.map(card)}
            </details>
          )}
        </div>
      )}
      {run.gaps.length > 0 && (
        <p class="callout inconclusive">
          <b>The record is incomplete.</b> {run.gaps.map((gap) => GAPS[gap]).join(' ')}
        </p>
      )}
    </>
  );
}
