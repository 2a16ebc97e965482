import { z } from 'zod';
import { globs } from '../util/glob.js';
import { getOrCreate } from '../util/lists.js';
import { defineRule } from './define.js';
import {
  ANY_GAP,
  type Details,
  missingBefore,
  type Observation,
  seen,
  undecided,
  unreadableName,
} from './observations.js';
import { name } from './options.js';
import { type Activity, type Stage, stagesOf, toolActivities, visitActivities } from './order/stages.js';

const START = 'start';

interface Edges {
  readonly isStart: boolean;
  readonly targets: readonly string[];
  leadsFrom(name: string): boolean;
  leadsTo(name: string): boolean;
}

const listed = (names: readonly string[]): string => names.slice(0, 8).join(', ') + (names.length > 8 ? ', …' : '');

/** A visit's span arrives after all that is inside it, so a transition is certain only once the trace has closed. */
const placeOf = ({ occurrence, step, anchor }: Activity): Details =>
  occurrence === step
    ? {}
    : { traceId: occurrence.traceId, anchor, key: anchor?.spanId, anyStep: true, due: 'closed', clearedBy: ANY_GAP };

/**
 * Calls of one turn, and anything else that overlaps, have no edge between them. Each needs an edge from what came before,
 * and what comes next needs an edge from any one of them. A tool or node that follows itself needs that edge, but staying
 * with one agent is no move.
 */
export const transitions = defineRule({
  type: 'transitions',
  kind: 'invariant',
  options: z.strictObject({
    allow: z
      .record(name, z.union([name, z.array(name)]))
      .refine((allow) => Object.hasOwn(allow, START), 'needs `start`, the list of what may come first')
      .describe('What may follow each name or glob, and what may `start`'),
    over: z.enum(['tools', 'agents', 'nodes']).default('tools'),
  }),
  prepare: ({ allow, over }) => ({
    over,
    graph: Object.entries(allow).map(([source, written]): Edges => {
      const targets = [written].flat();
      const isStart = source === START;
      return { isStart, targets, leadsFrom: isStart ? () => false : globs([source]), leadsTo: globs(targets) };
    }),
  }),
  guarding: ({ over }) =>
    over === 'tools'
      ? {
          lookBack: 1,
          advice: (_step, _evidence, { message }) => message,
        }
      : `it judges moves between ${over}, and not calls`,
  check(evidence, { graph, over }) {
    const activities =
      over === 'tools' ? toolActivities(evidence) : visitActivities(over === 'agents' ? 'agent' : 'node', evidence);
    const exits = new Map<Stage, Edges[]>();
    const exitsOf = (stage: Stage): Edges[] =>
      getOrCreate(exits, stage, () => graph.filter(({ leadsFrom }) => [...stage.names].some(leadsFrom)));
    const observations = stagesOf(activities, evidence, over === 'agents').flatMap((stage) => {
      const { sources } = stage;
      const open = sources.length > 0 ? sources.flatMap(exitsOf) : graph.filter(({ isStart }) => isStart);
      const isUnordered = stage.unordered && stage.names.size > 1;
      let origin: string | undefined;
      return stage.activities.flatMap((activity): Observation[] => {
        const enters = ({ leadsTo }: Edges): boolean => leadsTo(activity.name);
        const isAllowed =
          open.some(enters) || (over === 'agents' && sources.some(({ names }) => names.has(activity.name)));
        if (isUnordered && (isAllowed || exitsOf(stage).some(enters))) {
          const unknown = {
            reason: 'unknown_order',
            message: `it is not known what came just before ${activity.name}`,
          };
          return [undecided(activity.step, unknown, placeOf(activity))];
        }
        if (isAllowed) return [];
        const nameless = over === 'tools' && activity.step && unreadableName(activity.step);
        if (nameless) return [undecided(activity.step, nameless)];
        origin ??= sources[0] ? `after ${listed([...sources[0].names])}` : 'first';
        const allowed = listed([...new Set(open.flatMap(({ targets }) => targets))]);
        const message = `${activity.name} came ${origin}, where ${allowed ? `only ${allowed}` : 'nothing'} may come`;
        if (graph.some(enters)) return [missingBefore(activity.step, message, placeOf(activity))];
        // No edge leads to this name, so no lost step could make the transition valid.
        return [seen(activity.step, message, { ...placeOf(activity), clearedBy: [] })];
      });
    });
    return { observations, applies: activities.length > 0 };
  },
});
