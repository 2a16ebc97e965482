import type { FastifyInstance, FastifyReply } from 'fastify';
import { z } from 'zod';
import type { Grader } from '../../../processors/grading/grader.js';
import { stringifyJson } from '../../../processors/json/text.js';
import type { LiveArchive } from '../../contracts/archive.js';
import type { Access } from '../../ingest/receivers/tokens.js';
import { messageOf, UserError } from '../../util/errors.js';
import type { ReadLimits } from './read-limits.js';

export interface ApiContext {
  readonly archive: LiveArchive;
  /** This is a function, because rules reload. */
  grader(): Grader;
  /** A URL template with `{trace_id}`, which opens a trace in the user's own backend. */
  readonly traceUrl: string | null;
  /** Where people reach this service, if the config says so. */
  readonly publicUrl?: string | undefined;
  /** The address that links lead to: `publicUrl`, else the one that the service listens on. */
  pageUrl(): string;
  readonly hasIngestToken?: boolean;
  readonly hasReviewToken?: boolean;
  grants(access: Access, authorization: string | undefined): boolean;
}

export interface OperationContext extends ApiContext {
  readonly limits: ReadLimits;
}

export class NotFound extends Error {
  override readonly name = 'NotFound';
}

const STATUSES = [
  [UserError, 400],
  [NotFound, 404],
] as const;

export interface ApiRequest<Query, Body = unknown> {
  readonly query: Query;
  readonly body: Body;
  /** Whether the client's token would do for a route that needs `access`. */
  may(access: Access): boolean;
  readonly id: string;
  /** This is aborted when the client disconnects. */
  readonly signal: AbortSignal;
}

/** Its schemas both read its parameters and describe it in OpenAPI, so the two cannot drift apart. */
export interface Route<
  Query extends z.ZodObject = z.ZodObject,
  Reply extends z.ZodType = z.ZodType,
  Body extends z.ZodType = z.ZodType,
> {
  readonly name: string;
  readonly method: 'GET' | 'POST' | 'DELETE';
  readonly path: string;
  readonly access: Exclude<Access, 'open'>;
  readonly summary: string;
  readonly query: Query;
  readonly body?: Body;
  readonly reply: Reply;
  /** What this route's own error statuses mean. */
  readonly failures?: Readonly<Record<number, string>>;
}

/** A route over the stored traffic, with what answers it. */
export interface Operation<
  Query extends z.ZodObject = z.ZodObject,
  Reply extends z.ZodType = z.ZodType,
  Body extends z.ZodType = z.ZodType,
> extends Route<Query, Reply, Body> {
  answer(call: ApiRequest<z.output<Query>, z.output<Body>>, context: OperationContext): Promise<z.output<Reply>>;
}

export const defineOperation = <Query extends z.ZodObject, Reply extends z.ZodType, Body extends z.ZodType>(
  operation: Operation<Query, Reply, Body>,
): Operation<Query, Reply, Body> => operation;

const encoded = (body: unknown): Buffer => Buffer.from(stringifyJson(body));

const sendEncoded = (reply: FastifyReply, status: number, json: Buffer): FastifyReply =>
  reply
    .code(status)
    .type('application/json; charset=utf-8')
    .headers({ 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' })
    .send(json);

export const sendJson = (reply: FastifyReply, status: number, body: unknown): FastifyReply =>
  sendEncoded(reply, status, encoded(body));

/** A `UserError` becomes a 400, and a `NotFound` a 404. Any other error is thrown on. */
export function sendProblem(reply: FastifyReply, error: unknown, { grader }: Pick<ApiContext, 'grader'>): FastifyReply {
  const [, status] = STATUSES.find(([type]) => error instanceof type) ?? [];
  if (status === undefined) throw error;
  return sendJson(reply, status, { message: grader().masker.text(messageOf(error)) });
}

export function parse<Schema extends z.ZodType>(schema: Schema, value: unknown): z.output<Schema> {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.map(({ path: [name = 'the body'], message }) => `${String(name)}: ${message}`);
  throw new UserError([...new Set(problems)].join('; '));
}

const isList = (schema: z.core.$ZodType | undefined): boolean =>
  schema instanceof z.ZodOptional && schema.unwrap() instanceof z.ZodArray;

/** An empty value, as in `?grade=&rule=`, counts as absent. Only a parameter that is a list may be repeated. */
function parseQuery<Query extends z.ZodObject>(schema: Query, query: object): z.output<Query> {
  const known = Object.keys(schema.shape);
  const given = Object.entries(query).filter(([, value]) => value !== '');
  const values = given.map(([name, value]) => {
    if (!known.includes(name)) {
      throw new UserError(`unknown parameter "${name}"; this route takes ${known.join(', ') || 'none'}`);
    }
    if (isList(schema.shape[name])) return [name, [value].flat()];
    if (Array.isArray(value)) throw new UserError(`${name}: given more than once`);
    return [name, value];
  });
  return parse(schema, Object.fromEntries(values));
}

function parseBody(schema: z.ZodType, body: unknown): unknown {
  if (typeof body === 'object') return parse(schema, body);
  throw new UserError('expected a JSON object, sent with "Content-Type: application/json"');
}

export function mount(app: FastifyInstance, operation: Operation, context: OperationContext): void {
  app.route<{ Params: { '*'?: string } }>({
    method: operation.method,
    // The id is a wildcard, because the router caps the length of a named parameter and conversation ids have no cap.
    url: operation.path.replace('{id}', '*'),
    // A page of another origin can send a POST without asking first.
    config: { access: operation.access, sameOrigin: operation.method === 'POST' },
    async handler(request, reply) {
      const disconnect = new AbortController();
      reply.raw.once('close', () => disconnect.abort());
      try {
        const query = parseQuery(operation.query, request.query as object);
        const body = operation.body && parseBody(operation.body, request.body);
        const may = (access: Access): boolean => context.grants(access, request.headers.authorization);
        const call = { query, body, may, id: request.params['*'] ?? '', signal: disconnect.signal };
        const json = encoded(await operation.answer(call, context));
        context.limits.hold(reply.raw, json.length);
        return sendEncoded(reply, 200, json);
      } catch (error) {
        if (error === disconnect.signal.reason) return reply.hijack();
        return sendProblem(reply, error, context);
      }
    },
  });
}
