import express from 'express';
import { fence } from '../../src/index.js';
import { startEmbedded } from '../support/embedded.js';
import { outcomeOf, raise, sessionAt } from '../support/guarded.js';

async function start(mount, options) {
  const runs = [];
  const echo = async (args, { principal }) => {
    runs.push(args);
    return { args, by: principal.id };
  };
  return { runs, ...(await startEmbedded((app, guard) => mount(app, guard, echo), options)) };
}

const readTool = (app, guard, run) => app.post('/tools/read', guard.tool('host/agent/read', run));

test('a local tool gets its path, query and body as checked arguments', async () => {
  const { as } = await start((app, guard, run) =>
    app.post('/tools/:repo/*path', guard.tool('host/agent/read', run)),
  );
  expect((await as('bot').tool('app/src/a.ts?lines=5', { raw: true })).body).toEqual({
    args: { repo: 'app', path: 'src/a.ts', lines: '5', raw: true },
    by: 'bot',
  });
});

test('a tool brings its own fence, and a ticket does not pass it', async () => {
  const { as, runs } = await start((app, guard, run) =>
    app.get('/read', guard.tool('host/agent/read', run)),
  );
  const { ticket } = (await as('ada').post('/tickets', { path: '/read' })).body;
  expect(outcomeOf(await as('').send('GET', '/read'))).toBe('missing_credentials');
  expect(outcomeOf(await as('').send('GET', `/read?postern_ticket=${ticket}`))).toBe(
    'invalid_token',
  );
  expect(runs).toEqual([]);
  expect(outcomeOf(await as('ada').send('GET', '/read'))).toBe('ran');
});

test("it takes the word of the app's own fence", async () => {
  const { as } = await start((app, guard, run) =>
    readTool(app.use(fence({ keys: [{ id: 'app', token: 'app' }] })), guard, run),
  );
  expect((await as('app').tool('read')).body.by).toBe('app');
});

test("a card is decided through the app's own /_postern", async () => {
  const { url, as, runs } = await start((app, guard, run) =>
    app.post('/tools/write', guard.tool('host/agent/write', run)),
  );
  const session = sessionAt(url, (await as('ada').post('/sessions', { hicAware: true })).body);
  await session.allow(await raise(session));
  expect([outcomeOf(await session.agent.tool('write')), runs.length]).toEqual(['ran', 1]);
});

test('a body that a parser has consumed is a clear error, and runs nothing', async () => {
  const { as, runs } = await start((app, guard, run) =>
    readTool(app.use(express.json()), guard, run),
  );
  expect((await as('bot').tool('read', { a: 1 })).body).toMatchObject({
    status: 500,
    detail: expect.stringContaining('express.json()'),
  });
  expect(runs).toEqual([]);
});

test('a number that the function would get rounded is refused', async () => {
  const { as, runs } = await start(readTool);
  expect((await as('bot').tool('read', '{"ids":[9007199254740993]}')).body.detail).toMatch(
    /9007199254740993/,
  );
  await as('bot').tool('read', '{"ids":[9007199254740991, 1.0]}');
  expect(runs).toEqual([{ ids: [9007199254740991, 1] }]);
});

test.each([
  ['returns what JSON cannot hold', () => ({ id: 1n }), 403],
  ['throws', () => Promise.reject(new Error('no funds')), 500],
])('the effects of a tool that %s', async (_case, run, repeated) => {
  const policy = `
    [policy]
    version = 2
    [[policy.tool]]
    name = "host/agent/read"
    effects = ["paid"]
    requires = { effects = { excludes = ["paid"] } }`;
  const { as } = await start((app, guard) => readTool(app, guard, run), { policy });
  expect((await as('bot').tool('read')).status).toBe(500);
  expect((await as('bot').tool('read')).status).toBe(repeated);
});

describe('what a tool throws', () => {
  const policy = `
    [policy]
    version = 2
    [[policy.tool]]
    name = "host/agent/read"
    delta = { audience = ["self"] }
    [[policy.sanitizer]]
    name = "mask"
    on = ["tool_output"]
    permits = { audience = { from = ["self"], to = ["public"] } }
    [policy.deployment]
    confined_results = ["host/agent/read"]
    [externals.sanitizers.mask]
    builtin = "redact-email"`;

  test.each([
    ['accept', 418, true],
    ['sanitizer', 500, false],
  ])('after %s, is answered with %s', async (kind, status, isRaw) => {
    const { as } = await start(
      (app, guard) => {
        readTool(app, guard, () => Promise.reject(new Error('no mailbox for pat@example.com')));
        app.use((error, _req, res, next) =>
          res.headersSent ? next(error) : res.status(418).send(error.message),
        );
      },
      { policy },
    );
    const { offers } = (await as('bot').tool('read')).body;
    await as('bot').post(
      `/sessions/default/remedies/${offers.find((offer) => offer.kind === kind).id}`,
    );
    const answer = await as('bot').tool('read');
    expect([answer.status, answer.text.includes('pat@example.com')]).toEqual([status, isRaw]);
    expect(answer.text).toContain('no mailbox');
  });
});
