import { writeFileSync } from 'node:fs';
import { once } from 'node:events';
import { LONG_COMMIT, spaced, turnOf } from '../../src/core/pacing.js';
import { basicPolicy, followCards, outcomeOf, raise, startGuarded } from '../support/guarded.js';
import { startMockAuth } from '../../src/testing/index.js';
import { onCleanup } from '../support/cleanup.js';

const waiting = { guard: { hold_ms: 20_000 } };

test('a card shows exactly what will run, and an allow releases the caller who waits', async () => {
  const { url, open, runs } = await startGuarded(waiting);
  const session = await open();
  const cards = await followCards(url, 'ada');

  const call = session.agent.tool('write', '{"size": 9007199254740993, "path": "a\\u202e.txt"}');
  const card = await cards.next();
  expect(await session.pending()).toEqual([
    expect.objectContaining({
      id: 'act-1',
      tool: 'host/agent/write',
      hic: 'required',
      subject: '{"path":"a\u202e.txt","size":9007199254740993}',
      summary: 'host/agent/write: path="a\\u{202e}.txt", size=9007199254740993',
      taintSources: [],
      alwaysOptions: ['call', 'tool'],
    }),
  ]);
  expect(runs).toEqual([]);

  expect((await session.allow(card)).body).toEqual({ ok: true });
  expect((await call).status).toBe(200);
  expect(runs.map(({ body }) => body)).toEqual([expect.stringContaining('9007199254740993')]);
  expect((await cards.next('run')).id).toBe(card.id);
});

test('a decline reaches the caller who waits, and runs nothing', async () => {
  const { url, open, runs } = await startGuarded(waiting);
  const session = await open();
  const cards = await followCards(url, 'ada');

  const call = session.agent.tool('write');
  await session.decline(await cards.next());
  expect((await call).body).toMatchObject({
    error: 'declined',
    feedback: expect.stringMatching(/ask/),
  });
  expect(runs).toEqual([]);
});

test('a repeat joins the open card; an allow then serves one repeat', async () => {
  const { open, runs } = await startGuarded();
  const session = await open();
  const first = await session.agent.tool('write', { a: 1, b: 2 });
  expect([first.status, first.headers.get('retry-after')]).toEqual([409, '1']);
  const card = await raise(session, 'write', { b: 2, a: 1 });
  expect(card.id).toBe(first.body.approvalId);

  await session.allow(card);
  expect([(await session.card(card.id)).state, runs.length]).toEqual(['allowed', 0]);
  expect((await raise(session, 'write', { a: 1, b: 3 })).id).toBe('act-2');
  expect(outcomeOf(await session.agent.tool('write', { a: 1, b: 2 }))).toBe('ran');
  expect((await raise(session, 'write', { a: 1, b: 2 })).id).toBe('act-3');
  expect([(await session.card(card.id)).state, runs.length]).toEqual(['run', 1]);
});

test('a decline that nobody waited for reaches the next repeat, and only that one', async () => {
  const session = await (await startGuarded()).open();
  await session.decline(await raise(session));
  expect(outcomeOf(await session.agent.tool('write'))).toBe('declined');
  expect((await raise(session)).id).toBe('act-2');
  expect((await session.card('act-1')).state).toBe('declined');
});

test('an argument in the query is another call than the same one in the body', async () => {
  const session = await (await startGuarded()).open();
  await session.allow(await raise(session, 'write', { path: 'a' }));
  expect(outcomeOf(await session.agent.tool('write?path=a'))).toBe('approval_pending');
  expect(outcomeOf(await session.agent.tool('write', { path: 'a' }))).toBe('ran');
});

test('50 identical calls that race for one allow run the tool once', async () => {
  const { open, runs } = await startGuarded();
  const session = await open();
  await session.allow(await raise(session));
  const answers = await Promise.all(Array.from({ length: 50 }, () => session.agent.tool('write')));
  expect(answers.filter(({ status }) => status === 200)).toHaveLength(1);
  expect(runs).toHaveLength(1);
});

test.each([undefined, 'tool'])('of two waiters, one runs (always: %s)', async (always) => {
  const { url, open, runs, server } = await startGuarded(waiting);
  const session = await open();
  const cards = await followCards(url, 'ada');
  let received = 0;
  const bothReceived = new Promise((resolve) =>
    server.on('request', (req) => req.on('end', () => ++received === 2 && resolve())),
  );
  const calls = [session.agent.tool('write'), session.agent.tool('write')];
  const card = await cards.next();
  await bothReceived;
  // A commit queued behind theirs shows that both have been judged.
  await session.agent.post(`${session.path}/calls`, { tool: 'host/agent/read' });
  await session.allow(card, always);
  expect((await Promise.all(calls)).map(outcomeOf).sort()).toEqual(['already_run', 'ran']);
  expect(runs).toHaveLength(1);
});

