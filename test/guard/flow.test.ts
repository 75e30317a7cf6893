import { followCards, outcomeOf, raise, startGuarded } from '../support/guarded.js';
import { closedUrl, sendJson, startRecorder } from '../support/servers.js';

const CANARY = 'canary-7f3a';

/** A service outside, which gives `answer(request)` for each consult. */
const startService = (answer) =>
  startRecorder(async ({ body }, res) =>
    sendJson(res, { version: 1, answer: await answer(JSON.parse(body)) }),
  );

const take = (session, offer) => session.agent.post(`${session.path}/remedies/${offer.id}`);
const offersFor = async (session, tool, args) => (await session.agent.tool(tool, args)).body.offers;
const ofKind = (offers, kind) => offers.find((offer) => offer.kind === kind);

describe('a confined result', () => {
  const policy = (sanitizerUrl) => `
    [policy]
    version = 2
    [[policy.tool]]
    name = "host/agent/payroll"
    delta = { audience = ["hr@example.com"] }
    [[policy.tool]]
    name = "host/agent/notes"
    delta = { audience = ["internal"] }
    [[policy.tool]]
    name = "host/agent/publish"
    requires = { audience = { contains = ["public"] } }
    delta = {}
    [[policy.sanitizer]]
    name = "scrub"
    on = ["tool_output"]
    permits = { audience = { from = ["hr@example.com"], to = ["public"] } }
    [policy.deployment]
    confined_results = ["host/agent/payroll"]
    [externals]
    max_body_bytes = 2048
    [externals.sanitizers.scrub]
    url = "${sanitizerUrl}"`;

  const leak = (_request, res) => res.writeHead(200, { 'x-leak': CANARY }).end(`salary ${CANARY}`);

  async function start({ up = true, reply = leak } = {}) {
    const scrub = ({ artifact }) => ({ body: artifact.body.replaceAll(CANARY, '[removed]') });
    const sanitizerUrl = up ? (await startService(scrub)).url : await closedUrl();
    const started = await startGuarded({ policy: policy(sanitizerUrl), reply });
    return { ...started, session: await started.open() };
  }

  async function callThrough(session, kind) {
    expect((await take(session, ofKind(await offersFor(session, 'payroll'), kind))).body).toEqual({
      outcome: 'authorized',
    });
    return session.agent.tool('payroll');
  }

  const everythingSeen = async ({ session, logs }, answer) =>
    JSON.stringify([answer.text, [...answer.headers], logs, await session.records()]);

  test('is denied with two offers; the sanitizer is taken, and its derivation delivered', async () => {
    const started = await start();
    const { session, runs } = started;
    const { body } = await session.agent.tool('payroll');
    expect(body).toMatchObject({
      error: 'denied',
      layer: 'flow',
      feedback: expect.stringContaining('scrub'),
    });
    expect([body.offers.map(({ kind }) => kind).sort(), runs]).toEqual([
      ['accept', 'sanitizer'],
      [],
    ]);

    const answer = await callThrough(session, 'sanitizer');
    expect(answer.text).toBe('salary [removed]');
    expect(await everythingSeen(started, answer)).not.toContain(CANARY);
    expect(outcomeOf(await session.agent.tool('payroll'))).toBe('denied');
    expect(outcomeOf(await session.agent.tool('publish'))).toBe('ran');
  });

  test('comes raw once its narrowing is accepted, and then nothing may be published', async () => {
    const { session, runs } = await start();
    expect((await callThrough(session, 'accept')).text).toContain(CANARY);
    const { body } = await session.agent.tool('publish');
    expect(body).toMatchObject({
      error: 'denied',
      offers: [],
      feedback: expect.stringContaining('public'),
    });
    expect(runs.map(({ url }) => url)).toEqual(['/tools/payroll']);
  });

  test.each([
    ['the sanitizer is down', { up: false }],
    [
      'it is an error and the sanitizer is down',
      { up: false, reply: (_, res) => sendJson(res, CANARY, 500) },
    ],
    ['it is too large', { reply: (_, res) => res.end(CANARY.repeat(1000)) }],
    ['it is not text', { reply: (_, res) => res.end(Buffer.from(`\xff${CANARY}`, 'latin1')) }],
  ])('is withheld when %s', async (_case, options) => {
    const started = await start(options);
    const answer = await callThrough(started.session, 'sanitizer');
    expect(answer.body).toMatchObject({ status: 403, error: 'result_withheld', executed: true });
    expect(started.runs).toHaveLength(1);
    await started.logged((line) => line.error === 'result_withheld');
    expect(await everythingSeen(started, answer)).not.toContain(CANARY);
  });

  test.each([
    [true, { output: { pay: '[removed]' } }],
    [false, { error: 'result_withheld', executed: true }],
  ])('passes the result route the same way (sanitizer up: %s)', async (up, expected) => {
    const { session } = await start({ up });
    const check = () => session.agent.post(`${session.path}/calls`, { tool: 'host/agent/payroll' });
    await take(session, ofKind((await check()).body.offers, 'sanitizer'));
    const { callId } = (await check()).body;
    const answer = await session.agent.post(`${session.path}/calls/${callId}/result`, {
      ok: true,
      output: { pay: CANARY },
    });
    expect(answer.body).toMatchObject(expected);
    expect(answer.text).not.toContain(CANARY);
  });

  test('of exactly max_body_bytes is still put to the sanitizer', async () => {
    const { session } = await start({
      reply: (_request, res) => res.end(CANARY.padEnd(2048, CANARY)),
    });
    expect((await callThrough(session, 'sanitizer')).text).toContain('[removed]');
  });

  test('a session keeps only its latest 256 taken offers', async () => {
    const { session } = await start();
    for (let n = 0; n <= 256; n++) {
      await take(session, ofKind(await offersFor(session, 'payroll', { n }), 'sanitizer'));
    }
    expect(outcomeOf(await session.agent.tool('payroll', { n: 0 }))).toBe('denied');
    expect(outcomeOf(await session.agent.tool('payroll', { n: 1 }))).toBe('ran');
  }, 120_000);

  test('an offer is good once, for its own session, call and label', async () => {
    const { session, open } = await start();
    const [offer, sibling] = await offersFor(session, 'payroll', { year: 1 });
    expect((await take(await open(), offer)).status).toBe(409);
    const racing = await Promise.all([take(session, offer), take(session, offer)]);
    expect(racing.map(({ status }) => status).sort()).toEqual([200, 409]);
    expect(outcomeOf(await session.agent.tool('payroll', { year: 2 }))).toBe('denied');

    await session.agent.tool('notes');
    expect((await take(session, sibling)).status).toBe(409);
  });
});

