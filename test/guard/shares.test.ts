import { once } from 'node:events';
import { eventually } from '../support/eventually.js';
import { outcomeOf, raise, startGuarded } from '../support/guarded.js';
import { openSocket, rawHead } from '../support/sockets.js';

const MiB = 1024 * 1024;
const head = (token, framing) =>
  rawHead(
    'POST /tools/read HTTP/1.1',
    'Host: a',
    `Authorization: Bearer ${token}`,
    'Content-Type: application/json',
    'Expect: 100-continue',
    framing,
  );
const argsOf = (bytes) => ({ a: 'a'.repeat(bytes) });

describe('memory_bytes', () => {
  const start = (more = {}) => startGuarded({ limits: { memory_bytes: 6 * MiB }, ...more });
  async function beginUpload(url, token, bytes = MiB) {
    const client = await openSocket(url);
    client.socket.write(head(token, `Content-Length: ${bytes}`));
    return { ...client, answer: await client.received(/100 Continue|requestId/) };
  }

  test('gives each principal a share, which comes back, and never refuses a small request', async () => {
    const { url, as } = await start();
    const [first] = [await beginUpload(url, 'ada'), await beginUpload(url, 'ada')];
    expect((await beginUpload(url, 'ada')).answer).toMatch(/^HTTP\/1.1 429[^]*memory_bytes/);
    expect(outcomeOf(await as('ada').tool('read'))).toBe('ran');
    expect(outcomeOf(await as('bob').tool('read', argsOf(MiB / 4)))).toBe('ran');

    for (const token of ['bob', 'bob', 'bot', 'bot']) await beginUpload(url, token);
    expect((await beginUpload(url, 'approver')).answer).toMatch(/^HTTP\/1.1 503[^]*memory_bytes/);
    first.socket.destroy();
    await eventually(async () => /100 Continue/.test((await beginUpload(url, 'ada')).answer));
  });

  test('counts a chunked body as it comes', async () => {
    const { url, runs } = await start();
    await beginUpload(url, 'ada', 1.5 * MiB);
    const { socket, received } = await openSocket(url);
    socket.write(`${head('ada', 'Transfer-Encoding: chunked')}100000\r\n${' '.repeat(MiB)}`);
    expect(await received(/memory_bytes/)).toContain('429');
    expect(runs).toEqual([]);
  });

  test('serves one request at a time that is larger than a share', async () => {
    const { url, as } = await start();
    expect(outcomeOf(await as('bob').tool('read', argsOf(3 * MiB)))).toBe('ran');
    expect((await beginUpload(url, 'ada', 3 * MiB)).answer).toContain('100 Continue');
    expect((await beginUpload(url, 'bob', 3 * MiB)).answer).toContain('overloaded');
  });

  test('leaves an owner room to decide the card that its share waits on', async () => {
    const { url, open } = await start();
    const session = await open();
    const card = await raise(session, 'write', argsOf(MiB / 4));
    await Promise.all([beginUpload(url, 'ada'), beginUpload(url, 'ada')]);
    expect((await session.allow(card)).status).toBe(200);
  });
});

test.each([
  ['application/json', '{"a":{"x":1,"y":2},"b":{"x":1,"y":2}}', '{"a":{"x":1,"y":2,"z":3}}'],
  ['application/x-www-form-urlencoded', 'x=1&y=2', 'x=1&y=2&z=3'],
])('json_keys is named, in %s', async (type, most, more) => {
  const { as } = await startGuarded({ limits: { json_keys: 2 } });
  const call = (body) => as('ada').tool('read', body, { headers: { 'content-type': type } });
  expect((await call(most)).status).toBe(200);
  expect(await call(more)).toMatchObject({
    status: 413,
    text: expect.stringContaining('json_keys'),
  });
});

test('json_values and append_messages are named', async () => {
  const { as } = await startGuarded({ limits: { json_values: 20, append_messages: 2 } });
  const call = (count) => as('ada').tool('read', { a: Array(count - 2).fill(0) });
  expect(outcomeOf(await call(20))).toBe('ran');
  expect((await call(21)).body.detail).toContain('json_values');
  const append = (count) =>
    as('ada').post('/sessions/default/messages', {
      from: 0,
      messages: Array(count).fill({ role: 'user', content: '' }),
    });
  expect((await append(3)).body.detail).toContain('append_messages');
  expect((await append(2)).body).toEqual({ length: 2 });
});

