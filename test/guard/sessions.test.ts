import { outcomeOf, raise, startGuarded } from '../support/guarded.js';

test('a session is headless unless opened otherwise, and cannot be in two modes', async () => {
  const { open, as } = await startGuarded();
  expect(await (await open({})).view()).toMatchObject({
    owner: 'human:ada',
    hicAware: false,
    unattended: false,
  });
  expect((await as('ada').post('/sessions')).status).toBe(201);
  expect((await as('ada').post('/sessions', { hicAware: true, unattended: true })).status).toBe(
    400,
  );
  expect((await as('ada').post('/sessions', { hic_aware: true })).body.detail).toMatch(/hic_aware/);
});

test.each([
  [false, 'cannot_ask'],
  [true, 'approval_pending'],
])('with hic_aware = %s, a default session answers %s', async (hic_aware, outcome) => {
  const { as } = await startGuarded({ guard: { hic_aware } });
  expect(outcomeOf(await as('bot').tool('write'))).toBe(outcome);
});

test('a call belongs to its agent token, else its header, else the default session', async () => {
  const { open, as } = await startGuarded();
  const [first, second] = [await open(), await open()];
  const naming = (session) => ({ headers: { 'x-postern-session': session.id } });
  const sources = async () =>
    [await first.view(), await second.view(), (await as('ada').get('/sessions/default')).body].map(
      ({ taintSources }) => taintSources.length,
    );

  await first.agent.tool('fetch', {}, naming(second));
  expect(await sources()).toEqual([1, 0, 0]);
  await as('ada').tool('fetch', {}, naming(second));
  expect(await sources()).toEqual([1, 1, 0]);
  await as('ada').tool('fetch');
  expect(await sources()).toEqual([1, 1, 1]);
  expect((await as('bob').get('/sessions/default')).body.tainted).toBe(false);
  expect(outcomeOf(await as('bob').tool('read', {}, naming(first)))).toBe('not_found');
});

describe("who reaches an agent's session", () => {
  const callers = [
    'bot',
    'its agent token',
    'approver',
    'bob',
    'bot-with-role',
    'another agent token',
  ];
  test.each([
    ['GET', '', undefined, [200, 403, 200, 404, 404, 403]],
    ['GET', '/approvals/pending', undefined, [200, 403, 200, 404, 404, 403]],
    [
      'POST',
      '/approvals/act-1/decide',
      { allow: true, subject: '{}' },
      [403, 403, 200, 404, 404, 403],
    ],
    ['POST', '/taint/clear', { note: 'Read.' }, [403, 403, 200, 404, 404, 403]],
    ['GET', '/grants', undefined, [403, 403, 200, 404, 404, 403]],
    ['GET', '/records', undefined, [403, 403, 200, 404, 404, 403]],
    ['POST', '/token', undefined, [200, 403, 403, 404, 404, 403]],
    ['GET', '/messages', undefined, [200, 200, 200, 404, 404, 404]],
    ['POST', '/calls', { tool: 'host/agent/read' }, [200, 200, 200, 404, 404, 404]],
    ['DELETE', '', undefined, [403, 403, 204, 404, 404, 403]],
  ])('%s /sessions/:id%s', async (method, suffix, body, expected) => {
    const { open, as } = await startGuarded();
    const [session, other] = [await open({ hicAware: true }, 'bot'), await open({}, 'bot')];
    await session.agent.tool('fetch');
    await raise(session);

    const tokens = {
      'its agent token': session.agentToken,
      'another agent token': other.agentToken,
    };
    const statuses = [];
    for (const caller of callers) {
      const sent = await as(tokens[caller] ?? caller).send(
        method,
        `/_postern${session.path}${suffix}`,
        body,
      );
      statuses.push(sent.status);
    }
    expect(statuses).toEqual(expected);
  });
});

test("a human's agent token is an agent, even with the approver role", async () => {
  const { open, runs } = await startGuarded();
  const session = await open({ hicAware: true }, 'approver');
  const { id, subject } = await raise(session);
  const decided = await session.agent.post(`${session.path}/approvals/${id}/decide`, {
    allow: true,
    subject,
  });
  expect(decided.status).toBe(403);
  expect((await session.agent.post('/sessions', {})).status).toBe(403);
  expect((await session.agent.send('GET', '/api/anything')).status).toBe(403);
  expect(runs).toEqual([]);
});

