import { gist, sessionUnder, tool } from './support.js';

describe('audiences', () => {
  const rosters = {
    viewer: ['me@corp.example'],
    staff: ['ada@CORP.example', 'bob@corp.example'],
    'team/pay': ['ada@corp.example'],
    'room/1': ['ada@corp.example', 'eve@else.example'],
  };
  const services = { audience: ({ artifact }) => ({ members: rosters[artifact.selector] }) };
  const names = `
[policy.audience]
self = ["chat:viewer"]
internal = ["chat:staff"]
[policy.audience.group.pay]
within = "internal"
from = ["chat:team/pay"]
`;
  const provider = `
[externals.audience.chat]
url = "https://chat.example"
selectors = [{ template = "viewer", feeds = "self" }, { template = "staff", feeds = "internal" },
  { template = "team/<name>" }, { template = "room/<id>" }]
`;

  async function judge(held, key, wanted, directory) {
    const reads = held.map((union, i) =>
      tool(`read${i}`, `delta.audience = ${JSON.stringify(union)}`),
    );
    const sink = tool('sink', `requires.audience.${key} = ${JSON.stringify(wanted)}`);
    const session = await sessionUnder(reads.join('') + sink + directory, services);
    held.forEach((_union, i) => session.call(`read${i}`));
    return [session.call('sink').outcome === 'release', session.consults.length > 0];
  }

  test.each([
    // read so far, requirement, whether it is met, whether that takes the provider
    [[], 'contains', ['public'], true, false],
    [[['internal']], 'contains', ['public'], false, false],
    [[['internal']], 'contains', ['self'], true, false],
    [[['internal']], 'contains', ['@pay'], true, false],
    [[['@pay']], 'contains', ['@chat:team/pay'], true, false],
    [[['a@X.example', 'b']], 'contains', ['a@x.EXAMPLE'], true, false],
    [[['a@x.example']], 'contains', ['A@x.example'], false, false],
    [
      [
        ['a', 'b'],
        ['b', 'c'],
      ],
      'contains',
      ['b'],
      true,
      false,
    ],
    [
      [
        ['a', 'b'],
        ['b', 'c'],
      ],
      'contains',
      ['a', 'b'],
      false,
      false,
    ],
    [[['self']], 'contains', ['internal'], false, true],
    [[['internal']], 'contains', ['ada@corp.example', 'me@corp.example'], true, true],
    [[['internal']], 'contains', ['@chat:room/1'], false, true],
    [[['internal', 'eve@else.example']], 'contains', ['@chat:room/1'], true, true],
    [[['internal'], ['@chat:room/1']], 'contains', ['@pay'], true, true],
    [[['internal'], ['@chat:room/1']], 'contains', ['bob@corp.example'], false, true],
    [[], 'within', ['internal'], false, false],
    [[], 'within', ['public'], true, false],
    [[['self']], 'within', ['internal'], true, false],
    [[['@pay']], 'within', ['internal'], true, false],
    [[['@chat:room/1']], 'within', ['internal'], false, true],
    [[['internal'], ['@chat:room/1']], 'within', ['@pay'], true, true],
  ])('after %j, %s %j is %s', async (held, key, wanted, isMet, asks) => {
    expect(await judge(held, key, wanted, names + provider)).toEqual([isMet, asks]);
    // With no provider, what symbols do not settle is denied.
    expect(await judge(held, key, wanted, names)).toEqual([isMet && !asks, false]);
  });

  const mail =
    tool('read', 'delta.audience = ["@chat:room/$id"]') +
    tool('send', 'requires.audience.contains = ["$to"]') +
    tool('late', 'requires = { audience.contains = ["$to"], effects.contains = ["never"] }') +
    names +
    provider;

  test.each([
    ['send', { to: 'eve@ELSE.example' }, 'release'],
    ['send', { to: ['eve@else.example', '@pay'] }, 'release'],
    ['send', { to: ['eve@else.example', 'bob@corp.example'] }, 'deny flow'],
    ['send', { to: 'eve@else.example, bob@corp.example' }, 'deny flow'],
    ['send', { to: 'public' }, 'deny flow'],
    ['send', { to: '@nobody' }, 'invalid'],
    ['send', { to: [] }, 'invalid'],
    ['send', { to: 7 }, 'invalid'],
    ['send', {}, 'invalid'],
    ['read', {}, 'invalid'],
    ['read', { id: '1/../2' }, 'invalid'],
  ])('$arg: %s %j is %s', async (name, args, expected) => {
    const session = await sessionUnder(mail, services);
    session.call('read', { id: '1' });
    expect(gist(session.call(name, args))).toBe(expected);
  });

  test('a provider is not asked after a hard gap, and its garbage is no denial', async () => {
    const session = await sessionUnder(mail, { audience: () => ({ members: 'ada' }) });
    session.call('read', { id: '1' });
    expect(gist(session.call('late', { to: 'ada' }))).toBe('deny flow');
    expect(session.consults).toEqual([]);
    expect(gist(session.call('send', { to: 'ada' }))).toBe('unanswered');
    expect(session.consults).toMatchObject([{ name: 'chat', artifact: { selector: 'room/1' } }]);
  });
});

