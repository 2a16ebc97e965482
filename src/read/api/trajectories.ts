import { z } from 'zod';
import type { Masker } from '../../../processors/detectors/masker.js';
import { parsePath } from '../../../processors/json/path.js';
import { stringifyJson } from '../../../processors/json/text.js';
import type { Cursor, StoredTrajectory } from '../../contracts/archive.js';
import { entries } from '../queries/scan.js';
import { type ListedSummary, listedSummary } from './listed-summary.js';
import { type ApiRequest, defineOperation, NotFound, type OperationContext } from './operation.js';
import { formatCursor, pageParameters } from './parameters.js';
import { countRuns, isSelected, selectionOf, selectionParameters } from './run-selection.js';
import { shortenedView, VALUE_PATH, wholeValue } from './run-view.js';
import { count, json, summary, text, trajectory } from './view-schemas.js';

/** A page ends early once it has this many characters of JSON. */
const MAX_PAGE_LENGTH = 16 * 2 ** 20;

const unknownId = (id: string): NotFound =>
  new NotFound(`no stored trajectory has the conversation id or trace id ${JSON.stringify(id)}`);

export const listTrajectories = defineOperation({
  name: 'listTrajectories',
  method: 'GET',
  path: '/api/v1/trajectories',
  access: 'read',
  summary: 'Trajectories, newest first, without their steps',
  query: z.object({
    ...selectionParameters,
    ...pageParameters,
    total: z.enum(['true', 'false']).optional().describe('Whether to count the runs of all pages too.'),
  }),
  reply: z.object({
    trajectories: z.array(summary),
    next: text.describe('Null on the last page.'),
    total: count.exactOptional(),
  }),
  async answer({ query, signal }, { archive, grader }) {
    const selection = selectionOf(query, grader().rules);
    const counted = query.total === 'true' && { total: await countRuns(archive, selection, signal) };
    const limit = selection.tests.length === 0 ? query.limit + 1 : undefined;
    const trajectories: ListedSummary[] = [];
    let last: Cursor | undefined;
    let length = 0;
    for await (const entry of entries(archive, selection.filter, signal, { after: query.cursor, limit })) {
      if (!isSelected(entry.summary, selection)) continue;
      const isFull = trajectories.length === query.limit || length > MAX_PAGE_LENGTH;
      if (last && isFull) return { trajectories, next: formatCursor(last), ...counted };
      const listed = listedSummary(entry.summary);
      trajectories.push(listed);
      length += stringifyJson(listed).length;
      last = entry.cursor;
    }
    return { trajectories, next: null, ...counted };
  },
});

/** Rebuilds a run when its turn comes, and keeps the turn until `show` is done with it. */
async function withRun<T>(
  { id, signal }: ApiRequest<unknown>,
  { archive, grader, limits }: OperationContext,
  show: (found: StoredTrajectory, masker: Masker) => Promise<T>,
): Promise<T> {
  return limits.inTurn(await archive.sizeBytes(id), async () => {
    signal.throwIfAborted();
    const found = await archive.get(id);
    if (!found) throw unknownId(id);
    const current = grader();
    return show({ ...found, trajectory: current.annotate(found.trajectory) }, current.masker);
  });
}

export const getTrajectory = defineOperation({
  name: 'getTrajectory',
  method: 'GET',
  path: '/api/v1/trajectories/{id}',
  access: 'read',
  summary: 'One trajectory, with the verdicts published so far',
  query: z.object({}),
  reply: trajectory,
  answer: (call, context) =>
    withRun(call, context, (found, masker) => shortenedView(found.trajectory, found.verdicts, masker, call.signal)),
});

const pathError = 'expected a key of `shortened`, such as steps[3].result';

export const getValue = defineOperation({
  name: 'getValue',
  method: 'GET',
  path: '/api/v1/values/{id}',
  access: 'read',
  summary: 'One value of a trajectory, masked and never shortened',
  query: z.object({
    path: z.string(pathError).regex(VALUE_PATH, pathError).describe('Such as `steps[3].result`.'),
  }),
  reply: z.object({ value: json }),
  answer: (call, context) =>
    withRun(call, context, async (found, masker) => {
      const value = await wholeValue(found.trajectory, parsePath(call.query.path), masker, call.signal);
      if (value === undefined) throw new NotFound(`the trajectory has no ${call.query.path}`);
      return { value };
    }),
});

export const eraseTrajectory = defineOperation({
  name: 'eraseTrajectory',
  method: 'DELETE',
  path: '/api/v1/trajectories/{id}',
  access: 'admin',
  summary: 'Erase a conversation, raw bytes included',
  query: z.object({}),
  reply: z.object({ erased: z.literal(true) }),
  async answer({ id }, { archive }) {
    if (!(await archive.erase(id))) throw unknownId(id);
    return { erased: true as const };
  },
});
