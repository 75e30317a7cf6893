import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { openStore } from '../../dist/src/store/index.js';
import { scattered, times, tool, withGateway } from './rig.js';
import { toolRoute } from './ways.js';

const RECORDS_EACH = 9;
const BATCH = 100;
const PAGE = 100;
const CARDS_EACH = 5;

const tools = [tool('read'), tool('write', { risk: 'mutating' })];
const argsAt = (turn) => `{"path":"src/file-${turn}.ts"}`;

/**
 * Copies a session `count` times straight to the store, as a million calls would take minutes. Each has a
 * few records, but the one called `long` has `count`.
 */
async function seed(location, count) {
  const { id: modelId } = await withGateway({ tools, store: location }, ({ client }) =>
    client.openSession(),
  );
  const store = await openStore(location, { exclusive: true });
  const model = await store.session(modelId);
  const decision = { by: model.owner, kind: 'decision', event: 'allowed', tool: tools[0].name };
  const write = (id, length) => {
    const at = Date.now();
    const records = times(length, (n) => ({
      at,
      ...decision,
      callId: randomUUID(),
      subject: argsAt(n),
    }));
    return store.update(id, () => ({
      change: { session: { ...model, id, createdAt: at }, records },
    }));
  };
  for (let first = 0; first < count; first += BATCH) {
    const short = times(BATCH, (n) => write(`ses_${first + n}`, RECORDS_EACH));
    await Promise.all([write('long', BATCH), ...short]);
  }
  await store.close();
}

/** Reads a list's pages in turn, and starts again at its end. */
function paging(key, list) {
  let after;
  return async () => {
    const page = await list({ after });
    assert.ok(page.next ? page[key].length === PAGE : page[key].length > 0);
    after = page.next;
  };
}

async function commands(gateway, count) {
  const total = count * (RECORDS_EACH + 1) + 1;
  const whole = new RegExp(`^Checked ${total} records .* every chain is whole`);
  const run = (line, check) => gateway.command(line.replace(/ long.*/, ''), line.split(' '), check);
  return {
    ...(await run('audit verify', (end) => assert.match(end, whole))),
    ...(await run('audit list', (_, lines) => assert.equal(lines, total))),
    ...(await run('sessions export long long.db', (end) => assert.match(end, /^Wrote/))),
    ...(await run('sessions list', (_, lines) => assert.equal(lines, (count + 2) * 5))),
  };
}

export const records = {
  about:
    '100 sessions and 1,000 records against 100,000 and a million, a tenth of them in one long session',
  sizes: [100, 100_000],
  onEachStore: true,
  async measure(count, store) {
    await seed(store, count);
    return withGateway({ tools, store }, async (gateway) => {
      const { client } = gateway;
      const { agentToken: token } = await client.renewAgentToken('long');
      const newest = (page) => client.listRecords('long', { ...page, order: 'newest' });
      const callAnywhere = async (turn) => {
        const headers = { 'x-postern-session': `ses_${scattered(turn, count)}` };
        const body = argsAt(turn);
        assert.equal(
          (await gateway.json('/tools/read', { headers, body })).result.bytes,
          body.length,
        );
      };
      return {
        ...gateway.startUp,
        ...(await commands(gateway, count)),
        'a page of sessions, CPU µs': await gateway.each(paging('sessions', client.listSessions)),
        'a page of records, CPU µs': await gateway.each(paging('records', newest)),
        'a call in any session, CPU µs': await gateway.each(callAnywhere, { rounds: 4 }),
        'a call in the long one, CPU µs': await gateway.each((turn) =>
          toolRoute(gateway, { name: 'read', args: argsAt(turn), token }),
        ),
        'opening a session, CPU µs': await gateway.each(async () =>
          assert.ok((await client.openSession()).id),
        ),
      };
    });
  },
};

const raise = (gateway, call) => assert.rejects(toolRoute(gateway, call), /approval_pending/);

async function raiseInNewSession(gateway) {
  const { agentToken: token } = await gateway.client.openSession({ hicAware: true });
  await Promise.all(
    times(CARDS_EACH, (n) => raise(gateway, { name: 'write', args: argsAt(n), token })),
  );
}

async function countUntilReady(client) {
  let count = 0;
  for await (const { type } of client.followCards()) {
    if (type === 'ready') return count;
    count++;
  }
}

export const cards = {
  about: '200 against 2,000 pending cards',
  sizes: [200, 2000],
  onEachStore: true,
  measure: (count, store) =>
    withGateway({ tools, store, limits: { principal_cards: 2 * count } }, async (gateway) => {
      const { client } = gateway;
      for (let raised = 0; raised < count; raised += 10 * CARDS_EACH) {
        await Promise.all(times(10, () => raiseInNewSession(gateway)));
      }
      return {
        'a page of them, CPU µs': await gateway.each(paging('pending', client.listAllPendingCards)),
        'all of them from `/events`, CPU µs': await gateway.each(
          async () => assert.equal(await countUntilReady(client), count),
          { atOnce: 1 },
        ),
        'metrics, CPU µs': await gateway.each(async () =>
          assert.match(await client.metrics(), new RegExp(`cards\\S* ${count}$`, 'm')),
        ),
        ...(await gateway.command('approvals list', ['approvals', 'list'], (_, lines) =>
          assert.ok(lines > count && lines % count === 0),
        )),
      };
    }),
};

export async function grant(gateway, id, call, how = { always: 'call' }) {
  const { client } = gateway;
  await raise(gateway, call);
  const [card] = (await client.listPendingCards(id)).pending;
  await client.decideCard(id, card.id, { allow: true, subject: card.subject, ...how });
  await toolRoute(gateway, call);
}

export const grants = {
  about: 'a session with 5 against 500 grants',
  sizes: [5, 500],
  onEachStore: true,
  measure: (count, store) =>
    withGateway({ tools, store }, async (gateway) => {
      const { client } = gateway;
      const { id, agentToken: token } = await client.openSession({ hicAware: true });
      const callAt = (turn) => ({ name: 'write', args: argsAt(scattered(turn, count)), token });
      for (let turn = 0; turn < count; turn++) await grant(gateway, id, callAt(turn));
      return {
        'a call under a grant, CPU µs': await gateway.each(
          (turn) => toolRoute(gateway, callAt(turn)),
          {
            rounds: 4,
          },
        ),
        'a page of cards, CPU µs': await gateway.each(
          paging('cards', (page) => client.listCards(id, page)),
        ),
        'the list of grants, CPU µs': await gateway.each(async () =>
          assert.equal((await client.listGrants(id)).grants.length, count),
        ),
      };
    }),
};

export const messages = {
  about: 'a session with 1,000 against 100,000 messages',
  sizes: [1000, 100_000],
  onEachStore: true,
  measure: (count, store) =>
    withGateway({ tools, store }, async (gateway) => {
      const { client } = gateway;
      const { id } = await client.openSession();
      let length = 0;
      const append = async (more) => {
        const messages = times(more, (n) => ({
          role: 'user',
          content: `${length + n}: ${'lorem ipsum '.repeat(16)}`,
        }));
        const answer = await client.appendMessages(id, { from: length, messages });
        assert.equal(answer.length, (length += more));
      };
      while (length < count) await append(1000);
      return {
        'a page of messages, CPU µs': await gateway.each(
          paging('messages', (page) => client.listMessages(id, page)),
        ),
        'appending one, CPU µs': await gateway.each(() => append(1), { atOnce: 1 }),
      };
    }),
};