test('principal_requests holds for one caller, until one of them ends', async () => {
  const held = [];
  const { as } = await startGuarded({
    limits: { principal_requests: 2 },
    reply: (_request, res) => held.push(res),
  });
  const calls = [as('ada').tool('read'), as('ada').tool('read')];
  await eventually(() => held.length === 2);
  expect((await as('ada').get('/whoami')).body.detail).toContain('principal_requests');
  expect((await as('bob').get('/whoami')).status).toBe(200);
  for (const res of held) res.end();
  await Promise.all(calls);
  expect((await as('ada').get('/whoami')).status).toBe(200);
});

test('principal_sessions_per_hour holds for one caller, who keeps the default session', async () => {
  const { as } = await startGuarded({ limits: { principal_sessions_per_hour: 2 } });
  const answers = await Promise.all([1, 2, 3].map(() => as('ada').post('/sessions', {})));
  expect(answers.map(({ status }) => status).sort()).toEqual([201, 201, 429]);
  expect(answers.find(({ status }) => status === 429).text).toContain('sessions_per_hour');
  expect(outcomeOf(await as('ada').tool('read'))).toBe('ran');
  expect((await as('bob').post('/sessions', {})).status).toBe(201);
});

test("principal_cards holds across an owner's sessions, in a race too", async () => {
  const { open, as } = await startGuarded({ limits: { principal_cards: 3 } });
  const sessions = await Promise.all(Array.from({ length: 10 }, () => open()));
  await Promise.all(sessions.map(({ agent }) => agent.tool('write')));
  const { pending } = (await as('ada').get('/approvals/pending')).body;
  expect(pending).toHaveLength(3);

  const late = await open();
  expect((await late.agent.tool('write')).body.detail).toContain('principal_cards');
  await raise(await open(undefined, 'bob'));
  await sessions.find(({ id }) => id === pending[0].sessionId).decline(pending[0]);
  await raise(late);
});

test('a repeated call has one offer, and principal_offers bounds the rest', async () => {
  const policy = `
    [policy]
    version = 2
    [[policy.tool]]
    name = "host/agent/notes"
    delta = { audience = ["internal"] }
    [policy.deployment]
    confined_results = ["host/agent/notes"]`;
  const { open } = await startGuarded({ policy, limits: { principal_offers: 2 } });
  const { agent, path } = await open();
  const denial = async (n) => (await agent.tool('notes', { n })).body;
  const [first, again, second] = [await denial(1), await denial(1), await denial(2)];
  expect([first.offers.length, again.offers]).toEqual([1, first.offers]);
  expect(second.offers[0].id).not.toBe(first.offers[0].id);
  expect(await denial(3)).toMatchObject({
    error: 'denied',
    offers: [],
    feedback: expect.stringContaining('principal_offers'),
  });
  expect((await agent.post(`${path}/remedies/${first.offers[0].id}`)).status).toBe(200);
  expect((await denial(3)).offers).toHaveLength(1);
});

test('a stream taints its session again after a clear, before its next part leaves', async () => {
  const held = [];
  const { url, open } = await startGuarded({
    reply: (_request, res) => held.push(res.setHeader('content-type', 'text/plain')),
  });
  const session = await open();
  const { socket, received } = await openSocket(url);
  const token = `Authorization: Bearer ${session.agentToken}`;
  socket.write(rawHead('POST /tools/fetch HTTP/1.1', 'Host: a', token, 'Content-Length: 0'));
  const res = await eventually(() => held[0]);
  res.write('first');
  await received(/first/);
  expect((await session.clear()).status).toBe(200);
  res.write('second');
  await received(/second/);
  expect((await session.view()).tainted).toBe(true);
  await once(res.end(), 'close');
});

test('an answer in which ids are sought counts against memory', async () => {
  const { as } = await startGuarded({
    limits: { memory_bytes: 6 * MiB },
    route: [{ match: 'POST /threads', creates: 'response:id' }],
    reply({ body }, res) {
      const { id, length, ends } = JSON.parse(body);
      res.setHeader('content-type', 'application/json');
      res.write(`{"id":"${id}","text":"${'a'.repeat(length)}"`);
      if (ends) res.end('}');
      else open.push(res);
    },
  });
  const open = [];
  const start = (id, length, ends) => as('ada').send('POST', '/threads', { id, length, ends });
  expect((await start('a', MiB, true)).status).toBe(200);

  // Of two that stay open, there is room for one.
  const both = [start('b', MiB / 2.5), start('c', MiB / 2.5)];
  await expect(Promise.race(both)).rejects.toThrow();
  for (const res of open) res.end('}');
  const settled = await Promise.allSettled(both);
  expect(settled.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected']);
});