test('of two people who decide one card at once, one gets 409', async () => {
  const { open, as } = await startGuarded();
  const session = await open();
  const card = await raise(session);
  const answers = await Promise.all([
    session.allow(card),
    as('approver').post(`${session.path}/approvals/${card.id}/decide`, {
      allow: false,
      subject: card.subject,
    }),
  ]);
  expect(answers.map(({ status }) => status).sort()).toEqual([200, 409]);
});

test.each([
  ['another subject', { subject: '{"a":2}' }, undefined, 409],
  ['an unknown card', { id: 'act-9' }, undefined, 409],
  ['a scope that the card does not offer', {}, 'prefix', 400],
])('deciding with %s releases nothing', async (_case, altered, always, status) => {
  const session = await (await startGuarded()).open();
  const card = await raise(session, 'write', { a: 1 });
  expect((await session.allow({ ...card, ...altered }, always)).status).toBe(status);
  expect((await raise(session, 'write', { a: 1 })).id).toBe(card.id);
});

test('a card expires for its waiter, cannot be decided after, and a repeat raises a new one', async () => {
  const { open, runs } = await startGuarded({ guard: { hold_ms: 20_000, card_ttl_ms: 100 } });
  const session = await open();
  expect((await session.agent.tool('write')).body).toMatchObject({
    error: 'approval_expired',
    approvalId: 'act-1',
  });
  const card = await session.card('act-1');
  expect([card.state, (await session.allow(card)).status]).toEqual(['expired', 409]);
  expect((await session.agent.tool('write')).body.approvalId).toBe('act-2');
  expect(runs).toEqual([]);
});

test('an allow that nobody uses lapses', async () => {
  const { url, open, runs } = await startGuarded({ guard: { card_ttl_ms: 2000 } });
  const session = await open();
  const cards = await followCards(url, 'ada');
  await session.agent.tool('write');
  await session.allow(await cards.next());
  await cards.next('unused');
  expect((await raise(session)).id).toBe('act-2');
  expect(runs).toEqual([]);
});

test('nothing runs for a caller who has gone; their repeat runs once', async () => {
  const { url, open, runs, logged } = await startGuarded(waiting);
  const session = await open();
  const cards = await followCards(url, 'ada');
  const leave = new AbortController();
  const abandoned = session.agent.tool('write', {}, { signal: leave.signal }).catch(() => 'left');
  const card = await cards.next();
  leave.abort();
  await Promise.all([abandoned, logged((line) => line.path === '/tools/write')]);

  await session.allow(card);
  expect([(await session.card(card.id)).state, runs.length]).toEqual(['allowed', 0]);
  expect([outcomeOf(await session.agent.tool('write')), runs.length]).toEqual(['ran', 1]);
});

test('an allow does not cover taint that came after its card', async () => {
  const { open, runs } = await startGuarded();
  const session = await open();
  await session.allow(await raise(session));
  await session.agent.tool('fetch');
  const second = await raise(session);
  expect([second.id, second.taintSources, runs.length]).toEqual(['act-2', ['host/agent/fetch'], 1]);
  await session.allow(second);
  expect(outcomeOf(await session.agent.tool('write'))).toBe('ran');
});

test('a decline voids an earlier allow of the same call', async () => {
  const session = await (await startGuarded()).open();
  await session.allow(await raise(session));
  await session.agent.tool('fetch');
  await session.decline(await raise(session));
  await session.clear();
  expect(outcomeOf(await session.agent.tool('write'))).toBe('declined');
  expect(outcomeOf(await session.agent.tool('write'))).toBe('approval_pending');
});

test('a call that waited is judged by the policy of its release', async () => {
  const { url, open, runs, gateway, settings } = await startGuarded(waiting);
  const session = await open();
  const cards = await followCards(url, 'ada');
  const call = session.agent.tool('write');
  const card = await cards.next();

  writeFileSync(
    settings.guard.policy,
    `${basicPolicy}\n[[policy.deny]]\ntool = "host/agent/write"\nreason = "Frozen."`,
  );
  await gateway.reload(settings);
  await session.allow(card);
  expect((await call).body).toMatchObject({ error: 'denied', layer: 'denylist' });
  expect(runs).toEqual([]);
});