describe('an annotator', () => {
  const policy = (url) => `
    [policy]
    version = 2
    [[policy.annotator]]
    name = "classify"
    marks = []
    effects = []
    [[policy.tool]]
    name = "host/agent/query"
    annotator = "classify"
    [externals.annotators.classify]
    url = "${url}"`;
  const contract = { delta: {}, requires: { history: [], attention: [] }, emits: [] };

  test.each([
    ['on a closed port', undefined, 503, 0],
    ['that answers out of bounds', { ...contract, emits: ['made.up'] }, 503, 0],
    ['that answers', contract, 200, 1],
  ])('%s', async (_case, answer, status, runCount) => {
    const url = answer ? (await startService(() => answer)).url : await closedUrl();
    const { as, runs } = await startGuarded({ policy: policy(url) });
    expect([(await as('bot').tool('query')).status, runs.length]).toEqual([status, runCount]);
  });
});

describe('effects', () => {
  const policy = `
    [policy]
    version = 2
    [[policy.tool]]
    name = "host/agent/refund"
    effects = ["refunded"]
    requires = { effects = { excludes = ["replaced"] } }
    delta = {}
    [[policy.tool]]
    name = "host/agent/replace"
    effects = ["replaced"]
    requires = { effects = { excludes = ["refunded"] } }
    delta = {}
    [[policy.tool]]
    name = "host/agent/receipt"
    requires = { effects = { contains = ["refunded"] } }
    delta = {}`;

  test("of two racing calls that each exclude the other's effect, one runs", async () => {
    const { open, runs } = await startGuarded({ policy });
    for (let round = 1; round <= 10; round++) {
      const { agent } = await open();
      const answers = await Promise.all([agent.tool('refund'), agent.tool('replace')]);
      expect([answers.map(outcomeOf).sort(), runs.length]).toEqual([['denied', 'ran'], round]);
    }
  });

  test.each([
    ['succeeds', (res) => sendJson(res, {}), 'ran', 'denied'],
    ['fails', (res) => sendJson(res, {}, 500), 'denied', 'ran'],
    ['times out behind a proxy', (res) => sendJson(res, {}, 504), 'denied', 'denied'],
    ['ends unknown', (res) => res.destroy(), 'denied', 'denied'],
  ])('when a call %s', async (_case, answer, dependent, exclusive) => {
    const reply = ({ url }, res) => (url === '/tools/refund' ? answer(res) : sendJson(res, {}));
    const { agent } = await (await startGuarded({ policy, reply })).open();
    await agent.tool('refund');
    expect(outcomeOf(await agent.tool('receipt'))).toBe(dependent);
    expect(outcomeOf(await agent.tool('replace'))).toBe(exclusive);
  });
});

