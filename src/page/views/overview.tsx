import type { VNode } from 'preact';
import { type Grade, KINDS, type Kind } from '../../../processors/model/verdict.js';
import { type GradeCounts, ruleKey } from '../../../processors/statistics/rule-grades.js';
import { neverApplied } from '../../../processors/statistics/totals.js';
import { plural } from '../../../processors/util/text.js';
import type { Overview } from '../../read/api/overview.js';
import { NONE, percent } from '../../read/reports/figures.js';
import { Filters, sharedFilters, type Tab, Tabs, trafficQuery, useChoices } from '../parts/filters.js';
import { classes, integer } from '../parts/format.js';
import { GradeChart } from '../parts/grade-chart.js';
import { byKind, failureRate, GRADE_WORDS, GradeBar, gradedRuns, KIND_WORDS } from '../parts/grades.js';
import { Loaded } from '../parts/loaded.js';
import { Name } from '../parts/name.js';
import { NoRuns } from '../parts/no-runs.js';
import { type RunList, RunTable } from '../parts/run-table.js';
import { type ReviewCounts, reviewsInFull, trueShare, useReviewCounts } from '../parts/true-share.js';
import { useResource } from '../state/resource.js';
import { href, hrefWith, parameter, useTitle, withQuery } from '../state/router.js';

type Rule = Overview['rules'][number];

const COLUMNS: readonly Grade[] = ['fail', 'inconclusive', 'error', 'pass', 'not_applicable'];

/** A rule with no verdict at all has not had its turn yet, as while the first run is still going on. */
const neverAppliedTo = (counts: GradeCounts): boolean => counts.not_applicable > 0 && neverApplied(counts);

function Tile({ title, counts, note }: { title: string; counts: GradeCounts; note: string }): VNode {
  const undecided = counts.inconclusive + counts.error;
  return (
    <section class={classes('card tile', gradedRuns(counts) === 0 && 'blank')}>
      <h2>{title}</h2>
      <p class="figure">
        <strong class={classes(counts.fail > 0 && 'toned fail')}>{percent(failureRate(counts))}</strong>
        {!neverApplied(counts) && (
          <span class="quiet">
            fail · {integer(counts.fail)} of {plural(gradedRuns(counts), 'run')}
            {undecided > 0 && <span class="toned inconclusive"> · {integer(undecided)} undecided</span>}
          </span>
        )}
      </p>
      <GradeBar counts={counts} />
      <p class="quiet small">{note}</p>
    </section>
  );
}

function Rate({ counts }: { counts: GradeCounts }): VNode {
  if (gradedRuns(counts) === 0) return <span class="chip">no verdict yet</span>;
  return neverAppliedTo(counts) ? (
    <span class="chip inconclusive">never applied</span>
  ) : (
    <span>{percent(failureRate(counts))}</span>
  );
}

function RuleRow({ rule: { ruleset, rule, loaded, grades }, reviews }: { rule: Rule; reviews?: ReviewCounts }): VNode {
  const share = reviews && trueShare(reviews);
  const runs = (grade?: Grade): string => href('/runs', { ...sharedFilters(), ruleset, rule, grade });
  return (
    <tr>
      <td class="fluid wide">
        <span class="block">
          <a data-row href={runs(grades.fail > 0 ? 'fail' : undefined)}>
            <Name text={rule} />
          </a>{' '}
          <span class="quiet small">{ruleset}</span>
          {!loaded && <span class="chip">no longer loaded</span>}
        </span>
      </td>
      <td class="bar-cell optional">
        <GradeBar counts={grades} />
      </td>
      <td class="number" data-label="Failure rate">
        <Rate counts={grades} />
      </td>
      {COLUMNS.map((grade, i) => (
        <td
          key={grade}
          class={classes('number', grades[grade] === 0 && 'nothing', i > 2 && 'optional')}
          data-label={GRADE_WORDS[grade]}
        >
          {grades[grade] === 0 ? (
            <span class="faint">{NONE}</span>
          ) : (
            <a class={i < 3 ? `toned ${grade}` : 'quiet'} href={runs(grade)}>
              {integer(grades[grade])}
            </a>
          )}
        </td>
      ))}
      <td class={classes('number', !share && 'nothing')} data-label="Reviewed true">
        {share ? (
          <a href={href('/inbox', { ruleset, rule, status: 'all' })} title={reviewsInFull(reviews)}>
            {share}
          </a>
        ) : (
          <span class="faint">{NONE}</span>
        )}
      </td>
    </tr>
  );
}

