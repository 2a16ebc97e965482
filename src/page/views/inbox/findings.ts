/** The inbox's calls to the API. */

import type {
  FindingsPage,
  FindingsSummary,
  ListedFinding,
  ReviewReply,
  ReviewRequest,
} from '../../../read/api/finding-schemas.js';
import { fetchApi, parseReply, parseUnescaped, request, token } from '../../state/api.js';
import { type ListQuery, withQuery } from '../../state/router.js';

/** The API takes at most this many findings in a page or a review, and this many ids in a query. */
export const MAX_PAGE = 1000;
const MAX_IDS_IN_QUERY = 100;

export interface Finding extends ListedFinding {
  /** The same finding with its text not escaped for display. Filters and exceptions must match the real values. */
  readonly exact: ListedFinding;
}

export interface Page extends FindingsPage {
  readonly findings: Finding[];
}

export const batchesOf = <T>(items: readonly T[], size: number): T[][] =>
  Array.from({ length: Math.ceil(items.length / size) }, (_, at) => items.slice(at * size, (at + 1) * size));

const read = async (path: string, query: ListQuery): Promise<string> => (await request(withQuery(path, query))).text();

export const fetchSummary = async (query: ListQuery): Promise<FindingsSummary> =>
  parseReply(await read('/findings/summary', query));

export async function fetchPage(query: ListQuery, limit: number, cursor?: string | null): Promise<Page> {
  const text = await read('/findings', { ...query, limit: `${limit}`, cursor });
  const page = parseReply<FindingsPage>(text);
  const { findings: exact } = parseUnescaped<FindingsPage>(text);
  return { ...page, findings: page.findings.map((finding, at) => ({ ...finding, exact: exact[at] ?? finding })) };
}

/** An id that is no longer stored is left out. */
export async function fetchByIds(ids: readonly string[]): Promise<Finding[]> {
  const pages = batchesOf(ids, MAX_IDS_IN_QUERY).map((batch) => fetchPage({ id: batch.join() }, batch.length));
  return (await Promise.all(pages)).flatMap(({ findings }) => findings);
}

/** Gives the ids of all that match, a page at a time. */
export async function* fetchIds(query: ListQuery): AsyncGenerator<string[]> {
  let cursor: string | null = null;
  do {
    const page: FindingsPage = JSON.parse(await read('/findings', { ...query, limit: `${MAX_PAGE}`, cursor }));
    yield page.findings.map(({ id }) => id);
    cursor = page.next;
  } while (cursor);
}

export async function postReview(review: ReviewRequest): Promise<ListedFinding[]> {
  const init = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(review) };
  const reply = await fetchApi('/findings/review', token.peek(), init);
  return parseReply<ReviewReply>(await reply.text()).findings;
}

/** Asks what another token may do, without giving up the one that the page has. */
export async function mayReviewWith(candidate: string): Promise<boolean> {
  const { review }: FindingsSummary = await (await fetchApi('/findings/summary', candidate)).json();
  return review === 'allowed';
}
