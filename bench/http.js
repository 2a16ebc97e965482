import { Agent, request } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';

const CONTENT_TYPES = { protobuf: 'application/x-protobuf', json: 'application/json' };
const MAX_ATTEMPTS = 100;
const agent = new Agent({ keepAlive: true });

export const bodyOf = (message) =>
  new Promise((resolve, reject) => {
    const chunks = [];
    message.on('data', (chunk) => chunks.push(chunk));
    message.on('end', () => resolve(Buffer.concat(chunks))).on('error', reject);
  });

/** Sends an OTLP trace request until it is accepted, as an SDK would. */
export async function post(url, body, encoding = 'protobuf', { waitsAsTold = false } = {}) {
  const options = { method: 'POST', agent, headers: { 'content-type': CONTENT_TYPES[encoding] } };
  for (let attempt = 1; ; attempt++) {
    const reply = await new Promise((resolve, reject) => {
      request(`${url}/v1/traces`, options, resolve).on('error', reject).end(body);
    });
    const said = await bodyOf(reply);
    if (reply.statusCode === 200) return;
    if (reply.statusCode !== 503 || attempt === MAX_ATTEMPTS) throw new Error(`status ${reply.statusCode}: ${said}`);
    await sleep(waitsAsTold ? 1000 * reply.headers['retry-after'] : 200);
  }
}

/** Posts to a route of the API, and gives its reply. */
export async function postJson(url, route, body) {
  const options = { method: 'POST', agent, headers: { 'content-type': CONTENT_TYPES.json } };
  const reply = await new Promise((resolve, reject) => {
    request(`${url}/api/v1/${route}`, options, resolve).on('error', reject).end(JSON.stringify(body));
  });
  const said = await bodyOf(reply);
  if (reply.statusCode !== 200) throw new Error(`status ${reply.statusCode}: ${said}`);
  return JSON.parse(said);
}

/** Each sender takes the next body as soon as its last is accepted. */
export async function send(url, { bodies, encoding }, senders = 1) {
  const unsent = bodies.values();
  const sender = async () => {
    for (const body of unsent) await post(url, body, encoding);
  };
  await Promise.all(Array.from({ length: senders }, sender));
}
