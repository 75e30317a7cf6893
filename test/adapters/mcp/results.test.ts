import { once } from 'node:events';
import { eventually } from '../../support/eventually.js';
import {
  confine,
  mcpPolicy,
  notification,
  outcomesIn,
  refusalOf,
  request,
  response,
  sendEvents,
  startMounted,
  startScripted,
  text,
  textOf,
} from '../../support/mcp.js';
import { closedUrl, sendJson, startRecorder } from '../../support/servers.js';

const EMAIL = 'ada@example.com';
const log = notification('notifications/message', { level: 'info', data: EMAIL });
const progress = (progressToken) =>
  notification('notifications/progress', { progressToken, progress: 1, message: EMAIL });
const sampling = request('sampling/createMessage', { messages: [EMAIL] }, 'servers-1');
const failure = ({ id }) => ({
  jsonrpc: '2.0',
  id,
  error: { code: -32000, message: `No ${EMAIL}` },
});

/** Plays `reply` for requests, and accepts the rest. */
const start = (reply, settings) =>
  startScripted(
    (message, res, raw) =>
      message && !message.method ? res.writeHead(202).end() : reply(message, res, raw),
    settings,
  );

async function callConfined(mounted) {
  await confine(mounted, (await mounted.call('customer')).reply.result);
  return mounted.call('customer');
}

test.each([
  ['a result', (m, res) => sendJson(res, response(m, text('ok'))), 200, 'completed'],
  [
    'isError',
    (m, res) => sendJson(res, response(m, { content: [], isError: true })),
    200,
    'failed',
  ],
  ['a JSON-RPC error', (m, res) => sendEvents(res, failure(m)).end(), 200, 'failed'],
  ['a lost MCP session', (_, res) => res.writeHead(404).end('Gone'), 404, 'failed'],
  ["a refusal of the gateway's key", (_, res) => res.writeHead(401).end(), 502, 'failed'],
  ['a redirect', (_, res) => res.writeHead(307, { location: '/x' }).end(), 502, 'unknown'],
  ['a page', (_, res) => res.end('<html>'), 502, 'unknown'],
  ["another request's result", (_, res) => sendJson(res, response({ id: 2 }, {})), 502, 'unknown'],
  ['a lost connection', (_, res) => res.destroy(), 502, 'unknown'],
])('%s taints, and is recorded once', async (_name, reply, status, outcome) => {
  const { call, session, received } = await start(reply);
  expect((await call('fetch')).status).toBe(status);
  expect(await outcomesIn(session)).toEqual([outcome]);
  expect((await session.view()).tainted).toBe(true);
  expect(received).toHaveLength(1);
});

test('a stream that ends with no response gets an error that a client will read', async () => {
  const { call, session } = await start((_, res) => sendEvents(res, log).end());
  const { reply, events } = await call('read');
  expect(reply).toMatchObject({
    id: 1,
    error: { code: 502, data: { error: 'upstream_unavailable' } },
  });
  expect(events.at(-1).event).toBe('postern.error');
  expect(await outcomesIn(session)).toEqual(['unknown']);
});

test('from 2026-07-28 on no stream is resumed, so an event id does not excuse its end', async () => {
  const { rpc } = await start((_, res) => sendEvents(res, 'id: 1\n', log).end());
  const _meta = { 'io.modelcontextprotocol/protocolVersion': '2026-07-28' };
  const headers = {
    'mcp-protocol-version': '2026-07-28',
    'mcp-method': 'tools/call',
    'mcp-name': 'read',
  };
  const { reply } = await rpc('tools/call', { name: 'read', _meta }, { headers });
  expect(reply).toMatchObject({ id: 1, error: { code: 502 } });
});

test('an outage is an error to the client, and not a result for the model', async () => {
  const guard = { authzen_url: await closedUrl() };
  const { call, server } = await startMounted({ tools: [{ name: 'read' }] }, { guard });
  await expect(call('read')).rejects.toThrow(/guard_unavailable/);
  expect(server.calls).toEqual([]);
});