test('deleting a session declines its cards and ends its token, for good', async () => {
  const { as } = await startGuarded({ guard: { hic_aware: true } });
  const ada = as('ada');
  const agent = as((await ada.post('/sessions/default/token')).body.agentToken);
  await agent.tool('write');
  await agent.post('/sessions/default/messages', {
    from: 0,
    messages: [{ role: 'user', content: 'hi' }],
  });

  expect((await ada.delete('/sessions/default')).status).toBe(204);
  expect((await ada.get('/sessions/default/approvals/act-1')).body.state).toBe('declined');
  expect((await agent.tool('read')).status).toBe(401);
  expect((await ada.get('/sessions/default/messages')).body.messages).toEqual([]);
  const { records } = (await ada.get('/sessions/default/records')).body;
  expect(records.filter(({ kind }) => kind === 'session').map(({ event }) => event)).toEqual([
    'opened',
    'deleted',
    'opened',
  ]);
});

test('its members, and only they, still read the records of a deleted session', async () => {
  const { open, as } = await startGuarded();
  const { path } = await open({}, 'bot');
  await as('bot').delete(path);
  const [approver, bot, bob] = await Promise.all(
    ['approver', 'bot', 'bob'].map((token) => as(token).get(`${path}/records`)),
  );
  expect([approver.status, bot.status, bob.status]).toEqual([200, 403, 404]);
  expect(approver.body.records.at(-1)).toMatchObject({ kind: 'session', event: 'deleted' });
  expect((await as('approver').get(`${path}/grants`)).status).toBe(404);
});

test('an agent may delete its session while its label has not narrowed', async () => {
  const { open, as } = await startGuarded();
  const { path } = await open({}, 'bot');
  expect([(await as('bot').delete(path)).status, (await as('bot').get(path)).status]).toEqual([
    204, 404,
  ]);
});

test("lists are paged, and hold the caller's own sessions or an approver's view of all", async () => {
  const { open, as } = await startGuarded({ limits: { page_rows: 2 } });
  const adas = [await open(), await open(), await open()].map(({ id }) => id);
  const bobs = (await open({}, 'bob')).id;
  const listAll = async (token, query = '') => {
    const { sessions, next } = (await as(token).get(`/sessions${query}`)).body;
    expect(sessions.length).toBeLessThanOrEqual(2);
    const rest = next ? await listAll(token, `?after=${encodeURIComponent(next)}`) : [];
    return [...sessions.map(({ id }) => id), ...rest].sort();
  };
  expect(await listAll('ada')).toEqual(adas.toSorted());
  expect(await listAll('approver')).toEqual([...adas, bobs].sort());
  expect(await listAll('bot-with-role')).toEqual([]);
  expect((await as('ada').get('/sessions?limit=3')).body.detail).toMatch(/page_rows/);
});

test("an owner's proxied request hands the upstream a token for that session", async () => {
  const { open, as, runs } = await startGuarded();
  const session = await open();
  await as('ada').send('POST', '/chat', {}, { headers: { 'x-postern-session': session.id } });
  await as(runs[0].headers['x-postern-agent-token']).tool('write');
  expect(await session.pending()).toHaveLength(1);
});

test('history takes its tail once, and refuses a hole or a rewrite', async () => {
  const { agent, path } = await (await startGuarded()).open();
  const append = (from, ...contents) =>
    agent.post(`${path}/messages`, {
      from,
      messages: contents.map((content) => ({ role: 'user', content })),
    });

  expect((await append(0, 'a', { parts: ['\u0000'] })).body).toEqual({ length: 2 });
  expect((await append(1, { parts: ['\u0000'] }, 'c')).body).toEqual({ length: 3 });
  expect([(await append(1, 'b')).status, (await append(4, 'e')).status]).toEqual([409, 409]);
  expect((await agent.get(`${path}/messages`)).body).toEqual({
    messages: ['a', { parts: ['\u0000'] }, 'c'].map((content, seq) => ({
      seq,
      role: 'user',
      content,
    })),
    next: null,
  });
});

test('records tell the story of a session, in order', async () => {
  const session = await (await startGuarded()).open();
  await session.agent.tool('wipe', { all: true });
  await session.allow(await raise(session), 'call');
  await session.agent.tool('write');

  const records = await session.records();
  expect(
    records.map(({ seq, kind, event, by }) => `${seq} ${kind} ${event} by ${by.actor}`),
  ).toEqual([
    '1 session opened by human',
    '2 decision denied by agent',
    '3 card raised by agent',
    '4 card allowed by human',
    '5 grant granted by human',
    '6 card run by agent',
    '7 decision allowed by agent',
    '8 outcome completed by agent',
  ]);
  expect(records[1]).toMatchObject({
    tool: 'host/agent/wipe',
    layer: 'risk',
    subject: '{"all":true}',
  });
  expect(
    new Set(
      records
        .slice(2)
        .map(({ callId }) => callId)
        .filter(Boolean),
    ).size,
  ).toBe(1);
});