function RuleTable({ rules }: { rules: readonly Rule[] }): VNode {
  const worstFirst = rules.toSorted((a, b) => b.grades.fail - a.grades.fail);
  const reviewCounts = useReviewCounts();

  return (
    <table class="stacks">
      <thead>
        <tr>
          <th>Rule</th>
          <th class="optional">Runs</th>
          <th class="number">Failure rate</th>
          {COLUMNS.map((grade, i) => (
            <th key={grade} class={classes('number', i > 2 && 'optional')}>
              {GRADE_WORDS[grade]}
            </th>
          ))}
          <th class="number" title="How many of all its reviewed findings were true, whatever the filters">
            Reviewed true
          </th>
        </tr>
      </thead>
      {byKind(worstFirst).map(({ title, members }) => (
        <tbody key={title}>
          <tr class="group">
            <th colSpan={4 + COLUMNS.length} scope="rowgroup">
              {title}
            </th>
          </tr>
          {members.map((rule) => (
            <RuleRow key={ruleKey(rule)} rule={rule} reviews={reviewCounts.get(ruleKey(rule))} />
          ))}
        </tbody>
      ))}
    </table>
  );
}

function LatestFailures(): VNode | null {
  const path = withQuery('/trajectories', { ...trafficQuery(), worst_grade: 'fail', limit: '4' });
  const { data } = useResource<RunList>(path, { live: true });
  if (!data?.trajectories.length) return null;
  return (
    <section class="card">
      <header>
        <h2>Latest failures</h2>
        <a href={href('/runs', { ...sharedFilters(), grade: 'fail' })}>All failed runs</a>
      </header>
      <RunTable runs={data.trajectories} />
    </section>
  );
}

function Summary({ overview }: { overview: Overview }): VNode {
  const kind = KINDS.find((each) => each === parameter('kind'));
  const tab = (each: Kind | undefined): Tab => [
    each ? KIND_WORDS[each].title : 'All',
    hrefWith({ kind: each }),
    each === kind,
  ];
  const hasRules = (each: Kind): boolean => overview.rules.some((rule) => rule.kind === each && rule.mode === 'active');
  const unapplied = overview.rules.filter((rule) => rule.loaded && neverAppliedTo(rule.grades));
  const ungraded = overview.trajectories - gradedRuns(overview.grades);
  const note = ungraded > 0 ? `${plural(ungraded, 'run')} with no verdict yet` : 'Each run counts by its worst grade.';
  return (
    <>
      <div class="tiles">
        <Tile title="All rules" counts={overview.grades} note={note} />
        {KINDS.map((each) => (
          <Tile
            key={each}
            title={KIND_WORDS[each].title}
            counts={overview.kinds[each]}
            note={hasRules(each) ? KIND_WORDS[each].question : 'No active rule of this kind.'}
          />
        ))}
      </div>
      <section class="card">
        <header>
          <h2>Grades over time</h2>
          <Tabs label="Kind of rule" tabs={[undefined, ...KINDS].map(tab)} />
        </header>
        <GradeChart overview={overview} kind={kind} />
      </section>
      <LatestFailures />
      <section class="card">
        <header>
          <h2>Rules</h2>
          {unapplied.length > 0 && (
            <span class="toned inconclusive">
              {plural(unapplied.length, 'rule')} never applied to these runs. Is a tool's name misspelt?
            </span>
          )}
        </header>
        <RuleTable rules={overview.rules} />
      </section>
    </>
  );
}

export function OverviewView(): VNode {
  useTitle('Overview');
  const overview = useResource<Overview>(withQuery('/overview', trafficQuery()), { live: true });
  const isNarrowed = ['service', 'agent', 'version'].some(parameter);
  const choices = useChoices({ wanted: isNarrowed }).data;
  return (
    <>
      <div class="heading">
        <h1>Overview</h1>
        <Filters choices={isNarrowed ? choices : overview.data} />
      </div>
      <Loaded resource={overview}>
        {(data) => (data.trajectories === 0 ? <NoRuns /> : <Summary overview={data} />)}
      </Loaded>
    </>
  );
}