test("a call's stream carries its own messages, and no others", async () => {
  const { rpc } = await start((message, res) => {
    const strays = [progress('theirs'), response({ id: 2 }, text('theirs')), 'data: {"a\n\n'];
    sendEvents(
      res,
      progress('mine'),
      ...strays,
      log,
      sampling,
      response(message, text('ok')),
      log,
    ).end();
  });
  const { messages } = await rpc('tools/call', { name: 'read', _meta: { progressToken: 'mine' } });
  expect(messages).toEqual([progress('mine'), log, sampling, response({ id: 1 }, text('ok'))]);
});

test('outside a call only signals pass, and a dropped request is answered', async () => {
  const changed = notification('notifications/tools/list_changed', {});
  const updated = notification('notifications/resources/updated', { uri: 'file:///a' });
  const { send, rpc, received } = await start(
    (message, res) => {
      const padded = { ...updated, params: { ...updated.params, text: EMAIL } };
      sendEvents(
        res,
        log,
        progress(1),
        sampling,
        response({ id: 7 }, text(EMAIL)),
        changed,
        padded,
      );
      sendEvents(res, ...(message ? [response(message, {})] : [])).end();
    },
    { policy: '[policy]\nversion = 2' },
  );
  expect((await send('GET')).messages).toEqual([changed, updated]);
  expect(JSON.parse(received[1].body)).toMatchObject({ id: 'servers-1', error: { code: -32601 } });
  expect((await rpc('ping')).messages).toEqual([changed, updated, response({ id: 1 }, {})]);
});

test('a message that comes after a clear taints again', async () => {
  let finish;
  const { call, session } = await start((message, res) => {
    sendEvents(res, ':\n\n');
    finish = () => sendEvents(res, log, `id: 1\ndata:\n\n`).end();
  });
  const pending = call('fetch');
  await eventually(() => finish);
  expect((await session.clear()).status).toBe(200);
  finish();
  expect((await pending).messages).toEqual([log]);
  expect((await session.view()).tainted).toBe(true);
});

test('a resource is not to be cached, and keeps its digits', async () => {
  const { rpc } = await start((_, res) =>
    res.end('{"jsonrpc":"2.0","id":1,"result":{"contents":[],"ttlMs":60000,"n":9007199254740993}}'),
  );
  const { text: said } = await rpc('resources/read', { uri: 'file:///public/a' });
  expect(said).toContain('"ttlMs":0,"n":9007199254740993');
});

