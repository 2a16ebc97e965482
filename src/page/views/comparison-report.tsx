import type { ComponentChildren, VNode } from 'preact';
import {
  CONCLUSIONS,
  type Comparison,
  isNewlyBroken,
  type RuleComparison,
} from '../../../processors/statistics/comparison.js';
import { ruleKey } from '../../../processors/statistics/rule-grades.js';
import {
  appliedToNeither,
  conclusionText,
  decimal,
  designText,
  MEASURE_WORDS,
  NONE,
  percent,
  undecidedOf,
} from '../../read/reports/figures.js';
import { sharedFilters } from '../parts/filters.js';
import { integer } from '../parts/format.js';
import { axisLimit, Difference, IntervalAxis, IntervalPlot } from '../parts/interval-plot.js';
import { Name } from '../parts/name.js';
import { href, type Query } from '../state/router.js';

const TONES = { worse: 'fail', better: 'pass', unclear: 'unclear' } as const;
const SIDES = ['baseline', 'candidate'] as const;
const MAX_ROWS = 8;

/** The filter that lists one side's runs. */
export type RunsOf = (side: 'baseline' | 'candidate') => Query;

interface RowProps {
  readonly row: RuleComparison;
  readonly limit: number;
  readonly runsOf: RunsOf;
}

/** A rule that applied to neither side shows no rates, since 0% would read as a clean result. */
function RuleRow({ row, limit, runsOf }: RowProps): VNode {
  const { rule, ruleset } = row;
  return (
    <tr>
      <td class="fluid">
        <Name text={rule} />
        <span class="block quiet small">
          {ruleset} · {row.kind}
          {appliedToNeither(row) && <span class="toned inconclusive"> · never applied</span>}
        </span>
      </td>
      {appliedToNeither(row) ? (
        <td class="nothing" colSpan={SIDES.length + 3} />
      ) : (
        <Rates row={row} limit={limit} runsOf={runsOf} />
      )}
    </tr>
  );
}

function Rates({ row, limit, runsOf }: RowProps): VNode {
  const { rule, ruleset, conclusion } = row;
  const undecided = undecidedOf(row);
  return (
    <>
      {SIDES.map((side, i) => {
        const failures = href('/runs', { ...sharedFilters(), ...runsOf(side), ruleset, rule, grade: 'fail' });
        const { pass, fail, not_applicable } = row.grades[side];
        return (
          <td key={side} class="number" data-label={side}>
            {row[side] ? (
              <a data-row href={failures}>
                {percent(row[side])}
              </a>
            ) : (
              percent(row[side])
            )}
            {undecided[i] ? (
              <span class="small block">
                <span class="quiet block">of {integer(pass + fail + not_applicable)} decided</span>
                <span class="toned inconclusive">{integer(undecided[i])} undecided</span>
              </span>
            ) : null}
          </td>
        );
      })}
      <td class="plot-cell optional">
        <IntervalPlot {...row} limit={limit} tone={TONES[conclusion]} />
      </td>
      <td class="number" data-label="Change">
        <Difference {...row} />
      </td>
      <td class="last">
        <span class={`badge ${TONES[conclusion]}`}>{conclusion}</span>
      </td>
    </>
  );
}

const SideTable = ({ title, unit, children }: { title: string; unit: string; children: ComponentChildren }): VNode => (
  <section class="card">
    <header>
      <h2>{title}</h2>
    </header>
    <table>
      <thead>
        <tr>
          <th>{unit}</th>
          <th class="number">Baseline</th>
          <th class="number">Candidate</th>
          <th class="number">Change</th>
        </tr>
      </thead>
      <tbody>{children}</tbody>
    </table>
  </section>
);

interface FiguresProps {
  readonly name: string;
  readonly baseline: number | null;
  readonly candidate: number | null;
  readonly interval?: readonly [number, number] | null;
  readonly isTool?: boolean;
  format(size: number): string;
}

const Figures = ({ name, baseline, candidate, interval = null, isTool, format }: FiguresProps): VNode => (
  <tr>
    <td class="fluid wide">{isTool ? <Name text={name} /> : name}</td>
    <td class="number">{baseline === null ? NONE : format(baseline)}</td>
    <td class="number">{candidate === null ? NONE : format(candidate)}</td>
    <td class="number">
      <Difference
        difference={baseline === null || candidate === null ? null : candidate - baseline}
        interval={interval}
        format={format}
      />
    </td>
  </tr>
);

export function ComparisonReport({ comparison, runsOf }: { comparison: Comparison; runsOf: RunsOf }): VNode {
  const { baseline, candidate, shifts, tools } = comparison;
  const rules = comparison.rules.toSorted(
    (a, b) =>
      Number(appliedToNeither(a)) - Number(appliedToNeither(b)) ||
      CONCLUSIONS.indexOf(a.conclusion) - CONCLUSIONS.indexOf(b.conclusion) ||
      (b.difference ?? 0) - (a.difference ?? 0),
  );
  const tone = rules.some(isNewlyBroken) ? 'fail' : TONES[rules[0]?.conclusion ?? 'unclear'];
  const limit = axisLimit(rules);
  const ks = Object.keys({ ...baseline.pass_hat_k, ...candidate.pass_hat_k }).slice(0, MAX_ROWS);
  const hundredths = (size: number): string => decimal(size, 2);
  return (
    <>
      <section class={`callout ${tone}`}>
        <h2>{conclusionText(comparison)}</h2>
        <p>{designText(comparison)}</p>
      </section>
      <section class="card">
        <header>
          <h2>Failure rates</h2>
          <span class="quiet small">
            Each line is a 95% interval for its rule alone. A conclusion also allows for the number of rules.
          </span>
        </header>
        <table class="stacks">
          <thead>
            <tr>
              <th>Rule</th>
              <th class="number">Baseline</th>
              <th class="number">Candidate</th>
              <th class="plot-cell optional">
                <IntervalAxis limit={limit} />
              </th>
              <th class="number">Change</th>
              <th>Conclusion</th>
            </tr>
          </thead>
          <tbody>
            {rules.map((row) => (
              <RuleRow key={ruleKey(row)} row={row} limit={limit} runsOf={runsOf} />
            ))}
          </tbody>
        </table>
      </section>
      <div class="columns">
        {ks.length > 0 && (
          <SideTable title="Reliability" unit="k trials all succeed">
            {ks.map((k) => (
              <Figures
                key={k}
                name={`pass^${k}`}
                baseline={baseline.pass_hat_k?.[k] ?? null}
                candidate={candidate.pass_hat_k?.[k] ?? null}
                format={hundredths}
              />
            ))}
          </SideTable>
        )}
        <SideTable title="Work" unit="Per run">
          {shifts.map((shift) => (
            <Figures key={shift.measure} {...shift} {...MEASURE_WORDS[shift.measure]} />
          ))}
        </SideTable>
        <SideTable title={tools.length > MAX_ROWS ? 'Tool mix: the greatest changes' : 'Tool mix'} unit="Calls per run">
          {tools.slice(0, MAX_ROWS).map((tool) => (
            <Figures key={tool.tool} {...tool} name={tool.tool} isTool format={hundredths} />
          ))}
        </SideTable>
      </div>
    </>
  );
}
