import { fastify } from 'fastify';
import { expect, it } from 'vitest';
import { registerPage } from '../../../../src/read/api/page.js';

function served(publicUrl) {
  const app = fastify();
  app.post('/api/echo', (request) => ({ url: request.url, body: request.body }));
  registerPage(app, publicUrl);
  return app;
}

const scriptOf = ({ body }) => /<script[^>]* src="([^"]*)"/.exec(body)[1];

it.each(['/', '/runs', '/runs/', '/runs/shop/1?next=a/b/c', '/compare/shadow'])(
  'names its assets from %s so that any stripped prefix holds',
  async (url) => {
    const script = scriptOf(await served().inject(url));
    expect(new URL(script, `https://example.com/a/b${url}`).pathname).toMatch(/^\/a\/b\/assets\/[^/]+\.js$/);
  },
);

it('answers with and without the path of page.url, which is taken off once', async () => {
  const app = served('https://example.com/a/b/');
  const script = scriptOf(await app.inject('/a/b?since=all'));
  const statuses = [script, script.slice('/a/b'.length), `/a/b${script}`, '/a/bruns'].map((url) => app.inject(url));
  expect((await Promise.all(statuses)).map(({ statusCode }) => statusCode)).toEqual([200, 200, 404, 404]);
  const posted = await app.inject({ method: 'POST', url: '/a/b/api/echo?x=1', body: { n: 1 } });
  expect(posted.json()).toEqual({ url: '/api/echo?x=1', body: { n: 1 } });
});

it('leaves its own routes alone when the prefix is spelt like one', async () => {
  const app = served('https://example.com/api');
  for (const url of ['/api/echo', '/api/api/echo']) {
    expect((await app.inject({ method: 'POST', url })).json().url).toBe('/api/echo');
  }
});

it('answers an unknown address with the page for a browser, and with JSON for a program', async () => {
  const app = served();
  const page = await app.inject({ url: '/rnus', headers: { accept: 'text/html,*/*' } });
  expect([page.statusCode, page.headers['content-type']]).toEqual([404, 'text/html; charset=utf-8']);
  expect(page.headers['content-security-policy']).toContain("default-src 'none'");
  expect((await app.inject('/rnus')).json()).toMatchObject({ message: 'Route GET:/rnus not found', statusCode: 404 });
});
