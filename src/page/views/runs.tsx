import type { VNode } from 'preact';
import { GRADES } from '../../../processors/model/verdict.js';
import { ruleKey } from '../../../processors/statistics/rule-grades.js';
import type { Overview } from '../../read/api/overview.js';
import { asChoices, type Choice, Filters, Select, trafficQuery, useChoices } from '../parts/filters.js';
import { GRADE_WORDS } from '../parts/grades.js';
import { Loaded } from '../parts/loaded.js';
import { NoRuns } from '../parts/no-runs.js';
import { type RunList, RunTable } from '../parts/run-table.js';
import { useResource } from '../state/resource.js';
import { hrefWith, parameter, parameters, type Query, useTitle, withQuery } from '../state/router.js';

/** An id that several rule sets use is offered once for each of them. */
function RuleSelect({ rules }: { rules: Overview['rules'] }): VNode {
  const [rule, ruleset] = [parameter('rule'), parameter('ruleset')];
  const isShared = (id: string): boolean => rules.filter((each) => each.rule === id).length > 1;
  const named = new Map(
    rules.map((each) => [isShared(each.rule) ? `${each.rule} (${each.ruleset})` : each.rule, each]),
  );
  const chosen = rule && ruleset && [...named].find(([, each]) => ruleKey(each) === ruleKey({ rule, ruleset }));
  return (
    <Select
      label="Rule"
      any="Any"
      value={chosen ? chosen[0] : rule}
      choices={asChoices(named.keys())}
      changes={(name) => ({ rule: named.get(name)?.rule, ruleset: named.get(name)?.ruleset })}
    />
  );
}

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
