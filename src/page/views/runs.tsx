import type { VNode } from 'preact';
import { GRADES } from '../../../processors/model/verdict.js';
import { type Choice, Filters, RuleSelect, Select, trafficQuery, useChoices } from '../parts/filters.js';
import { GRADE_WORDS } from '../parts/grades.js';
import { Loaded } from '../parts/loaded.js';
import { NoRuns } from '../parts/no-runs.js';
import { type RunList, RunTable } from '../parts/run-table.js';
import { useResource } from '../state/resource.js';
import { hrefWith, parameter, parameters, type Query, useTitle, withQuery } from '../state/router.js';

export function RunsView(): VNode {
  useTitle('Runs');
  const query: Query = { ...trafficQuery(), ...parameters('grade', 'rule', 'ruleset', 'cursor') };
  const list = useResource<RunList>(withQuery('/trajectories', query), { live: true });
  const choices = useChoices({ live: true }).data;
  return (
    <>
      <div class="heading">
        <h1>Runs</h1>
        <Filters choices={choices}>
          <Select
            label="Grade"
            any="Any"
            value={parameter('grade')}
            choices={GRADES.map((grade): Choice => [grade, GRADE_WORDS[grade]])}
            changes={(grade) => ({ grade })}
          />
          <RuleSelect rules={choices?.rules ?? []} />
        </Filters>
      </div>
      <Loaded resource={list}>
        {({ trajectories, next }) =>
          trajectories.length === 0 ? (
            <NoRuns />
          ) : (
            <>
              <section class="card">
                <RunTable runs={trajectories} focus={query} />
              </section>
              <nav class="pages" aria-label="Pages">
                {query.cursor && <a href={hrefWith({})}>← Newest</a>}
                {next && <a href={hrefWith({ cursor: next })}>Older →</a>}
              </nav>
            </>
          )
        }
      </Loaded>
    </>
  );
}
