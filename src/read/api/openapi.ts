import { z } from 'zod';
import { VERSION } from '../../util/package.js';
import { EVENTS_PATH } from './events.js';
import type { Route } from './operation.js';
import { components, named } from './view-schemas.js';

export const OPENAPI_PATH = '/api/v1/openapi.json';

named('Problem', z.object({ message: z.string() }));

const uri = (id: string): string => `#/components/schemas/${id}`;
const typeName = ({ name }: Route): string => `${name.charAt(0).toUpperCase()}${name.slice(1)}`;
const replyName = (operation: Route): string => components.get(operation.reply)?.id ?? `${typeName(operation)}Reply`;
const bodyName = (operation: Route): string => `${typeName(operation)}Request`;

const jsonReply = (description: string, id: string): object => ({
  description,
  content: { 'application/json': { schema: { $ref: uri(id) } } },
});

const REFUSED = {
  401: { description: 'The token is missing or unknown.' },
  403: {
    description:
      'The token is not for this route, the `Host` is not one of this service, or a POST came from another origin.',
  },
};
const securityOf = (access: Route['access']): object[] =>
  (access === 'read' ? ['read', 'review'] : [access]).map((role) => ({ [`${role}_token`]: [] }));

function parametersOf({ path, query }: Route): object[] {
  const { properties = {}, required = [] } = z.toJSONSchema(query, { io: 'input' });
  const id = { name: 'id', in: 'path', required: true, description: 'A conversation id, or any of its trace ids.' };
  return [
    ...(path.endsWith('{id}') ? [{ ...id, schema: { type: 'string' } }] : []),
    ...Object.entries(properties).map(([name, schema]) => ({
      name,
      in: 'query',
      required: required.includes(name),
      schema,
    })),
  ];
}

const described = (operation: Route): object => ({
  operationId: operation.name,
  summary: operation.summary,
  security: securityOf(operation.access),
  parameters: parametersOf(operation),
  ...(operation.body && { requestBody: { required: true, ...jsonReply('What to do.', bodyName(operation)) } }),
  responses: {
    200: jsonReply(operation.summary, replyName(operation)),
    400: jsonReply('A parameter is wrong.', 'Problem'),
    ...REFUSED,
    ...(operation.path.endsWith('{id}') && { 404: jsonReply('Nothing is stored by that id.', 'Problem') }),
    ...Object.fromEntries(
      Object.entries(operation.failures ?? {}).map(([status, why]) => [status, jsonReply(why, 'Problem')]),
    ),
    503: jsonReply('It cannot answer just now. Try again after `Retry-After`.', 'Problem'),
  },
});

const EVENTS = {
  operationId: 'followEvents',
  summary: 'Live changes, as server-sent events',
  security: securityOf('read'),
  responses: {
    200: {
      description: `\`alert\` events carry an [Alert](${uri('Alert')}). A \`stored\` event, at most one a second, says that trajectories changed.`,
      content: { 'text/event-stream': { schema: { type: 'string' } } },
    },
    ...REFUSED,
  },
};

function schemasOf(operations: readonly Route[]): object {
  for (const operation of operations) {
    named(replyName(operation), operation.reply);
    if (operation.body) named(bodyName(operation), operation.body);
  }
  // As inputs, objects stay open: a client built from this must not break when a later version adds a key.
  const { schemas } = z.toJSONSchema(components, { uri, io: 'input' });
  return Object.fromEntries(Object.entries(schemas).map(([id, { $id, $schema, ...schema }]) => [id, schema]));
}

export function describeApi(operations: readonly Route[]): object {
  const paths: Record<string, object> = {};
  for (const operation of operations) {
    paths[operation.path] = { ...paths[operation.path], [operation.method.toLowerCase()]: described(operation) };
  }
  const bearer = { type: 'http', scheme: 'bearer' };
  return {
    openapi: '3.1.0',
    info: { title: 'trailcheck', version: VERSION, license: { name: 'Apache-2.0', identifier: 'Apache-2.0' } },
    paths: { ...paths, [EVENTS_PATH]: { get: EVENTS } },
    components: {
      schemas: schemasOf(operations),
      securitySchemes: { ingest_token: bearer, read_token: bearer, review_token: bearer, admin_token: bearer },
    },
  };
}
