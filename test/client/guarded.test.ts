import { inspect } from 'node:util';
import { jest } from '@jest/globals';
import { createClient, isFeedback } from '../../src/client/index.js';
import { sendJson, startRecorder } from '../support/servers.js';
import { decide, nextCard, startGuarded } from './support.js';

const email = { to: 'grace@example.com' };

test('an allowed call runs, and a denied one gives feedback instead', async () => {
  const { bot } = await startGuarded();
  const run = jest.fn(async ({ path }) => ({ refused: 'denied', feedback: path }));
  const read = bot.guarded('host/app/read_file', run);

  const denied = await read({ path: '/home/.ssh/id' });
  expect(denied).toEqual({ refused: 'denied', feedback: expect.stringContaining('off limits') });
  expect(isFeedback(denied)).toBe(true);
  expect(run).not.toHaveBeenCalled();

  const lookalike = await read({ path: 'a.txt' }, 'context');
  expect(lookalike.feedback).toBe('a.txt');
  expect(isFeedback(lookalike)).toBe(false);
  expect(run.mock.calls).toEqual([[{ path: 'a.txt' }, 'context']]);
});

test('the tool runs with the arguments that come back', async () => {
  const { url } = await startRecorder(({ url: path, body }, res) =>
    sendJson(
      res,
      path.endsWith('/calls') ? { callId: 'c', arguments: { to: '[email]' } } : JSON.parse(body),
    ),
  );
  expect(await createClient({ url }).guarded('send', async ({ to }) => to)(email)).toBe('[email]');
});

test.each([
  [true, 'sent', 1],
  [false, expect.objectContaining({ refused: 'declined' }), 0],
])('it waits past hold_ms for a card: allow %s', async (allow, result, runs) => {
  const { ada, bot, logged } = await startGuarded({ guard: { hold_ms: 0 } });
  const run = jest.fn(async () => 'sent');
  const call = bot.guarded('host/app/send_email', run)(email);

  await logged(({ status }) => status === 409);
  expect(run).not.toHaveBeenCalled();
  await decide(ada, await nextCard(ada), { allow });

  expect(await call).toEqual(result);
  expect(run).toHaveBeenCalledTimes(runs);
});

test('it does not wait for card after card when nobody answers', async () => {
  const { bot } = await startGuarded({ guard: { hold_ms: 0, card_ttl_ms: 200 } });
  const run = jest.fn();
  expect(isFeedback(await bot.guarded('host/app/send_email', run)(email))).toBe(true);
  expect(run).not.toHaveBeenCalled();
});

test("a call's abortSignal ends its wait", async () => {
  const { ada, bot } = await startGuarded();
  const [run, controller] = [jest.fn(), new AbortController()];
  const call = bot.guarded('host/app/send_email', run)(email, { abortSignal: controller.signal });
  await nextCard(ada);

  controller.abort();
  await expect(call).rejects.toMatchObject({ name: 'AbortError' });
  expect(run).not.toHaveBeenCalled();
});

describe('a confined tool', () => {
  async function callWithOffer(kind, run) {
    const { bot } = await startGuarded();
    const read = bot.guarded('host/app/read_crm', run);
    const { offers } = await read({});
    const offerId = offers.find((offer) => offer.kind === kind).id;
    expect(await bot.offerTool()({ offerId })).toEqual({ outcome: 'authorized' });
    expect(await bot.offerTool()({ offerId })).toMatchObject({ refused: 'conflict' });
    return read({}).catch((error) => error);
  }
  const answers = async () => email;
  const throws = async () => {
    throw Object.assign(new Error(`No row for ${email.to}`, { cause: email }), email);
  };

  test.each([answers, throws])('that %p leaks nothing past its sanitizer', async (run) => {
    expect(inspect(await callWithOffer('accept', run))).toContain(email.to);
    expect(inspect(await callWithOffer('sanitizer', run))).not.toContain(email.to);
  });

  test('that throws still fails', async () => {
    expect((await callWithOffer('sanitizer', throws)).message).toMatch(/^No row for /);
  });
});

test.each([
  ['too large', () => 'x'.repeat(5000)],
  ['not JSON', () => new Map([[1, 2]])],
  ['not JSON', () => 1n],
  ['nested too deeply', () => JSON.parse(`${'['.repeat(70)}${']'.repeat(70)}`)],
])('a result that is %s is withheld, and its call is still settled', async (why, run) => {
  const { ada, bot } = await startGuarded({ limits: { body_bytes: 1000 } });
  expect(await bot.guarded('host/app/read_file', run)({})).toEqual({
    refused: 'result_withheld',
    feedback: expect.stringContaining(why),
  });
  const { records } = await ada.listRecords((await bot.getSession('default')).id);
  expect(records.at(-1)).toMatchObject({ kind: 'outcome', event: 'completed' });
});

test('an outage stops the flow: before the tool runs, or before its result leaves', async () => {
  const { bot, auth } = await startGuarded();
  const run = jest.fn(async () => {
    auth.setMode('outage');
    return 'the result';
  });
  const read = bot.guarded('host/app/read_file', run);

  const after = await read({}).catch((error) => error);
  expect(after).toMatchObject({ status: 503, tryLater: false, problem: { executed: true } });
  expect(inspect(after)).not.toContain('the result');

  await expect(read({})).rejects.toMatchObject({ status: 503, tryLater: true });
  expect(run).toHaveBeenCalledTimes(1);
});

test('an agent token keeps its tools in its own session', async () => {
  const { url, ada } = await startGuarded();
  const { id, agentToken } = await ada.openSession();
  await createClient({ url, token: agentToken }).guarded('host/app/read_page', () => 'page')({});
  expect(await ada.getSession(id)).toMatchObject({ taintSources: ['host/app/read_page'] });
});

test.each([{ ok: true }, null])('an answer of %j is no release', async (answer) => {
  const { url } = await startRecorder((_request, res) => sendJson(res, answer));
  const run = jest.fn();
  await expect(createClient({ url }).guarded('send', run)(email)).rejects.toMatchObject({
    code: 'unexpected_response',
  });
  expect(run).not.toHaveBeenCalled();
});
