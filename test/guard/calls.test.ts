import { outcomeOf, startGuarded } from '../support/guarded.js';
import { eventually } from '../support/eventually.js';

async function inProcess(options) {
  const session = await (await startGuarded(options)).open();
  return {
    session,
    check: (name, args) =>
      session.agent.post(`${session.path}/calls`, { tool: `host/agent/${name}`, arguments: args }),
    report: (callId, result) =>
      session.agent.post(`${session.path}/calls/${callId}/result`, result),
  };
}

test('arguments and output come back with their digits', async () => {
  const { session, report } = await inProcess();
  const big = '9007199254740993';
  const checked = await session.agent.post(
    `${session.path}/calls`,
    `{"tool":"host/agent/read","arguments":{"n":${big}}}`,
  );
  expect(checked.text).toContain(`"arguments":{"n":${big}}`);
  expect((await report(checked.body.callId, `{"ok":true,"output":${big}}`)).text).toBe(
    `{"output":${big}}`,
  );
});

test('a call takes one result, however many race', async () => {
  const { session, check, report } = await inProcess();
  const { callId } = (await check('read')).body;
  const answers = await Promise.all(
    [1, 2, 3].map(() => report(callId, { ok: false, output: 'no such file' })),
  );
  expect(answers.map(({ status }) => status).sort()).toEqual([200, 404, 404]);
  expect((await session.records()).filter(({ kind }) => kind === 'outcome')).toMatchObject([
    { event: 'failed', callId },
  ]);
});

test('an allowed call keeps the id that its card showed', async () => {
  const { session, check } = await inProcess();
  expect(outcomeOf(await check('write'))).toBe('approval_pending');
  const [card] = await session.pending();
  await session.allow(card);
  expect((await check('write')).body.callId).toBe(card.callId);
});

test('a result that is reported after a clear taints again', async () => {
  const { session, check, report } = await inProcess();
  const { callId } = (await check('fetch')).body;
  expect((await session.clear()).status).toBe(200);
  await report(callId, { ok: true, output: 'page' });
  expect((await session.view()).tainted).toBe(true);
});

test('a call whose result never comes is recorded as unknown', async () => {
  const { session, check, report } = await inProcess({ guard: { call_ttl_ms: 1 } });
  const { callId } = (await check('read')).body;
  const outcome = await eventually(async () =>
    (await session.records()).find(({ kind }) => kind === 'outcome'),
  );
  expect(outcome).toMatchObject({ event: 'unknown', callId, by: null });
  expect((await report(callId, { ok: true })).status).toBe(404);
});

test("the pre-call check is an agent's, whatever its credential", async () => {
  const { as } = await startGuarded({ guard: { hic_aware: true } });
  const args = { command: 'git push' };
  const checked = await as('ada').post('/sessions/default/calls', {
    tool: 'host/agent/shell',
    arguments: args,
  });
  expect(checked.body).toMatchObject({ error: 'denied', layer: 'envelope' });
  expect(outcomeOf(await as('ada').tool('shell', args))).toBe('approval_pending');
});

test('an optional field that is null counts as left out', async () => {
  const { open } = await startGuarded();
  const headless = await open({ hicAware: null, unattended: null });
  expect(await headless.view()).toMatchObject({ hicAware: false, unattended: false });

  const { agent, path, pending, allow } = await open({ hicAware: true, unattended: null });
  const check = () => agent.post(`${path}/calls`, { tool: 'host/agent/write', arguments: null });
  await check();
  expect((await allow((await pending())[0], null)).body).toEqual({ ok: true });
  expect((await check()).body.arguments).toEqual({});
  expect(outcomeOf(await check())).toBe('approval_pending');

  const messages = [{ role: 'user', content: 'hi', seq: null }];
  expect((await agent.post(`${path}/messages`, { from: 0, messages })).status).toBe(200);
});