test.each([
  ['write', 'denied', 0],
  ['wipe', 'ran', 1],
])('%s is denied while a long write waits for its commit: %s', async (tool, outcome, runCount) => {
  const { open, runs, gateway, settings, server } = await startGuarded();
  const session = await open();
  const args = { text: 'a'.repeat(LONG_COMMIT) };
  await session.allow(await raise(session, 'write', args));

  const arrived = once(server, 'request');
  const call = session.agent.tool('write', args);
  await spaced('commit', async () => {
    await once((await arrived)[0], 'end');
    // Enough for it to be read and named.
    for (let turn = 0; turn < 20; turn++) await turnOf('human:ada');
    const deny = `[[policy.deny]]\ntool = "host/agent/${tool}"\nreason = "Frozen."`;
    writeFileSync(settings.guard.policy, `${basicPolicy}\n${deny}`);
    await gateway.reload(settings);
  });
  expect(outcomeOf(await call)).toBe(outcome);
  expect(runs).toHaveLength(runCount);
});

test.each([
  ['revoked', 'invalid_token', 0],
  ['still good', 'ran', 1],
])('a caller whose token is %s when the card is allowed: %s', async (state, outcome, runCount) => {
  const auth = await startMockAuth({ tokens: { worker: { user_id: 'worker', roles: [] } } });
  onCleanup(() => auth.close());
  const approver = { id: 'human:approver', token: 'approver', roles: ['approver'] };
  const { url, as, runs } = await startGuarded({
    guard: { hold_ms: 20_000, hic_aware: true },
    identity: { keys: [approver], validate: { url: auth.url } },
  });
  const cards = await followCards(url, 'approver');
  const call = as('worker').tool('write');
  const { sessionId, id, subject } = await cards.next();

  if (state === 'revoked') auth.revoke('worker');
  await as('approver').post(`/sessions/${sessionId}/approvals/${id}/decide`, {
    allow: true,
    subject,
  });
  expect([outcomeOf(await call), runs.length]).toEqual([outcome, runCount]);
});

test('a ninth open card is refused until one is decided', async () => {
  const session = await (await startGuarded()).open();
  for (let n = 1; n <= 8; n++) await raise(session, 'write', { n });
  const ninth = await session.agent.tool('write', { n: 9 });
  expect([ninth.status, ninth.body.error]).toEqual([429, 'too_many_cards']);

  const pending = await session.pending();
  expect(pending.map(({ id }) => id)).toEqual([1, 2, 3, 4, 5, 6, 7, 8].map((n) => `act-${n}`));
  await session.decline(pending[0]);
  expect((await raise(session, 'write', { n: 9 })).id).toBe('act-9');
});

test('a card with arguments at the size limit can be decided', async () => {
  const { open, runs } = await startGuarded();
  const session = await open();
  const args = { text: '"'.repeat(2 * 1024 * 1024 - 16), path: 'a' };
  const card = await raise(session, 'write', args);
  expect(card.summary).toMatch(/^host\/agent\/write: path="a", text=.* more characters\)$/);
  expect((await session.allow(card)).status).toBe(200);
  await session.agent.tool('write', args);
  expect(runs.map(({ body }) => body.length)).toEqual([JSON.stringify(args).length]);
});

test('each human follows only the cards that they may decide', async () => {
  const { url, open, as } = await startGuarded();
  const [adas, bobs] = [await open(), await open({ hicAware: true }, 'bob')];
  await raise(adas);
  const [bob, approver] = [await followCards(url, 'bob'), await followCards(url, 'approver')];
  await raise(adas, 'write', { later: true });
  await raise(bobs);

  expect((await bob.next()).sessionId).toBe(bobs.id);
  const all = [await approver.next(), await approver.next(), await approver.next()];
  expect(all.map(({ sessionId }) => sessionId)).toEqual([adas.id, adas.id, bobs.id]);
  const pendingOf = async (token) =>
    (await as(token).get('/approvals/pending')).body.pending?.length;
  expect(await Promise.all(['ada', 'bob', 'approver', 'bot-with-role'].map(pendingOf))).toEqual([
    2,
    1,
    3,
    undefined,
  ]);
  expect((await as('bot-with-role').get('/events')).status).toBe(403);
});
