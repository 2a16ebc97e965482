import { effect } from '@preact/signals';
import type { VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import { ruleKey } from '../../../../processors/statistics/rule-grades.js';
import { plural } from '../../../../processors/util/text.js';
import { integer } from '../../parts/format.js';
import { InfoCard, Loaded } from '../../parts/loaded.js';
import { useReviewCounts } from '../../parts/true-share.js';
import { keepLoading } from '../../state/resource.js';
import { href, hrefWith, parameter, route, useTitle, withQuery } from '../../state/router.js';
import { AccessNotice } from './access.js';
import { ExceptionDialog } from './exception-dialog.js';
import { findingsQuery, InboxFilters, isNarrowed, StatusTabs } from './filters.js';
import { RuleGroup, ShowMore } from './group.js';
import { useInboxKeys } from './keys.js';
import { FindingList, type Group, MAX_NEWS } from './list.js';
import { Outcome } from './outcome.js';
import { Pane } from './pane.js';
import { forgetReviews } from './reviews.js';
import { focusRow, Triage } from './triage.js';

/** The list outlasts a look at a finding's run, so that the user comes back to the same rows and the same place. */
let kept: { readonly address: string; readonly triage: Triage } | undefined;

effect(() => {
  if (/^\/(inbox$|runs\/.)/.test(route.value)) return;
  kept = undefined;
  forgetReviews();
});

function triageOfAddress(): { address: string; triage: Triage } {
  const [query, finding] = [findingsQuery(), parameter('finding')];
  const address = withQuery('', { ...query, finding });
  if (kept?.address !== address) kept = { address, triage: new Triage(new FindingList(query, finding)) };
  return kept;
}

function Empty(): VNode {
  const status = parameter('status');
  if (isNarrowed()) {
    return (
      <InfoCard title="No finding matches">
        <p>
          <a href={href('/inbox', { status })}>Remove the filters</a>
        </p>
      </InfoCard>
    );
  }
  if (status && status !== 'open' && status !== 'all') return <InfoCard title="No finding has this status" />;
  return (
    <InfoCard title={status === 'all' ? 'No findings' : 'Nothing to review'}>
      <p>When a run breaks a rule, the finding appears here by itself.</p>
      {status !== 'all' && (
        <p>
          <a href={hrefWith({ status: 'all' })}>See the findings that are no longer open</a>
        </p>
      )}
    </InfoCard>
  );
}

/** This line has a fixed height. It is where new findings and an outage are announced, so neither moves a row. */
function Totals({ triage }: { triage: Triage }): VNode {
  const { summary, news, error, isLoading, query } = triage.list;
  const rules = summary.value?.rules ?? [];
  const total = rules.reduce((sum, rule) => sum + rule.total, 0);
  const waiting =
    news.value < MAX_NEWS ? `Show ${plural(news.value, 'new finding')}` : `Show ${integer(MAX_NEWS)}+ new findings`;
  return (
    <div class="totals">
      {error.value ? (
        <p class="clip toned inconclusive" role="alert" title={error.value.message}>
          This may be out of date: {error.value.message}.
        </p>
      ) : (
        <p class="clip quiet">
          {plural(total, query.status === 'open' ? 'open finding' : 'finding')}
          {total > 0 && ` of ${plural(rules.length, 'rule')}`}
        </p>
      )}
      <button
        type="button"
        class={news.value > 0 ? 'action news' : 'action'}
        aria-busy={isLoading.value}
        onClick={() => triage.reload()}
      >
        <span aria-live="polite">{news.value > 0 ? waiting : 'Refresh'}</span> <kbd class="optional">r</kbd>
      </button>
    </div>
  );
}

function Groups({ triage, groups }: { triage: Triage; groups: readonly Group[] }): VNode {
  const reviewCounts = useReviewCounts();
  const further = triage.list.furtherRules.value.length;
  useEffect(() => {
    // Back has already given the focus to the link that had it.
    if (!document.activeElement?.closest('.inbox')) focusRow(triage.list.linkedId ?? triage.selection.cursor.value);
  }, [triage]);
  const excepting = triage.excepting.value;
  return (
    <div class="inbox">
      <div class="stack">
        <Totals triage={triage} />
        {groups.map((group) => (
          <RuleGroup key={group} group={group} triage={triage} reviews={reviewCounts.get(ruleKey(group.rule))} />
        ))}
        {further > 0 && (
          <ShowMore
            triage={triage}
            text={`Show more rules (${integer(further)} left)`}
            show={() => triage.showMoreRules()}
          />
        )}
      </div>
      <div class="side">
        <Outcome triage={triage} />
        <Pane triage={triage} />
      </div>
      {excepting && <ExceptionDialog rows={excepting} onClose={() => triage.writeException(undefined)} />}
    </div>
  );
}

function Findings({ triage }: { triage: Triage }): VNode {
  const { list } = triage;
  useInboxKeys(triage);
  useEffect(() => {
    const controller = new AbortController();
    void keepLoading(() => list.follow(), controller.signal);
    return () => controller.abort();
  }, [list]);
  const [groups, access] = [list.groups.value, list.summary.value?.review];
  const error = groups?.length ? undefined : list.error.value;
  return (
    <Loaded resource={{ data: groups, error, loading: !groups && !error }}>
      {(loaded) =>
        loaded.length === 0 ? (
          <>
            <Empty />
            <div class="inbox">
              <div class="side">
                <Outcome triage={triage} />
              </div>
            </div>
          </>
        ) : (
          <>
            {access && <AccessNotice access={access} />}
            <Groups triage={triage} groups={loaded} />
          </>
        )
      }
    </Loaded>
  );
}

export function InboxView(): VNode {
  useTitle('Inbox');
  const { address, triage } = triageOfAddress();
  const rows = triage.list.groups.value?.flatMap((group) => group.rows.value) ?? [];
  const labels = rows.flatMap((row) => Object.entries(row.peek().labels).map((label) => label.join(':')));
  return (
    <>
      <div class="heading">
        <h1>Inbox</h1>
        <StatusTabs />
      </div>
      <div class="inbox-filters">
        <InboxFilters labels={[...new Set(labels)]} live={rows.length === 0} />
      </div>
      <Findings key={address} triage={triage} />
    </>
  );
}
