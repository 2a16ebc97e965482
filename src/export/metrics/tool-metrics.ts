import type { Meter } from '@opentelemetry/api';
import type { StepStatus } from '../../../processors/model/trajectory.js';
import type { CountedCall } from '../../../processors/publishing/call-counts.js';
import { getOrCreate } from '../../../processors/util/lists.js';
import { Counter, type Series } from './counter.js';
import { label, OTHER, SourceInterner, type SourceLabels } from './sources.js';

/** A model can invent tool names without end. Each agent has a cap of its own, so that it crowds out no other. */
const MAX_TOOLS_OF_AGENT = 200;
const MAX_TOOLS = 2000;

type ByStatus = Partial<Record<StepStatus, Series>>;

const newMap = (): Map<string, ByStatus> => new Map();

export class ToolMetrics {
  readonly #calls: Counter;
  readonly #sources = new SourceInterner();
  readonly #series = new Map<SourceLabels, Map<string, ByStatus>>();
  #toolCount = 0;

  constructor(meter: Meter) {
    this.#calls = new Counter(meter, 'trailcheck_tool_calls_total', 'Tool calls, each counted once.');
  }

  count({ service, agent, tool, status }: Omit<CountedCall, 'hashes'>): void {
    const source = this.#sources.of({ service, agent, version: null });
    const tools = getOrCreate(this.#series, source, newMap);
    const name = tools.has(tool) ? tool : this.#admitted(label(tool), tools);
    const seriesFor = (each: StepStatus): Series =>
      this.#calls.series({ service: source.service, agent: source.agent, tool: name, status: each });
    // Prometheus sees a tool's first errors as a rise only if it has seen the 0.
    const byStatus = getOrCreate(tools, name, (): ByStatus => ({ ok: seriesFor('ok'), error: seriesFor('error') }));
    byStatus[status] ??= seriesFor(status);
    byStatus[status].count += 1;
  }

  #admitted(name: string, tools: ReadonlyMap<string, ByStatus>): string {
    if (tools.has(name)) return name;
    if (tools.size >= MAX_TOOLS_OF_AGENT || this.#toolCount >= MAX_TOOLS) return OTHER;
    this.#toolCount++;
    return name;
  }
}
