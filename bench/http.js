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

/** Posts until the request is accepted, as an SDK would, and gives the reply's body. */
async function postUntilAccepted(url, body, encoding, waitsAsTold) {
  const options = { method: 'POST', agent, headers: { 'content-type': CONTENT_TYPES[encoding] } };
  for (let attempt = 1; ; attempt++) {
    const reply = await new Promise((resolve, reject) => {
      request(url, options, resolve).on('error', reject).end(body);
    });
    const said = await bodyOf(reply);
    if (reply.statusCode === 200) return said;
    if (reply.statusCode !== 503 || attempt === MAX_ATTEMPTS) throw new Error(`status ${reply.statusCode}: ${said}`);
    await sleep(waitsAsTold ? 1000 * reply.headers['retry-after'] : 200);
  }
}

/** Sends an OTLP trace request. */
export const post = (url, body, encoding = 'protobuf', { waitsAsTold = false } = {}) =>
  postUntilAccepted(`${url}/v1/traces`, body, encoding, waitsAsTold);

/** Posts to a route of the API, and gives its reply. */
export const postJson = async (url, route, body) =>
  JSON.parse(await postUntilAccepted(`${url}/api/v1/${route}`, JSON.stringify(body), 'json'));

/** Each sender takes the next body as soon as its last is accepted. */
export async function send(url, { bodies, encoding }, senders = 1) {
  const unsent = bodies.values();
  const sender = async () => {
    for (const body of unsent) await post(url, body, encoding);
  };
  await Promise.all(Array.from({ length: senders }, sender));
}
