import type { VNode } from 'preact';
import { GRADES } from '../../../processors/model/verdict.js';
import { CHANGES } from '../../../processors/statistics/shadow-difference.js';
import { plural } from '../../../processors/util/text.js';
import { CHANGE_WORDS } from '../../read/reports/figures.js';
import { type Choice, Filters, RuleSelect, Select, trafficQuery, useChoices } from '../parts/filters.js';
import { GRADE_WORDS } from '../parts/grades.js';
import { Loaded } from '../parts/loaded.js';
import { NoRuns } from '../parts/no-runs.js';
import { RunTable } from '../parts/run-table.js';
import { hrefWith, parameter, parameters, type Query, useTitle, withQuery } from '../state/router.js';
import { useSteadyList } from './steady-list.js';

const GradeSelect = (): VNode => (
  <Select
    label="Grade"
    any="Any"
    value={parameter('grade')}
    choices={GRADES.map((grade): Choice => [grade, GRADE_WORDS[grade]])}
    changes={(grade) => ({ grade })}
  />
);

/** A shadow set's change belongs to one rule, so this stands in for the grade and the rule together. */
const ChangeSelect = (): VNode => (
  <Select
    label="In shadow"
    any="Any run"
    value={parameter('change')}
    choices={CHANGES.map((change): Choice => [change, `${CHANGE_WORDS[change]}: ${parameter('rule')}`])}
    changes={(change) => (change ? { change } : { change, rule: null, ruleset: null })}
  />
);

export function RunsView(): VNode {
  useTitle('Runs');
  const own = parameters('rule', 'ruleset', 'attribute', 'change', 'cursor');
  const query: Query = { ...trafficQuery(), ...own, worst_grade: parameter('grade'), total: 'true' };
  const list = useSteadyList(withQuery('/trajectories', query));
  const choices = useChoices({ live: true }).data;
  const total = list.data?.total;
  // A run that no longer fails in the shadow set is shown with its failure in the active one.
  const focus = own.change === 'no_longer_failing' ? { rule: own.rule } : own;
  return (
    <>
      <div class="heading">
        <div class="title">
          <h1>Runs</h1>
          {total !== undefined && <span class="quiet total">{plural(total, 'run')}</span>}
        </div>
        <Filters choices={choices}>
          {own.change ? <ChangeSelect /> : <GradeSelect />}
          {!own.change && <RuleSelect rules={choices?.rules ?? []} />}
          {own.attribute && (
            <Select
              label="Attribute"
              any="Any"
              value={own.attribute}
              choices={[]}
              changes={(attribute) => ({ attribute })}
            />
          )}
        </Filters>
      </div>
      {list.isBehind && (
        <button type="button" class="primary catch-up" onClick={list.catchUp}>
          Show the latest runs
        </button>
      )}
      <Loaded resource={list}>
        {({ trajectories, next }) =>
          trajectories.length === 0 ? (
            <NoRuns />
          ) : (
            <>
              <section class="card">
                <RunTable runs={trajectories} focus={focus} />
              </section>
              <nav class="pages" aria-label="Pages">
                {own.cursor && <a href={hrefWith({})}>← Newest</a>}
                {next && <a href={hrefWith({ cursor: next })}>Older →</a>}
              </nav>
            </>
          )
        }
      </Loaded>
    </>
  );
}
