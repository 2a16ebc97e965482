/** The guard's routes. Agents call them, so they take the ingest token and the receivers' limits. */

import type { FastifyInstance, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { parseJson } from '../../../processors/json/text.js';
import { isObject, type Json } from '../../../processors/json/value.js';
import type { GuardService } from '../../contracts/guard.js';
import { readBody } from '../../ingest/receivers/body.js';
import type { ReceiversConfig } from '../../ingest/receivers/config.js';
import { InFlightLimit } from '../../ingest/receivers/in-flight-limit.js';
import { Refusal } from '../../ingest/receivers/refusal.js';
import { messageOf, UserError } from '../../util/errors.js';
import { approvalRequest, checkRequest, decisionReply, receiptReply, resultRequest } from './guard-schemas.js';
import { type ApiContext, parse, type Route, sendJson, sendProblem } from './operation.js';

interface GuardContext extends Pick<ApiContext, 'grader'> {
  readonly guard: GuardService;
  readonly receivers: ReceiversConfig;
}

interface GuardRoute<Body extends z.ZodType = z.ZodType> extends Route {
  readonly body: Body;
  answer(guard: GuardService, body: z.output<Body>): Promise<object>;
}

const defineRoute = <Body extends z.ZodType>(
  verb: string,
  route: Pick<GuardRoute<Body>, 'name' | 'summary' | 'body' | 'reply' | 'answer'>,
): GuardRoute<Body> => ({
  method: 'POST',
  path: `/api/v1/guard/${verb}`,
  access: 'ingest',
  query: z.object({}),
  failures: {
    413: 'The body is over `receivers.max_request_size`.',
    415: 'The body is not `application/json`.',
  },
  ...route,
});

export const GUARD_ROUTES: readonly GuardRoute[] = [
  defineRoute('check', {
    name: 'checkCall',
    summary: 'Whether a call may run. Run it only on `allow`',
    body: checkRequest,
    reply: decisionReply,
    answer: (guard, { call_id: callId, args, ...check }) => guard.check({ ...check, args, callId }),
  }),
  defineRoute('result', {
    name: 'recordResult',
    summary: 'Say how a checked call ended',
    body: resultRequest,
    reply: receiptReply,
    answer: (guard, { call_id: callId, ...result }) => guard.result({ ...result, callId }),
  }),
  defineRoute('approval', {
    name: 'recordApproval',
    summary: 'Answer an `ask`. Then check the call again',
    body: approvalRequest,
    reply: receiptReply,
    answer: (guard, { call_id: callId, ...approval }) => guard.approval({ ...approval, callId }),
  }),
];

/** Fastify's own parser would round large integers, and a rule would then judge another number than the tool gets. */
function parseObject(bytes: Buffer): Json {
  let value: Json;
  try {
    value = parseJson(bytes.toString());
  } catch (error) {
    throw new UserError(`the body is not JSON: ${messageOf(error)}`);
  }
  if (!isObject(value)) throw new UserError('the body must be a JSON object');
  return value;
}

function read({ raw, socket, headers }: FastifyRequest, limitBytes: number, inFlight: InFlightLimit): Promise<Buffer> {
  if (!/^application\/json\s*(;|$)/i.test(headers['content-type'] ?? '')) {
    throw new Refusal('media_type', 'Content-Type must be application/json');
  }
  const coding = ['Content-Encoding', headers['content-encoding']] as const;
  return readBody({ stream: raw, connection: socket, coding }, limitBytes, inFlight);
}

/** They are a plugin of their own, so that their parser affects no other route. */
export function registerGuard(app: FastifyInstance, context: GuardContext): void {
  app.register(async (scope) => addRoutes(scope, context));
}

function addRoutes(scope: FastifyInstance, context: GuardContext): void {
  const { guard, receivers } = context;
  // They have a limit of their own, so that spans which use up theirs keep no check out.
  const inFlight = new InFlightLimit(receivers);
  scope.removeAllContentTypeParsers();
  scope.addContentTypeParser('*', (_request, _payload, done) => done(null));

  for (const route of GUARD_ROUTES) {
    scope.post(route.path, { config: { access: route.access, sameOrigin: true } }, async (request, reply) => {
      const bytes = await read(request, receivers.max_request_size, inFlight);
      try {
        return sendJson(reply, 200, await route.answer(guard, parse(route.body, parseObject(bytes))));
      } catch (error) {
        return sendProblem(reply, error, context);
      } finally {
        inFlight.release(bytes.length);
      }
    });
  }
}
