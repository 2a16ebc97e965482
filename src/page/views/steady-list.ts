/** A live list that holds its rows still while they are being read, and still has them when the reader comes Back. */

import { useState } from 'preact/hooks';
import type { SummaryView } from '../../../processors/views/types.js';
import type { RunList } from '../parts/run-table.js';
import { isRestoringPlace } from '../state/place.js';
import { type Resource, useResource } from '../state/resource.js';

interface SteadyList extends Resource<RunList> {
  /** Whether the service has other rows by now. */
  readonly isBehind: boolean;
  catchUp(): void;
}

/** The list that was last shown. It outlives its view, which a run's page replaces. */
let shown: { readonly path: string; readonly list: RunList } | undefined;

const keyOf = (run: SummaryView): string => run.trace_ids[0] ?? run.id;

const isBeingRead = (): boolean => scrollY > 0 || document.activeElement?.matches('[data-row]') === true;

export function useSteadyList(path: string): SteadyList {
  const resource = useResource<RunList>(path, { live: true });
  const [, redraw] = useState({});
  const catchUp = (): void => {
    shown = undefined;
    scrollTo(0, 0);
    redraw({});
  };
  const latest = resource.loading ? undefined : resource.data;
  if (shown?.path !== path || shown.list.trajectories.length === 0 || !(isRestoringPlace() || isBeingRead())) {
    shown = latest && { path, list: latest };
    return { ...resource, isBehind: false, catchUp };
  }

  // The rows keep their places, and each still shows its run's latest grade.
  const current = new Map(latest?.trajectories.map((run) => [keyOf(run), run]));
  const trajectories = shown.list.trajectories.map((run) => current.get(keyOf(run)) ?? run);
  const list = { ...(latest ?? shown.list), next: shown.list.next, trajectories };
  shown = { path, list };
  const isBehind = latest !== undefined && `${[...current.keys()]}` !== `${trajectories.map(keyOf)}`;
  return { data: list, error: resource.error, loading: false, isBehind, catchUp };
}
