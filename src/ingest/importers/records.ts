/** Finds the records in a JSON value, which may be one record, a list or table of them, or a page that holds a list. */

import { asCount } from '../../../processors/dialects/shapes/values.js';
import { formatPath, type Path } from '../../../processors/json/path.js';
import { isList, isObject, type Json, member } from '../../../processors/json/value.js';
import { readAtif } from './agent-logs/atif.js';
import { readMiniSweAgent } from './agent-logs/mini-swe-agent.js';
import { damage, type FileEntry } from './entry.js';
import { readJaeger } from './jaeger.js';
import { readOpenAi } from './openai.js';
import { readOtlpJson } from './otlp-json.js';
import { tryParsePythonJson } from './parse.js';
import { Fields } from './spans/fields.js';
import { readExported } from './spans/index.js';
import { rowsOf } from './tables.js';
import { readTau } from './tau.js';
import { readTau2 } from './tau2.js';

/** A reader returns undefined for a value that is not in its format. `path` says where the value lies, for messages. */
type Reader = (value: Json, path: Path) => FileEntry[] | undefined;

const READERS: readonly Reader[] = [
  readOtlpJson,
  readJaeger,
  readTau,
  readTau2,
  readAtif,
  readMiniSweAgent,
  readOpenAi,
  readExported,
];

/** APIs and scripts put a list of records under one of these keys. */
export const LIST_KEYS = ['data', 'results', 'traces', 'spans', 'observations'];
/** This is enough for a list of pages of traces, each with its list of spans. */
const MAX_PATH_LENGTH = 6;

/** Says whether more pages follow, for a value that is a page of Langfuse's, Phoenix's or MLflow's API. */
function pagingOf(value: Json): FileEntry[] {
  if (['meta', 'next_cursor', 'next_page_token'].every((key) => member(value, key) === undefined)) return [];
  const page = new Fields(value, []);
  const hasCursor = page.has('meta.cursor', 'next_cursor', 'next_page_token');
  const number = asCount(page.get('meta.page')) || undefined;
  const isLast = !hasCursor && (number ?? 1) >= (asCount(page.get('meta.total_pages')) ?? 0);
  return [{ type: 'page', isLast, number }];
}

function looksLikeSpan(value: Json | undefined): boolean {
  const record = new Fields(value, []);
  const hasStart = record.has('start_time', 'started_at', 'StartTime', 'duration');
  return hasStart && record.has('trace_id', 'traceID', 'context.trace_id', 'SpanContext.TraceID');
}

/** Spans in a format that we do not know count as damage, so that they are an error even in a folder of other files. */
function unknown(value: Json, path: Path): FileEntry {
  const where = formatPath(path) || 'the JSON';
  const inside = isObject(value) ? Object.values(value).map((each) => (isList(each) ? each[0] : each)) : [];
  return [value, ...inside].some(looksLikeSpan)
    ? damage(`${where} seems to hold a span, but is in no known format`)
    : { type: 'unrecognised', message: `${where} is in no known format` };
}

/** Scripts and pandas file records by id, and APIs wrap one in a key. Such an object holds nothing else. */
function readMembers(value: Json, path: Path): FileEntry[] | undefined {
  const members = isObject(value) ? Object.entries(value) : [];
  if (!members.every(([, each]) => isObject(each) || isList(each))) return undefined;
  const entries = members.flatMap(([key, each]) => readRecords(each, [...path, key]));
  return entries.some(({ type }) => type === 'batch') ? entries : undefined;
}

export function readRecords(value: Json, path: Path = []): FileEntry[] {
  // `to_json()` returns text, which stays text when a script saves it with `json.dump`.
  const inText = typeof value === 'string' && value.startsWith('{') ? tryParsePythonJson(value) : undefined;
  if (inText !== undefined) return readExported(inText, path) ?? [unknown(inText, path)];
  const list = rowsOf(value) ?? value;
  for (const read of READERS) {
    const entries = read(list, path);
    if (entries) return entries;
  }
  if (path.length >= MAX_PATH_LENGTH) return [unknown(value, path)];
  if (isList(list)) return list.flatMap((item, i) => readRecords(item, [...path, i]));
  // An empty object is how OTLP writes an empty request.
  if (path.length === 0 && Object.keys(value ?? {}).length === 0) return [];
  const keys = LIST_KEYS.filter((key) => isList(member(value, key)));
  if (keys.length === 0) return readMembers(value, path) ?? [unknown(value, path)];
  const entries = keys.flatMap((key) => readRecords(member(value, key) ?? [], [...path, key]));
  return entries.some(({ type }) => type === 'unrecognised') ? entries : [...entries, ...pagingOf(value)];
}
