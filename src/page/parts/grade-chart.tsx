import { BarController, BarElement, CategoryScale, Chart, LinearScale, Tooltip } from 'chart.js';
import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { GRADES, type Kind } from '../../../processors/model/verdict.js';
import type { Overview } from '../../read/api/overview.js';
import { href, navigate } from '../state/router.js';
import { theme } from '../state/theme.js';
import { sharedFilters } from './filters.js';
import { periodLabel } from './format.js';
import { GRADE_WORDS } from './grades.js';

Chart.register(BarController, BarElement, CategoryScale, LinearScale, Tooltip);

/** A canvas cannot read the style sheet, so the browser is asked what one of its colours comes to. */
function colour(probe: HTMLElement, name: string): string {
  probe.style.color = `var(--${name})`;
  return getComputedStyle(probe).color;
}

/** This includes the periods that had no traffic. */
function periodStarts({ since, until, period_ms }: Overview): number[] {
  const first = Math.floor(Date.parse(since) / period_ms);
  const last = Math.floor(Date.parse(until) / period_ms);
  return Array.from({ length: last - first + 1 }, (_, i) => (first + i) * period_ms);
}

function draw(chart: Chart<'bar'>, overview: Overview, kind: Kind | undefined): void {
  const starts = periodStarts(overview);
  const counts = new Map(
    overview.periods.map((each) => [Date.parse(each.start), kind ? each.kinds[kind] : each.grades]),
  );
  const ticks = { color: colour(chart.canvas, 'quiet'), font: { family: getComputedStyle(chart.canvas).fontFamily } };
  const line = colour(chart.canvas, 'line');
  chart.data = {
    labels: starts.map((startMs) => periodLabel(startMs, overview.period_ms)),
    datasets: GRADES.map((grade) => ({
      label: GRADE_WORDS[grade],
      data: starts.map((startMs) => counts.get(startMs)?.[grade] ?? 0),
      backgroundColor: colour(chart.canvas, `${grade}-fill`),
      categoryPercentage: 0.9,
    })),
  };
  chart.options = {
    animation: false,
    maintainAspectRatio: false,
    interaction: { mode: 'index', intersect: false },
    plugins: { tooltip: { filter: (item) => item.raw !== 0 } },
    scales: {
      x: {
        stacked: true,
        grid: { display: false },
        border: { color: line },
        ticks: { ...ticks, maxRotation: 0, maxTicksLimit: 8, autoSkipPadding: 16 },
      },
      y: {
        stacked: true,
        grid: { color: line },
        border: { display: false },
        ticks: { ...ticks, precision: 0, maxTicksLimit: 5 },
      },
    },
    onClick(_event, [bar]) {
      const startMs = bar && starts[bar.index];
      if (startMs === undefined) return;
      const [since, until] = [startMs, startMs + overview.period_ms].map((ms) => new Date(ms).toISOString());
      navigate(href('/runs', { ...sharedFilters(), since, until }));
    },
  };
  chart.update();
}

/** Runs over time, stacked by grade with failures at the bottom. A click lists the runs of one period. */
export function GradeChart({ overview, kind }: { overview: Overview; kind: Kind | undefined }): VNode {
  const canvas = useRef<HTMLCanvasElement>(null);
  const chart = useRef<Chart<'bar'> | null>(null);
  useEffect(() => {
    const options = { maintainAspectRatio: false };
    chart.current =
      canvas.current && new Chart<'bar'>(canvas.current, { type: 'bar', data: { datasets: [] }, options });
    return () => chart.current?.destroy();
  }, []);
  const themeName = theme.value;
  useEffect(() => {
    if (chart.current) draw(chart.current, overview, kind);
  }, [overview, kind, themeName]);

  return (
    <>
      <div class="chart">
        <canvas ref={canvas} role="img" aria-label="Runs over time, by grade. The tables below have the totals." />
      </div>
      <ul class="legend">
        {GRADES.map((grade) => (
          <li key={grade} class={grade}>
            {GRADE_WORDS[grade]}
          </li>
        ))}
      </ul>
    </>
  );
}
