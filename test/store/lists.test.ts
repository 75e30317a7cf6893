import { sql } from 'kysely';
import { parseJson, stringifyJson } from '../../src/core/json.js';
import { fillSearchColumns, fillTopics } from '../../src/store/search.js';
import { backend } from './backend.js';
import {
  aCard,
  ada,
  aLease,
  all,
  apply,
  aRecord,
  aSession,
  awkwardText,
  create,
  everyPage,
  open,
  said,
  times,
} from './fixtures.js';

const namesake = { ...ada, verifier: 'validate' };
const pick = (field) => (pages) => pages.map((items) => items.map((item) => item[field]));
const cursorOf = (position) => Buffer.from(JSON.stringify(position)).toString('base64url');

describe('lists', () => {
  let store;
  beforeEach(async () => {
    store = await open(await backend.newLocation(), { exclusive: true });
  });

  test('open sessions come newest first, of all owners or of one', async () => {
    const sessions = [
      aSession('a', { createdAt: 1 }),
      aSession('b', { createdAt: 2 }),
      aSession('c', { createdAt: 2, owner: namesake }),
      aSession('d', { createdAt: 2, owner: { ...ada, actor: 'agent' } }),
      aSession('gone', { createdAt: 3 }),
      aSession('gone', { createdAt: 3, closed: true }),
    ];
    for (const session of sessions) await apply(store, session.id, { session });
    const ids = (owner) => everyPage((page) => store.sessions(owner, page), 2).then(pick('id'));
    expect(await ids(undefined)).toEqual([
      ['d', 'c'],
      ['b', 'a'],
    ]);
    expect(await ids(ada)).toEqual([['d', 'b'], ['a']]);
    expect(await ids(namesake)).toEqual([['c']]);
  });

  test('rows from before the search columns are found once those are filled', async () => {
    const fields = { name: `codex:${awkwardText}`, flow: { taintSources: ['fetch'] } };
    const records = [
      aRecord('denied'),
      aRecord('allowed', { why: 'The call is safe.', subject: '"kind":"taint"' }),
    ];
    await apply(store, 's', { session: aSession('s', fields), records });
    const found = async () =>
      [
        await store.sessions(undefined, { ...all, owner: ada.id, tainted: true }),
        await store.sessions(undefined, { ...all, conversation: { id: awkwardText } }),
        await store.records('s', { ...all, only: 'denials' }),
        await store.records('s', { ...all, only: 'taint' }),
      ].map(({ items }) => items.length);
    const run = (text) => store.inspect((db) => sql.raw(text).execute(db));
    expect(await found()).toEqual([1, 1, 1, 0]);

    await run(`update sessions set owner_id = '', conversation = null, tainted = 0`);
    await run('update records set topic = null');
    expect(await found()).toEqual([0, 0, 0, 0]);
    await store.inspect(fillSearchColumns);
    for (const statement of fillTopics) await run(statement);
    expect(await found()).toEqual([1, 1, 1, 0]);
  });

  test('cards raised in one millisecond keep their order', async () => {
    const ids = times(12, (index) => `act-${index + 1}`);
    for (const id of ids) await create(store, 's', { newCards: [aCard('s', id)] });
    const oldestFirst = (page) => store.liveCards({ states: ['pending'], now: 0 }, page);
    expect(pick('id')(await everyPage(oldestFirst, 5)).flat()).toEqual(ids);
    const newestFirst = await everyPage((page) => store.cards('s', page), 5);
    expect(pick('id')(newestFirst).flat()).toEqual(ids.toReversed());
  });

  describe('with cards in several states', () => {
    beforeEach(async () => {
      await create(store, 's', {
        newCards: [
          aCard('s', 'pending', { raisedAt: 2 }),
          aCard('s', 'allowed', { raisedAt: 3, state: 'allowed' }),
          aCard('s', 'declined', { raisedAt: 4, state: 'declined', expiresAt: 101 }),
          aCard('s', 'overdue', { expiresAt: 100 }),
        ],
        newLeases: [aLease('overdue', 100), aLease('running', 101)],
      });
      const session = aSession('t', { owner: namesake });
      await apply(store, 't', { session, newCards: [aCard('t', 'theirs', { raisedAt: 1 })] });
    });

    test.each([
      [{ states: ['pending'] }, ['theirs', 'pending']],
      [{ states: ['pending', 'allowed'], sessionId: 's' }, ['pending', 'allowed']],
      [{ states: ['pending'], owner: namesake }, ['theirs']],
      [{ states: ['pending'], owner: namesake, sessionId: 's' }, []],
      [{ states: ['allowed', 'declined'] }, ['allowed', 'declined']],
      [{ states: [] }, []],
    ])('liveCards(%j) gives %j', async (filter, expected) => {
      const { items } = await store.liveCards({ ...filter, now: 100 }, all);
      expect(items.map(({ id }) => id)).toEqual(expected);
    });

    test('only unexpired pending cards are counted', async () => {
      expect(await store.countPendingCards(99)).toBe(3);
      expect(await store.countPendingCards(100)).toBe(2);
    });

    test('what has lapsed is listed until it is dealt with', async () => {
      expect(await store.lapsed(99, 10)).toEqual([]);
      const lapsed = [{ sessionId: 's' }, { sessionId: 's', leaseId: 'overdue' }];
      expect(await store.lapsed(100, 10)).toEqual(lapsed);
      expect(await store.lapsed(100, 1)).toHaveLength(1);
      await apply(store, 's', {
        cardStates: [{ id: 'overdue', state: 'expired', expiresAt: 100 }],
        endedLeases: ['overdue', 'running'],
      });
      expect(await store.lapsed(101, 10)).toEqual([]);
    });
  });

  test('records page in either direction', async () => {
    await create(store, 's', { records: times(5, () => aRecord('allowed')) });
    const seqs = (newestFirst) =>
      everyPage((page) => store.records('s', { ...page, newestFirst }), 2).then(pick('seq'));
    expect(await seqs(false)).toEqual([[1, 2], [3, 4], [5]]);
    expect(await seqs(true)).toEqual([[5, 4], [3, 2], [1]]);
  });

  test.each([
    '',
    'nonsense',
    cursorOf(null),
    cursorOf(['1']),
    cursorOf([1.5]),
    cursorOf([1e30]),
    cursorOf([1, '\0']),
    cursorOf([1, 2, 3, 4]),
  ])('the cursor %j is a bad request', async (after) => {
    const page = { after, limit: 10 };
    const settled = await Promise.allSettled([
      store.sessions(undefined, page),
      store.cards('s', page),
      store.liveCards({ states: ['pending'], now: 0 }, page),
      store.records('s', page),
      store.messages('s', page),
    ]);
    expect(settled.map(({ reason }) => reason?.code)).toEqual(times(5, () => 'bad_request'));
  });

  test('a page of large cards or messages is cut short, and the next goes on', async () => {
    const text = 'é'.repeat(1.5 * 1024 * 1024);
    await create(store, 's', { newCards: times(5, (i) => aCard('s', `${i}`, { subject: text })) });
    await store.appendMessages(
      's',
      0,
      times(5, () => said(text)),
    );
    const cards = await everyPage((page) => store.cards('s', page));
    expect(pick('id')(cards)).toEqual([['4'], ['3'], ['2'], ['1'], ['0']]);
    const messages = await everyPage((page) => store.messages('s', page));
    expect(pick('seq')(messages)).toEqual([[0], [1], [2], [3], [4]]);
  });

  describe('messages', () => {
    const history = async () => (await store.messages('s', all)).items.map((m) => m.content);
    const append = (from, ...contents) => store.appendMessages('s', from, contents.map(said));
    const first = { a: 1, b: 2 };
    beforeEach(async () => {
      await create(store, 's');
      await append(0, first, 'two');
    });

    test.each([
      ['a tail', 2, ['three'], [first, 'two', 'three']],
      ['a repeat', 0, [first], [first, 'two']],
      ['a repeat with its keys in another order', 0, [{ b: 2, a: 1 }], [first, 'two']],
      ['a repeat that goes on', 1, ['two', null], [first, 'two', null]],
      ['nothing', 2, [], [first, 'two']],
    ])('%s is accepted', async (_name, from, contents, expected) => {
      expect(await append(from, ...contents)).toEqual({ length: expected.length });
      expect(await history()).toEqual(expected);
    });

    test.each([
      ['a hole', 3, ['four']],
      ['a hole far away', Number.MAX_SAFE_INTEGER, ['far', 'farther']],
      ['a different message', 1, ['deux', 'three']],
    ])('%s is a conflict, and changes nothing', async (_name, from, contents) => {
      const conflict = { code: 'conflict', fields: { length: 2 } };
      await expect(append(from, ...contents)).rejects.toMatchObject(conflict);
      expect(await history()).toEqual([first, 'two']);
    });

    test('of two tails at one position, the first wins', async () => {
      const settled = await Promise.allSettled([append(2, 'x'), append(2, 'y'), append(2, 'x')]);
      expect(settled.map(({ status }) => status)).toEqual(['fulfilled', 'rejected', 'fulfilled']);
      expect(await history()).toEqual([first, 'two', 'x']);
    });

    test.each(['9007199254740993', '{"z":[1.0,1e400,-0],"__proto__":1.10}'])(
      '%s keeps its digits',
      async (content) => {
        await store.appendMessages('s', 2, [parseJson(`{"role":"tool","content":${content}}`, 9)]);
        const { items } = await store.messages('s', all);
        expect(stringifyJson(items[2])).toBe(`{"seq":2,"role":"tool","content":${content}}`);
      },
    );

    test('a deleted session loses its history, and takes none until it is opened again', async () => {
      const closing = { session: aSession('s', { closed: true }), dropMessages: true };
      const settled = await Promise.allSettled([
        append(2, 'before'),
        apply(store, 's', closing),
        append(0, 'straggler'),
        create(store, 's'),
        append(0, 'anew'),
      ]);
      expect(settled[2].reason).toMatchObject({ code: 'not_found' });
      expect(await history()).toEqual(['anew']);
    });
  });
});
