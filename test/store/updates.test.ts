import { setTimeout as sleep } from 'node:timers/promises';
import { openStore } from '../../src/store/index.js';
import { backend, query } from './backend.js';
import {
  aCard,
  aLease,
  all,
  apply,
  aRecord,
  aSession,
  awkwardText,
  create,
  eventsOf,
  faultsOf,
  increment,
  open,
  said,
  times,
  watchedLog,
} from './fixtures.js';

describe('updates', () => {
  let location, store, log;
  beforeEach(async () => {
    location = await backend.newLocation();
    ({ log } = watchedLog());
    store = await open(location, { exclusive: true, log });
  });

  test('a change is there for another reader once its update resolves', async () => {
    const [record, card, lease] = [aRecord('opened'), aCard('s', 'act-1'), aLease('l')];
    await create(store, 's', { records: [record], newCards: [card], newLeases: [lease] });

    const reader = await open(location, { readOnly: true });
    expect(await reader.session('s')).toEqual(aSession('s'));
    expect(await reader.session('other')).toBeUndefined();
    expect(await reader.card('s', 'act-1')).toEqual(card);
    expect(await reader.lease('s', 'l')).toEqual(lease);
    expect(await reader.records('s', all)).toEqual({
      items: [{ ...record, seq: 1, hash: expect.stringMatching(/^[0-9a-f]{64}$/) }],
      next: null,
    });
  });

  test('steps on one session run in order, each seeing the one before', async () => {
    const counts = await Promise.all(times(2500, () => increment(store, 's')));
    expect(counts).toEqual(times(2500, (index) => index + 1));
    expect(await store.session('s')).toMatchObject({ cardsRaised: 2500 });
    expect(await faultsOf(store)).toEqual([]);
  });

  test('more sessions than fit in a transaction are all written', async () => {
    await Promise.all(times(700, (index) => increment(store, `s${index}`)));
    const reader = await open(location, { readOnly: true });
    const sessions = await Promise.all(times(700, (index) => reader.session(`s${index}`)));
    expect(sessions.map(({ id }) => id)).toEqual(times(700, (index) => `s${index}`));
  });

  test('writers that race to create and change the same sessions lose nothing', async () => {
    const stores = [store, await open(location), await open(location)];
    const ids = ['a', 'b', 'c', 'd'];
    const counts = await Promise.all(
      stores.map(async (each, index) => {
        const order = index % 2 ? ids.toReversed() : ids;
        const made = [];
        for (let round = 0; round < 25; round++) {
          const results = await Promise.all(order.map((id) => increment(each, id)));
          made.push(results[order.indexOf('a')]);
        }
        return made;
      }),
    );
    expect(counts.flat().sort((a, b) => a - b)).toEqual(times(75, (index) => index + 1));
    expect(await eventsOf(store, 'd')).toHaveLength(75);
    expect(await faultsOf(store)).toEqual([]);
  });

  test('a lease is taken once, however many writers race for it', async () => {
    await create(store, 's', { newLeases: [aLease('l')] });
    const stores = [store, await open(location)];
    const take = (_session, lease) => ({ result: lease, change: lease && { endedLeases: ['l'] } });
    const taken = await Promise.all(times(50, (i) => stores[i % 2].update('s', take, 'l')));
    expect(taken.filter(Boolean)).toEqual([aLease('l')]);
  });

  test('a step sees the cards and leases of the steps before it in its transaction', async () => {
    const [, , lease] = await Promise.all([
      create(store, 's', { newCards: [aCard('s', 'act-1')], newLeases: [aLease('l', 1)] }),
      apply(store, 's', {
        cardStates: [{ id: 'act-1', state: 'allowed', expiresAt: 9 }],
        newLeases: [aLease('l', 2)],
        endedLeases: ['never there'],
      }),
      store.update('s', (_session, result) => ({ result }), 'l'),
    ]);
    expect(lease).toEqual(aLease('l', 2));
    expect(await store.card('s', 'act-1')).toMatchObject({ state: 'allowed', expiresAt: 9 });
    await apply(store, 's', { newLeases: [aLease('l', 3)] });
    expect(await store.lease('s', 'l')).toEqual(aLease('l', 3));
  });

  test('a step that throws, or changes nothing, writes nothing', async () => {
    const fail = () => {
      throw new Error('no');
    };
    await expect(store.update('s', fail)).rejects.toThrow('no');
    await apply(store, 's', undefined);
    await apply(store, 's', { records: [], newCards: [] });
    expect(await query(location, 'select * from commits')).toEqual([]);
    await create(store, 's');
    expect(await query(location, 'select * from commits')).toHaveLength(1);
  });

  test.each([
    ['a card that exists', { newCards: [aCard('s', 'act-1')] }],
    ['a time that is no number', { newLeases: [aLease('l', null)] }],
    ['a value that is not JSON', { newLeases: [{ ...aLease('l'), epoch: 1n }] }],
  ])('a change with %s fails whole, and alone', async (_name, bad) => {
    await create(store, 's', { newCards: [aCard('s', 'act-1')] });
    const session = aSession('s', { cardsRaised: 999 });
    const settled = await Promise.allSettled(
      times(40, (index) =>
        index === 17
          ? apply(store, 's', { session, records: [aRecord('bad')], ...bad })
          : increment(store, 's'),
      ),
    );
    expect(settled.flatMap(({ status }, i) => (status === 'rejected' ? [i] : []))).toEqual([17]);
    expect(await store.session('s')).toMatchObject({ cardsRaised: 39 });
    expect(await eventsOf(store, 's')).toEqual(times(39, () => 'counted'));
  });

  test('a damaged session fails alone', async () => {
    await Promise.all([create(store, 's'), create(store, 'damaged')]);
    await query(location, `update sessions set body = '{' where id = 'damaged'`);
    const other = await open(location);
    const settled = await Promise.allSettled(
      ['damaged', 's'].flatMap((id) => [other.session(id), increment(other, id)]),
    );
    expect(settled.map(({ status }) => status === 'fulfilled')).toEqual([false, false, true, true]);
  });

  test('deferred records keep their place among updates, and end their lease at once', async () => {
    await create(store, 's', { newLeases: [aLease('l'), aLease('other')] });
    store.recordLater('s', aRecord('first'), 'l');
    expect(await store.lease('s', 'l')).toBeUndefined();
    const second = apply(store, 's', { records: [aRecord('second')] });
    store.recordLater('s', aRecord('third'));
    expect(await eventsOf(store, 's')).toEqual(['first', 'second', 'third']);
    await second;
    expect(await store.lapsed(5000, 10)).toEqual([{ sessionId: 's', leaseId: 'other' }]);
  });

  test('a deferred record is written with nobody asking for it', async () => {
    await create(store, 's');
    store.recordLater('s', aRecord('later'));
    const reader = await open(location, { readOnly: true });
    while ((await eventsOf(reader, 's')).length === 0) await sleep(10);
    expect(await eventsOf(reader, 's')).toEqual(['later']);
  });

  test('a deferred record for no session is logged, and holds up no other', async () => {
    await create(store, 's');
    store.recordLater('absent', aRecord('stray'));
    store.recordLater('s', aRecord('kept'));
    expect(await eventsOf(store, 's')).toEqual(['kept']);
    expect(log.error.mock.calls).toMatchObject([[{ sessionId: 'absent' }, expect.any(String)]]);
  });

  test('a long backlog is written before another call can start', async () => {
    await create(store, 's');
    times(10_000, () => store.recordLater('s', aRecord('later')));
    await store.session('s');
    expect(await query(location, 'select head_seq from sessions')).toEqual([{ head_seq: '10000' }]);
  });

  test('closing writes what is queued, and refuses what comes after', async () => {
    await create(store, 's');
    const counted = increment(store, 's');
    store.recordLater('s', aRecord('last'));
    await store.close();
    expect(await counted).toBe(1);
    await expect(store.session('s')).rejects.toMatchObject({ code: 'store_unavailable' });
    await expect(increment(store, 's')).rejects.toMatchObject({ code: 'store_unavailable' });
    expect(await eventsOf(await open(location, { exclusive: true }), 's')).toEqual([
      'counted',
      'last',
    ]);
  });

  test('while writes are blocked nothing is acknowledged, and afterwards nothing is lost', async () => {
    await create(store, 's');
    const unblock = await backend.blockWrites(location);
    store.recordLater('s', aRecord('deferred'));
    const refused = await Promise.allSettled([
      increment(store, 's'),
      store.update('s', (session) => ({ result: session.cardsRaised })),
      store.appendMessages('s', 0, [said('hello')]),
    ]);
    refused.push(...(await Promise.allSettled([store.session('s'), store.ping()])));
    expect(refused.map(({ reason }) => reason?.code)).toEqual(times(5, () => 'store_unavailable'));

    await unblock();
    expect(await store.session('s')).toMatchObject({ cardsRaised: 0 });
    expect(await eventsOf(store, 's')).toEqual(['deferred']);
    expect((await store.messages('s', all)).items).toEqual([]);
    expect(await increment(store, 's')).toBe(1);
  });

  test('closing says so if records could not be written', async () => {
    const closing = await openStore(location);
    await create(closing, 's');
    const unblock = await backend.blockWrites(location);
    closing.recordLater('s', aRecord('deferred'));
    await expect(closing.close()).rejects.toMatchObject({
      reason: expect.stringContaining('1 records were lost'),
    });
    await unblock();
  });

  test('any text survives, in ids too', async () => {
    const id = awkwardText;
    const owner = { id: awkwardText.repeat(500), verifier: awkwardText, actor: 'agent' };
    const session = aSession(id, { owner, name: awkwardText });
    const card = aCard(id, id, { subject: awkwardText });
    const records = [aRecord(awkwardText)];
    await apply(store, id, { session, records, newCards: [card], newLeases: [aLease(id)] });
    await store.appendMessages(id, 0, [{ role: id, content: { [id]: id } }]);
    await store.secret(id, async () => id);

    const reader = await open(location, { readOnly: true });
    expect((await reader.sessions(owner, all)).items).toEqual([session]);
    expect(await reader.card(id, id)).toEqual(card);
    expect(await eventsOf(reader, id)).toEqual([id]);
    expect(await reader.lapsed(5000, 10)).toEqual([
      { sessionId: id },
      { sessionId: id, leaseId: id },
    ]);
    expect((await reader.messages(id, all)).items).toEqual([
      { seq: 0, role: id, content: { [id]: id } },
    ]);
    expect(await reader.secret(id, async () => 'another')).toBe(id);
    expect(await faultsOf(reader)).toEqual([]);
    for (const alike of ['a', id.toWellFormed(), id.toUpperCase()]) {
      expect(await reader.session(alike)).toBeUndefined();
    }
  });

  test('of racing first callers, one makes a secret for all', async () => {
    const stores = [store, await open(location)];
    const got = await Promise.all(times(8, (i) => stores[i % 2].secret('key', async () => `${i}`)));
    expect(new Set(got).size).toBe(1);
  });

  test('a watcher hears of changed cards, and of nothing else, until it stops', async () => {
    const heard = [];
    store.watch(() => {
      throw new Error('A broken watcher fails no update.');
    });
    const stop = store.watch((id) => id && heard.push(id));
    await create(store, 'quiet', { records: [aRecord('opened')] });
    await create(store, 's', { newCards: [aCard('s', 'act-1')] });
    const cardStates = [{ id: 'act-1', state: 'allowed', expiresAt: 1 }];
    await apply(store, 's', { cardStates });
    stop();
    await apply(store, 's', { cardStates });
    expect(heard).toEqual(['s', 's']);
  });
});