describe('authorities', () => {
  const authority = (name, binding) => `
    [[policy.authority]]
    name = "${name}"
    permits = { attention = ["review"] }
    [externals.authorities.${name}]
    ${binding}`;
  const policy = (...authorities) => `
    [policy]
    version = 2
    [[policy.tool]]
    name = "host/agent/deploy"
    requires = { attention = ["review"] }
    delta = {}
    ${authorities.join('\n')}`;
  const person = authority('person', 'builtin = "hitl"');

  test.each([
    ['approve', 'ran', 'ran'],
    ['deny', 'denied', 'denied'],
    ['nonsense', 'guard_unavailable', 'denied'],
  ])('a ruling of %s', async (ruling, taken, repeated) => {
    const service = await startService(() => ({ ruling }));
    const session = await (
      await startGuarded({ policy: policy(authority('ci', `url = "${service.url}"`)) })
    ).open();
    const [offer] = await offersFor(session, 'deploy', { to: 'prod' });
    expect(service.requests).toEqual([]);
    expect(outcomeOf(await take(session, offer))).toBe(taken);
    expect(JSON.parse(service.requests[0].body).artifact.arguments).toEqual({ to: 'prod' });
    expect(outcomeOf(await session.agent.tool('deploy', { to: 'prod' }))).toBe(repeated);
    expect(outcomeOf(await session.agent.tool('deploy', { to: 'prod' }))).toBe('denied');
  });

  test('a lone hitl authority raises its card at once', async () => {
    const session = await (await startGuarded({ policy: policy(person) })).open();
    await session.allow(await raise(session, 'deploy'));
    expect(outcomeOf(await session.agent.tool('deploy'))).toBe('ran');
  });

  test.each([
    ['allow', 'ran', 'ran'],
    ['decline', 'declined', 'denied'],
  ])('a hitl offer waits for its card: %s', async (answer, taken, repeated) => {
    const both = policy(person, authority('ci', 'builtin = "approve"'));
    const { url, open, runs } = await startGuarded({ policy: both, guard: { hold_ms: 20_000 } });
    const [session, cards] = [await open(), await followCards(url, 'ada')];
    const taking = take(
      session,
      (await offersFor(session, 'deploy')).find(({ name }) => name === 'person'),
    );
    await session[answer](await cards.next());
    expect([outcomeOf(await taking), runs]).toEqual([taken, []]);
    expect(outcomeOf(await session.agent.tool('deploy'))).toBe(repeated);
  });
});

describe('an input sanitizer', () => {
  const policy = (url) => `
    [policy]
    version = 2
    [[policy.tool]]
    name = "host/agent/post"
    risk = "mutating"
    requires = { audience = { contains = ["public"] } }
    delta = {}
    [[policy.sanitizer]]
    name = "scrub"
    on = ["tool_input"]
    permits = { audience = { from = ["internal"], to = ["public"] } }
    [policy.deployment]
    starting_label = { audience = ["internal"] }
    [externals.sanitizers.scrub]
    url = "${url}"`;

  test.each([
    [65_536, ['sanitizer'], 'scrub'],
    [65_537, [], 'max_body_bytes'],
  ])('for arguments of %i bytes, the offers are %j', async (bytes, kinds, hint) => {
    const session = await (await startGuarded({ policy: policy(await closedUrl()) })).open();
    const { body } = await session.agent.tool('post', { t: 'x'.repeat(bytes - '{"t":""}'.length) });
    expect([body.offers.map(({ kind }) => kind), body.feedback]).toEqual([
      kinds,
      expect.stringContaining(hint),
    ]);
  });

  test('the card shows the rewritten arguments, and its allow covers no others', async () => {
    let text = 'first';
    const service = await startService(() => ({ body: JSON.stringify({ text }) }));
    const { open, runs } = await startGuarded({ policy: policy(service.url) });
    const session = await open();
    const args = { text: CANARY };
    await take(session, ofKind(await offersFor(session, 'post', args), 'sanitizer'));
    const card = await raise(session, 'post', args);
    expect(card.subject).toBe('{"text":"first"}');
    await session.allow(card);

    text = 'second';
    await session.allow(await raise(session, 'post', args));
    expect(runs).toEqual([]);
    await session.agent.tool('post', args);
    expect(runs.map(({ body }) => body)).toEqual(['{"text":"second"}']);
  });
});
