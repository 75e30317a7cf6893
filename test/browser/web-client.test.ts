import { createServer } from 'node:http';
import { build } from 'esbuild';
import { WebSocketServer } from 'ws';
import { packagePath } from '../../src/config/package-path.js';
import { startEvents, startGuarded } from '../client/support.js';
import { startServer } from '../support/servers.js';
import { openPage } from './browser.js';

/** A page on an origin of its own, with the client as `postern` and one signed in as `client`. */
async function startApp({ listed }) {
  const { outputFiles } = await build({
    entryPoints: [packagePath('src/client/index.ts')],
    globalName: 'postern',
    bundle: true,
    write: false,
  });
  const site = await startServer((_req, res) =>
    res.setHeader('content-type', 'text/html').end(`<script>${outputFiles[0].text}</script>`),
  );

  const reached = [];
  let chat;
  const server = createServer();
  new WebSocketServer({ server }).on('connection', (socket, req) => {
    reached.push(req.url);
    socket.on('message', (text) => socket.send(`${req.headers['x-postern-user']}: ${text}`));
  });
  const upstream = await startServer((req, res) => {
    reached.push(req.url);
    chat = startEvents(res);
    chat.write('data: first\n\n');
  }, server);

  const started = await startGuarded({
    upstream: { url: upstream.url },
    cors: { origins: [listed ? site.url : 'https://app.example.com'] },
  });
  const page = await openPage(site.url);
  await page.exposeFunction('finishChat', () => void chat.end('data: last\n\n'));
  await page.evaluate((url) => {
    window.client = window.postern.createClient({ url, token: 'ada' });
  }, started.url);
  return { ...started, page, reached };
}

const chat = (page) =>
  page.evaluate(async () => {
    const said = [];
    try {
      for await (const { data } of window.client.stream('/api/chat', { json: { message: 'Hi' } })) {
        // The chat ends only once its first event is here, so nothing on the way can have held it.
        if (said.push(data) === 1) await window.finishChat();
      }
      return said;
    } catch ({ code, status, signInAgain, tryLater, retryAfterSecs }) {
      return { code, status, signInAgain, tryLater, retryAfterSecs };
    }
  });

const firstMessage = (page, kind, url) =>
  page.evaluate(
    ([kind, url]) =>
      new Promise((resolve) => {
        const source = new window[kind](url);
        source.onopen = () => source.send?.('ping');
        source.onmessage = source.onerror = ({ data = 'refused' }) => {
          source.close();
          resolve(data);
        };
      }),
    [kind, url],
  );

test('a listed origin streams a chat, and can read a 503 and a 401', async () => {
  const { page, auth } = await startApp({ listed: true });
  expect(await chat(page)).toEqual(['first', 'last']);

  auth.setMode('outage');
  expect(await chat(page)).toMatchObject({
    status: 503,
    tryLater: true,
    retryAfterSecs: expect.any(Number),
  });

  auth.setMode('normal');
  auth.revoke('ada');
  expect(await chat(page)).toMatchObject({ status: 401, code: 'invalid_token', signInAgain: true });
});

test('an unlisted origin can read nothing, and reaches nobody', async () => {
  const { page, url, ada, reached } = await startApp({ listed: false });
  expect(await chat(page)).toMatchObject({ code: 'unreachable', status: 0 });
  const plain = (target) => fetch(target).then(({ status }) => status, String);
  expect(await page.evaluate(plain, `${url}/api/chat`)).toMatch(/^TypeError/);

  const socketUrl = await ada.ticketUrl('/socket', { websocket: true });
  expect(await firstMessage(page, 'WebSocket', socketUrl)).toBe('refused');
  expect(reached).toEqual([]);
});

test.each([
  ['EventSource', 'first'],
  ['WebSocket', 'human:ada: ping'],
])('%s works with a ticket, and not without', async (kind, message) => {
  const { page, reached } = await startApp({ listed: true });
  const url = await page.evaluate(
    (websocket) => window.client.ticketUrl('/live?room=1', { websocket }),
    kind === 'WebSocket',
  );
  expect(await firstMessage(page, kind, url.replace(/&postern_ticket.*/, ''))).toBe('refused');
  expect(await firstMessage(page, kind, url)).toBe(message);
  expect(reached).toEqual(['/live?room=1']);
});
