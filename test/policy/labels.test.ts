import fc from 'fast-check';
import { admit, clearTaint, hasNarrowed, isTainted, showLabel } from '../../src/policy/index.js';
import { narrow, toAudience, toUnion } from '../../src/policy/label.js';
import { gist, policyOf, sessionUnder, tool } from './support.js';

describe('narrowing', () => {
  const chain = ['low', 'middle', 'high'];
  const terms = ['public', 'self', 'internal', 'ada', 'bob', 'eve', '@staff', '@chat:room/1'];
  const top = { trust: 'high', audience: [] };
  const meet = (a, b) => narrow(chain, a, b);
  const delta = fc.record({
    trust: fc.constantFrom(...chain),
    audience: fc.subarray(terms).map((some) => toAudience(toUnion(some))),
  });
  const label = fc.array(delta, { maxLength: 4 }).map((deltas) => deltas.reduce(meet, top));
  const holds = (law) =>
    fc.assert(fc.property(label, label, label, law), { seed: 5, numRuns: 2000 });

  test('is commutative', () => holds((a, b) => expect(meet(a, b)).toEqual(meet(b, a))));

  test('is associative', () =>
    holds((a, b, c) => expect(meet(meet(a, b), c)).toEqual(meet(a, meet(b, c)))));

  test('is idempotent, and then gives back the same object', () =>
    holds((a, b) => {
      const met = meet(a, b);
      expect(meet(a, a)).toBe(a);
      expect(meet(met, b)).toBe(met);
    }));

  test('never widens: it keeps the lower rank and just the readers of both, whoever is in a group', () => {
    const reader = fc
      .tuple(
        fc.constantFrom('ada', 'bob', 'zed'),
        fc.subarray(['self', 'internal', '@staff', '@chat:room/1']),
      )
      .map(([name, groups]) => [name, ...groups, ...(groups.includes('self') ? ['internal'] : [])]);
    const mayRead = (is, { audience }) =>
      audience.every((union) => union.some((term) => is.includes(term)));
    const rank = ({ trust }) => chain.indexOf(trust);
    fc.assert(
      fc.property(label, label, reader, (a, b, is) => {
        expect(rank(meet(a, b))).toBe(Math.min(rank(a), rank(b)));
        expect(mayRead(is, meet(a, b))).toBe(mayRead(is, a) && mayRead(is, b));
      }),
      { seed: 5, numRuns: 2000 },
    );
  });

  test('a label that names ever more audiences ends as one for nobody, and stops growing', () => {
    const rooms = Array.from({ length: 1000 }, (_, i) => ({ audience: [[`@chat:room/${i}`]] }));
    expect(rooms.slice(0, 256).reduce(meet, top).audience).toHaveLength(256);
    expect(rooms.reduce(meet, top).audience).toEqual([[]]);
  });
});

test.each([
  [[], 'public'],
  [[['internal']], ['internal']],
  [[['@a'], ['@b']], { allOf: [['@a'], ['@b']] }],
])('the audience %j is shown as %j', (audience, shown) => {
  expect(showLabel({ trust: 'trusted', audience })).toEqual({ trust: 'trusted', audience: shown });
});

describe('taint', () => {
  const tools =
    tool('web', 'risk = "safe"') +
    tool('mail', 'risk = "safe"') +
    tool('hr', 'delta = { audience = ["internal"] }') +
    tool('edit', 'risk = "mutating"', 'delta = {}');

  test('names its sources in order, and a repeat leaves the very same flow', async () => {
    const session = await sessionUnder(tools);
    const clean = session.flow;
    session.call('edit');
    expect(session.flow).toBe(clean);
    session.call('web');
    session.call('mail');
    const tainted = session.flow;
    expect(tainted.taintSources).toEqual(['mail', 'web']);
    expect(session.call('web').flow).toBe(tainted);
  });

  test('a clear restores trust only, and a result that comes after it taints again', async () => {
    const session = await sessionUnder(tools);
    const { policy } = session;
    session.call('hr');
    const { passage } = session.begin('web');
    const cleared = clearTaint(policy, session.flow);
    expect(cleared).toMatchObject({
      label: { trust: 'trusted', audience: [['internal']] },
      taintSources: [],
    });
    expect([isTainted(policy, cleared), hasNarrowed(cleared)]).toEqual([false, true]);
    expect(clearTaint(policy, cleared)).toBe(cleared);
    expect(admit(policy, cleared, passage)).toEqual(session.flow);
  });

  test('is measured from the rank that the session started at', async () => {
    const session = await sessionUnder(
      `trust_chain = ["low", "middle", "high"]\ndeployment.starting_label.trust = "middle"\n${tools}` +
        tool('vendor', 'delta = { trust = "middle" }'),
    );
    session.call('vendor');
    expect(gist(session.call('edit'))).toBe('ask risk');
    session.call('web');
    expect(gist(session.call('edit'))).toBe('ask risk flow');
    expect(clearTaint(session.policy, session.flow).label.trust).toBe('middle');
  });

  test.each([
    ['renames the ranks', '["low", "high"]'],
    ['reverses them', '["trusted", "suspicious"]'],
    ['drops the lowest', '["trusted", "verified"]'],
    ['drops the highest', '["hostile", "suspicious"]'],
    ['adds one between', '["suspicious", "vendor", "trusted"]'],
  ])('outlasts a reload that %s, and can still be cleared', async (_name, chain) => {
    const [before, after] = [await sessionUnder(tools), await sessionUnder(tools)];
    const policy = await policyOf(`trust_chain = ${chain}\n${tools}`);
    before.call('web');
    before.policy = after.policy = policy;
    after.call('web');
    for (const session of [before, after]) {
      expect(gist(session.call('edit'))).toBe('ask risk flow');
      session.flow = clearTaint(policy, session.flow);
      expect(gist(session.call('edit'))).toBe('ask risk');
    }
  });

  test('a rank that the policy no longer has counts as the lowest', async () => {
    const session = await sessionUnder(tools);
    session.policy = await policyOf(
      'trust_chain = ["low", "high"]\n' +
        tool('any', 'requires.trust = "low"') +
        tool('picky', 'requires.trust = "high"'),
    );
    expect([session.call('any'), session.call('picky')].map(gist)).toEqual([
      'release',
      'deny flow',
    ]);
  });
});
