import { DatabaseSync } from '@photostructure/sqlite';
import { onCleanup } from '../support/cleanup.js';
import { outcomeOf, raise, startGuarded } from '../support/guarded.js';

/** Lets the store be read and not written, as a full disk does. Gives the way to mend it. */
async function refuseWrites(store) {
  if (globalThis.STORE !== 'postgres') {
    const db = new DatabaseSync(store, { timeout: 10_000 });
    onCleanup(() => db.close());
    db.exec('begin immediate');
    return () => db.exec('rollback');
  }
  const db = new (await import('pg')).default.Client(store);
  await db.connect();
  onCleanup(() => db.end());
  await db.query('alter table records rename to elsewhere');
  return () => db.query('alter table elsewhere rename to records');
}

test.each([
  ['an allow', (session, card) => session.allow(card)],
  ['a clear', (session) => session.clear()],
])('%s that cannot be recorded answers 503, and takes no effect', async (_case, act) => {
  const { open, runs, settings } = await startGuarded();
  const session = await open();
  await session.agent.tool('fetch');
  const card = await raise(session);

  const mend = await refuseWrites(settings.store);
  expect((await act(session, card)).body).toMatchObject({
    status: 503,
    error: 'store_unavailable',
  });
  await mend();

  expect(outcomeOf(await session.agent.tool('write'))).toBe('approval_pending');
  expect([(await session.view()).tainted, runs.length]).toEqual([true, 1]);
  expect((await act(session, card)).status).toBe(200);
});

test('a release that cannot be recorded runs nothing, and its allow is kept', async () => {
  const { open, runs, settings } = await startGuarded();
  const session = await open();
  await session.allow(await raise(session));

  const mend = await refuseWrites(settings.store);
  expect([outcomeOf(await session.agent.tool('write')), runs]).toEqual(['store_unavailable', []]);
  await mend();
  expect(outcomeOf(await session.agent.tool('write'))).toBe('ran');
});

test('a result whose taint cannot be recorded is not delivered', async () => {
  let reached;
  const running = new Promise((resolve) => (reached = resolve));
  const { open, settings } = await startGuarded({ reply: (_request, res) => reached(res) });
  const session = await open();
  const call = session.agent.tool('fetch');
  const tool = await running;
  await session.clear();

  const mend = await refuseWrites(settings.store);
  tool.end('CANARY');
  const { body, text } = await call;
  await mend();
  expect(body).toMatchObject({ status: 503, executed: true });
  expect(text).not.toContain('CANARY');
});