describe('of a confined result', () => {
  const image = { type: 'image', data: btoa(EMAIL), mimeType: 'image/png' };
  const blob = { type: 'resource', resource: { uri: 'a:b', blob: btoa(EMAIL) } };
  const answer = (result) => (message, res) => sendJson(res, response(message, result));

  test.each([
    [
      'logs, requests, comments, event ids and headers',
      (message, res) => {
        res.setHeader('x-customer', EMAIL);
        const framing = `: ${EMAIL}\n\nevent: ${EMAIL}\ndata: ${EMAIL}\n\nid: ${EMAIL}\ndata:\n\n`;
        sendEvents(res, log, sampling, framing, response(message, text(EMAIL))).end();
      },
      { result: text(expect.any(String)) },
    ],
    ['_meta', answer({ content: [], _meta: { EMAIL } }), { result: { content: [] } }],
    ['an error result', answer({ ...text(EMAIL), isError: true }), { result: { isError: true } }],
    ['a JSON-RPC error', (m, res) => sendJson(res, failure(m)), { error: { code: -32000 } }],
    ['an HTTP error', (m, res) => sendJson(res, failure(m), 404), { error: { code: -32000 } }],
  ])('%s leave no byte', async (_name, reply, expected) => {
    const mounted = await start(reply);
    const everything = ({ headers, text: body }) => JSON.stringify([...headers]) + body;
    const confined = await callConfined(mounted);
    expect(confined.reply).toMatchObject({ id: 1, ...expected });
    expect(everything(confined)).not.toContain(EMAIL);
    expect(everything(await mounted.call('read'))).toContain(EMAIL);
  });

  test.each([
    ['an image', { content: [image] }],
    ['a blob', { content: [blob] }],
    ['too much text', text('a'.repeat(70_000))],
    ['a request for input', { resultType: 'input_required', inputRequests: { a: sampling } }],
  ])('%s is withheld', async (_name, result) => {
    const { reply, text: said } = await callConfined(await start(answer(result)));
    expect(refusalOf(reply.result)).toMatchObject({ error: 'result_withheld', executed: true });
    expect(said).not.toMatch(new RegExp(`${EMAIL}|${btoa(EMAIL)}|aaaa`));
  });

  const bound = (url) => ({
    policy: mcpPolicy.replace('builtin = "redact-email"', `url = "${url}"`),
  });

  test("a sanitizer's prose is the text", async () => {
    const { url } = await startRecorder((_, res) =>
      sendJson(res, { version: 1, answer: { body: 'A customer.' } }),
    );
    const { reply } = await callConfined(await start(answer(text(EMAIL)), bound(url)));
    expect(reply.result).toEqual(text('A customer.'));
  });

  test('nothing passes when the sanitizer is down', async () => {
    const { reply } = await callConfined(
      await start(answer(text(EMAIL)), bound(await closedUrl())),
    );
    expect(refusalOf(reply.result).error).toBe('result_withheld');
    expect(textOf(reply.result)).not.toContain(EMAIL);
  });

  test('the id is one that no other request can have, and a cancellation follows it', async () => {
    let held;
    const mounted = await start((message, res) =>
      message.id === undefined ? res.writeHead(202).end() : (held = { message, res }),
    );
    const pending = callConfined(mounted);
    await eventually(() => held);
    expect(held.message.id).toMatch(/^postern-/);
    await mounted.send('POST', notification('notifications/cancelled', { requestId: 1 }));
    expect(JSON.parse(mounted.received[1].body).params.requestId).toBe(held.message.id);
    sendJson(held.res, response(held.message, text('ok')));
    expect((await pending).reply.id).toBe(1);
  });
});

test('an effect counts only after a success', async () => {
  const policy = `${mcpPolicy}
    [[policy.tool]]
    name = "mcp/files/check"
    effects = ["checked"]
    delta = {}
    [[policy.tool]]
    name = "mcp/files/ship"
    requires = { effects = { contains = ["checked"] } }
    delta = {}`;
  const { call } = await start(
    (message, res) =>
      sendJson(res, response(message, { ...text('ok'), ...message.params.arguments })),
    { policy },
  );
  expect((await call('check', { isError: true })).reply.id).toBe(1);
  expect(refusalOf((await call('ship')).reply.result).error).toBe('denied');
  await call('check');
  expect((await call('ship')).reply.result).toEqual(text('ok'));
});

test('a client that leaves closes the stream to the server', async () => {
  let closed;
  const { call, session } = await start((_, res) => (closed = once(sendEvents(res, log), 'close')));
  const leave = new AbortController();
  const pending = call('read', {}, { signal: leave.signal }).catch(() => {});
  await eventually(() => Boolean(closed));
  leave.abort();
  await Promise.all([pending, closed]);
  expect(await eventually(async () => (await outcomesIn(session))[0])).toBe('unknown');
});

test.each([
  ['JSON', (res, message) => sendJson(res, message)],
  ['an event', (res, message) => sendEvents(res, message).end()],
])('a large result passes as %s, up to the limit', async (_name, write) => {
  const MiB = 1024 * 1024;
  const { call } = await start((message, res) =>
    write(res, response(message, text('a'.repeat(message.params.arguments.size)))),
  );
  expect(textOf((await call('read', { size: 8 * MiB })).reply.result)).toHaveLength(8 * MiB);
  expect((await call('read', { size: 65 * MiB })).text).toContain('upstream_unavailable');
});