test("a requirement is tested before the call's own delta", async () => {
  const session = await sessionUnder(
    tool('t', 'requires.trust = "trusted"', 'delta.trust = "suspicious"'),
  );
  expect([session.call('t'), session.call('t')].map(gist)).toEqual(['release', 'deny flow']);
});

describe('effects', () => {
  const toml =
    tool('backup', 'effects = ["saved"]') +
    tool('after', 'requires.effects.contains = ["saved"]') +
    tool('before', 'requires.effects.excludes = ["saved"]');

  test.each([
    // the outcomes of one call, whether it counts for `contains`, whether `excludes` still passes
    [[], false, false],
    [['completed'], true, false],
    [['failed'], false, true],
    [['unknown'], false, false],
    [['unknown', 'completed'], true, false],
  ])('a call that ends %j', async (outcomes, ...expected) => {
    const session = await sessionUnder(toml);
    const release = session.begin('backup');
    for (const outcome of outcomes) session.end(release, outcome);
    expect(['after', 'before'].map((name) => gist(session.call(name)) === 'release')).toEqual(
      expected,
    );
  });

  test('one of two calls failing leaves the other in flight', async () => {
    const session = await sessionUnder(toml);
    const [first, second] = [session.begin('backup'), session.begin('backup')];
    session.end(first, 'failed');
    expect(gist(session.call('before'))).toBe('deny flow');
    session.end(second, 'failed');
    expect(gist(session.call('before'))).toBe('release');
  });

  test('the denial names the tool to call first, whose repeats then change nothing', async () => {
    const session = await sessionUnder(toml);
    expect(session.call('after').feedback).toContain(
      '"saved" first, from a successful call of backup',
    );
    session.call('backup');
    const { flow } = session;
    session.call('backup');
    expect(session.flow).toBe(flow);
  });
});

describe('an annotator', () => {
  const toml = (keys) => `
${tool('t', 'annotator = "judge"', 'description = "Reads."')}
${tool('other', 'effects = ["sent"]', 'delta.audience = ["ada"]', 'requires.attention = ["blocked"]')}
[[policy.deny]]
tool = "t(id:0)"
[[policy.annotator]]
name = "judge"
${keys}
[externals.annotators.judge]
url = "https://judge.example"`;
  const answer = ({ requires = {}, ...rest } = {}) => ({
    delta: {},
    emits: [],
    requires: { history: [], attention: [], ...requires },
    ...rest,
  });

  test.each([
    ['', answer(), 'release'],
    [
      '',
      answer({ delta: { audience: 'public' }, requires: { history: [{ excludes: 'sent' }] } }),
      'release',
    ],
    ['', answer({ requires: { history: [{ contains: 'sent' }] } }), 'deny flow'],
    ['', answer({ requires: { attention: ['blocked'] } }), 'deny flow'],
    ['', answer({ requires: { audience: { within: ['ada'] } } }), 'deny flow'],
    ['', answer({ delta: { audience: ['bob'] } }), 'unanswered'],
    ['', answer({ emits: ['undeclared'] }), 'unanswered'],
    ['', answer({ delta: { trust: null } }), 'unanswered'],
    ['', answer({ extra: 1 }), 'unanswered'],
    ['', { delta: {}, requires: {}, emits: [] }, 'unanswered'],
    ['ranks = ["suspicious"]', answer({ delta: { trust: 'trusted' } }), 'unanswered'],
    ['marks = []', answer({ requires: { attention: ['blocked'] } }), 'unanswered'],
    ['audiences = []', answer({ delta: { audience: ['internal'] } }), 'unanswered'],
    [
      'audiences = ["@chat:room/$id"]',
      answer({ delta: { audience: ['@chat:room/7'] } }),
      'release',
    ],
    [
      'audiences = ["@chat:room/$id"]',
      answer({ delta: { audience: ['@chat:room/8'] } }),
      'unanswered',
    ],
  ])('bounded by `%s` answers %j: %s', async (keys, given, expected) => {
    const session = await sessionUnder(toml(keys), { annotation: () => given });
    expect(gist(session.call('t', { id: '7' }))).toBe(expected);
  });

  test('gives the label and effects of the call', async () => {
    const given = answer({ delta: { trust: 'suspicious', audience: ['ada'] }, emits: ['sent'] });
    const session = await sessionUnder(toml(''), { annotation: () => given });
    session.call('t');
    expect(session.flow).toMatchObject({
      label: { trust: 'suspicious', audience: [['ada']] },
      effects: { recorded: ['sent'] },
    });
  });

  test.each([
    ['', { name: 't', description: 'Reads.', arguments: { id: '7', more: 1 } }],
    [
      'inputs = { who = "$tool_call.arguments.id", via = "$tool_call.name" }',
      { who: '7', via: 't' },
    ],
  ])('with `%s` is sent %j, and nothing after a hard gap', async (keys, args) => {
    const session = await sessionUnder(toml(keys), { annotation: () => answer() });
    session.call('t', { id: '0' });
    session.call('t', { id: '7', more: 1 });
    expect(session.consults.map(({ artifact }) => artifact)).toEqual([{ args }]);
  });
});
