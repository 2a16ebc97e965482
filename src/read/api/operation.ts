import type { FastifyInstance, FastifyReply } from 'fastify';
import type { z } from 'zod';
import type { Grader } from '../../../processors/grading/grader.js';
import { stringifyJson } from '../../../processors/json/text.js';
import type { LiveArchive } from '../../contracts/archive.js';
import { UserError } from '../../util/errors.js';
import type { ReadLimits } from './read-limits.js';

export interface ApiContext {
  readonly archive: LiveArchive;
  /** This is a function, because rules reload. */
  grader(): Grader;
  /** A URL template with `{trace_id}`, which opens a trace in the user's own backend. */
  readonly traceUrl: string | null;
  /** Where people reach this service, if the config says so. */
  readonly publicUrl?: string | undefined;
  readonly hasIngestToken?: boolean;
}

export interface OperationContext extends ApiContext {
  readonly limits: ReadLimits;
}

export class NotFound extends Error {
  override readonly name = 'NotFound';
}

export interface ApiRequest<Query> {
  readonly query: Query;
  readonly id: string;
  /** This is aborted when the client disconnects. */
  readonly signal: AbortSignal;
}

/** One route. Its schemas both read its parameters and describe it in OpenAPI, so the two cannot drift apart. */
export interface Operation<Query extends z.ZodObject = z.ZodObject, Reply extends z.ZodType = z.ZodType> {
  readonly name: string;
  readonly method: 'GET' | 'DELETE';
  readonly path: string;
  readonly access: 'read' | 'admin';
  readonly summary: string;
  readonly query: Query;
  readonly reply: Reply;
  /** A `UserError` becomes a 400, and a `NotFound` a 404. */
  answer(call: ApiRequest<z.output<Query>>, context: OperationContext): Promise<z.output<Reply>>;
}

export const defineOperation = <Query extends z.ZodObject, Reply extends z.ZodType>(
  operation: Operation<Query, Reply>,
): Operation<Query, Reply> => operation;

const encoded = (body: unknown): Buffer => Buffer.from(stringifyJson(body));

const sendEncoded = (reply: FastifyReply, status: number, json: Buffer): FastifyReply =>
  reply
    .code(status)
    .type('application/json; charset=utf-8')
    .headers({ 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' })
    .send(json);

export const sendJson = (reply: FastifyReply, status: number, body: unknown): FastifyReply =>
  sendEncoded(reply, status, encoded(body));

/** An empty value, as in `?grade=&rule=`, counts as absent. */
function parseQuery<Query extends z.ZodObject>(schema: Query, query: object): z.output<Query> {
  const given = Object.entries(query).filter(([, value]) => value !== '');
  const known = Object.keys(schema.shape);
  for (const [name, value] of given) {
    if (!known.includes(name)) {
      throw new UserError(`unknown parameter "${name}"; this route takes ${known.join(', ') || 'none'}`);
    }
    if (Array.isArray(value)) throw new UserError(`${name}: given more than once`);
  }
  const parsed = schema.safeParse(Object.fromEntries(given));
  if (parsed.success) return parsed.data;
  throw new UserError(parsed.error.issues.map(({ path, message }) => `${path.join('.')}: ${message}`).join('; '));
}

export function mount(app: FastifyInstance, operation: Operation, context: OperationContext): void {
  app.route<{ Params: { '*'?: string } }>({
    method: operation.method,
    // The id is a wildcard, because the router caps the length of a named parameter and conversation ids have no cap.
    url: operation.path.replace('{id}', '*'),
    config: { access: operation.access },
    async handler(request, reply) {
      const disconnect = new AbortController();
      reply.raw.once('close', () => disconnect.abort());
      try {
        const query = parseQuery(operation.query, request.query as object);
        const call = { query, id: request.params['*'] ?? '', signal: disconnect.signal };
        const json = encoded(await operation.answer(call, context));
        context.limits.hold(reply.raw, json.length);
        return sendEncoded(reply, 200, json);
      } catch (error) {
        if (error === disconnect.signal.reason) return reply.hijack();
        if (!(error instanceof UserError || error instanceof NotFound)) throw error;
        const message = context.grader().masker.text(error.message);
        return sendJson(reply, error instanceof NotFound ? 404 : 400, { message });
      }
    },
  });
}
