import fc from 'fast-check';
import { parseJson, stringifyJson } from '../../src/core/json.js';
import { clearTaint, outputConsult, sanitizedBody } from '../../src/policy/index.js';
import {
  authority,
  gist,
  HITL,
  policyOf,
  sanitizer,
  Session,
  sessionUnder,
  tool,
} from './support.js';

const approving = { authority: () => ({ ruling: 'approve' }) };
const spoil = tool(
  'spoil',
  'delta = { trust = "suspicious", audience = ["internal"] }',
  'effects = ["sent"]',
);
const toPublic = 'audience = { from = ["internal"], to = ["public"] }';

async function spoiled(toml, services = approving) {
  const session = await sessionUnder(toml + spoil, services);
  session.call('spoil');
  return session;
}

describe('an authority', () => {
  test.each([
    // requirement, permits, the authority's tags, whether it is offered
    ['trust = "trusted"', 'trust_below = "trusted"', '[]', true],
    ['trust = "trusted"', 'trust_below = "suspicious"', '[]', false],
    ['trust = "trusted"', 'trust_below = "trusted"', '["mail", "x"]', true],
    ['trust = "trusted"', 'trust_below = "trusted"', '["x"]', false],
    ['audience.contains = ["eve"]', 'audience_missing = ["public"]', '[]', true],
    ['audience.contains = ["eve", "self"]', 'audience_missing = ["eve"]', '[]', true],
    ['audience.contains = ["public"]', 'audience_missing = ["eve"]', '[]', false],
    ['audience.contains = ["eve"]', 'audience_missing = ["public"]', '["x"]', false],
    ['audience.within = ["self"]', 'audience_missing = ["public"]', '[]', false],
    ['effects.excludes = ["sent"]', 'effects_containing = ["sent"]', '[]', true],
    ['effects.excludes = ["sent"]', 'effects_containing = ["sent"]', '["x"]', false],
    ['effects.contains = ["saved"]', 'effects_containing = ["saved"]', '[]', false],
    ['attention = ["legal"]', 'attention = ["legal"]', '["x"]', true],
    ['attention = ["legal"]', 'attention = ["*"]', '[]', true],
    ['attention = ["blocked"]', 'attention = ["*"]', '[]', false],
    ['attention = ["legal"], trust = "trusted"', 'attention = ["*"]', '[]', false],
  ])('for { %s } with { %s } and tags %s: %s', async (requires, permits, tags, isOffered) => {
    const session = await spoiled(
      tool('t', 'tags = ["mail"]', `requires = { ${requires} }`) +
        authority('lead', permits, undefined, tags),
    );
    expect(gist(session.call('t'))).toBe(isOffered ? 'offers lead' : 'deny flow');
  });

  const send = tool('send', 'requires = { trust = "trusted", audience.contains = ["public"] }');
  const permits = 'trust_below = "trusted", audience_missing = ["public"]';

  test('approves one run, and is told the call and what it lacks', async () => {
    const session = await spoiled(send + authority('lead', permits));
    const { flow } = session;
    const denied = session.call('send', { to: 'eve' });
    expect(denied.feedback).toMatch(/repeat exactly the same call: authority "lead"/);
    session.take(denied, 'lead');
    expect(session.consults[0].artifact).toEqual({
      tool: 'send',
      arguments: { to: 'eve' },
      requirements: [
        { kind: 'trust', required: 'trusted' },
        { kind: 'audience', required: 'public' },
      ],
    });
    expect(session.repeat(denied).flow).toBe(flow);
    expect(gist(session.repeat(denied))).toBe('offers lead');
  });

  test.each([
    [
      { ruling: 'deny', reason: 'Not today' },
      { outcome: 'deny', offers: [], feedback: expect.stringContaining('Not today') },
    ],
    [{ ruling: 'yes' }, { outcome: 'unanswered' }],
  ])('that answers %j releases nothing', async (answer, expected) => {
    const session = await spoiled(send + authority('lead', permits), { authority: () => answer });
    const denied = session.call('send');
    expect(session.take(denied, 'lead')).toMatchObject(expected);
    expect(gist(session.repeat(denied))).toBe('offers lead');
  });

  test('has no say once the label narrows further, or a reload takes its permit', async () => {
    const toml = send + tool('secret', 'delta.audience = ["self"]');
    const session = await spoiled(toml + authority('lead', permits));
    const denied = session.call('send');
    session.take(denied, 'lead');
    session.call('secret');
    expect(session.take(denied, 'lead').outcome).toBe('stale');
    const again = session.repeat(denied);
    expect(gist(again)).toBe('offers lead');
    session.take(again, 'lead');
    session.policy = await policyOf(toml + authority('other', permits));
    expect(gist(session.repeat(denied))).toBe('offers other');
  });

  const edit = tool('edit', 'risk = "mutating"', 'requires.attention = ["legal"]');

  test('that is a lone person shares one card with the other gaps', async () => {
    const session = await spoiled(edit + authority('ada', 'attention = ["legal"]', HITL));
    const card = session.call('edit');
    expect([gist(card), card.authorities]).toEqual(['ask risk flow flow', ['ada']]);
    session.allow(card);
    expect(gist(session.repeat(card))).toBe('release');
  });

  test('that is a person among others is offered, and then raises that one card', async () => {
    const session = await spoiled(
      edit + authority('ada', 'attention = ["*"]', HITL) + authority('bot', 'attention = ["*"]'),
    );
    const denied = session.call('edit');
    expect(gist(denied)).toBe('offers ada bot');
    const card = session.take(denied, 'ada');
    expect(gist(card)).toBe('ask risk flow flow');
    session.allow(card);
    expect(gist(session.repeat(denied))).toBe('release');
  });
});

describe('a result that would narrow the label', () => {
  const confined = 'deployment.confined_results = ["t"]\n';
  const internal = 'delta.audience = ["internal"]';
  const out = (permits, tags) => sanitizer('scrub', 'tool_output', permits, tags);
  const vouch = 'trust = { from = "suspicious", to = "trusted" }';

  test.each([
    ['is accepted at once', tool('t', internal) + out(toPublic), 'release'],
    [
      'is confirmed on request',
      `deployment.confirm_narrowing = true\n${tool('t', internal)}`,
      'offers accept',
    ],
    ['is confirmed if confined', confined + tool('t', internal), 'offers accept'],
    ['is no gap if it narrows nothing', confined + tool('t', 'delta.trust = "trusted"'), 'release'],
    [
      'can be withheld if it has effects',
      confined + tool('t', internal, 'effects = ["e"]'),
      'offers accept withhold',
    ],
    ['can be sanitized', confined + tool('t', internal) + out(toPublic), 'offers accept scrub'],
    [
      'can be vouched for',
      confined + tool('t', 'risk = "safe"') + out(vouch),
      'offers accept scrub',
    ],
    [
      'not under other tags',
      confined + tool('t', internal) + out(toPublic, '["x"]'),
      'offers accept',
    ],
    [
      'not from a narrower audience',
      confined + tool('t', 'delta.audience = ["self"]') + out(toPublic),
      'offers accept',
    ],
    ['not where it would not help', confined + tool('t', internal) + out(vouch), 'offers accept'],
  ])('%s', async (_name, toml, expected) => {
    expect(gist((await sessionUnder(toml)).call('t'))).toBe(expected);
  });

  const ticket =
    confined +
    tool('t', 'delta = { trust = "suspicious", audience = ["internal"] }', 'effects = ["e"]') +
    out(toPublic);

  test.each([
    ['accept', { kind: 'stream' }, { trust: 'suspicious', audience: [['internal']] }],
    ['scrub', { kind: 'sanitize', sanitizer: 'scrub' }, { trust: 'suspicious', audience: [] }],
    ['withhold', { kind: 'withhold' }, { trust: 'trusted', audience: [] }],
  ])('taking %s gives %j and the label %j', async (name, delivery, label) => {
    const session = await sessionUnder(ticket);
    const denied = session.call('t');
    session.take(denied, name);
    expect(session.repeat(denied).passage.delivery).toEqual(delivery);
    expect(session.flow).toMatchObject({ label, effects: { recorded: ['e'] } });
  });

  test('is refused on a way in that cannot hold it back', async () => {
    expect(gist((await sessionUnder(ticket)).call('t', {}, { canHoldResult: false }))).toBe(
      'deny flow',
    );
  });

  test('goes to its sanitizer, whose answer must be a body', async () => {
    const session = await sessionUnder(ticket);
    const denied = session.call('t');
    session.take(denied, 'scrub');
    expect(outputConsult(session.policy, session.repeat(denied).passage, 'raw')).toMatchObject({
      name: 'scrub',
      declaration: { on: 'tool_output', permits: { audience: { to: ['public'] } } },
      artifact: { tool: 't', body: 'raw' },
    });
    expect([{ body: '' }, { body: 1 }, {}].map(sanitizedBody)).toEqual(['', undefined, undefined]);
  });
});

describe('an input sanitizer', () => {
  const toml =
    tool('send(to:boss)', 'requires.audience.contains = ["public"]') +
    tool('send', 'tags = ["mail"]', 'requires.audience.contains = ["$to"]') +
    sanitizer(
      'scrub',
      'tool_input',
      'audience = { from = ["internal"], to = ["eve", "boss"] }',
      '["mail"]',
    ) +
    '[[policy.deny]]\ntool = "send(text:forbidden)"\n';

  test.each([
    ['{"to":"eve","text":"clean"}', 'release'],
    ['{"to":"mallory"}', 'deny flow'],
    ['{"to":"boss"}', 'deny flow'],
    ['{"to":"eve","text":"forbidden"}', 'deny denylist'],
    ['{"text":"clean"}', 'invalid'],
    ['{"to":"eve","to":"mallory"}', 'unanswered'],
    ['["eve"]', 'unanswered'],
  ])('rewrites the call to %s, which is judged afresh: %s', async (body, expected) => {
    const session = await spoiled(toml, { sanitizer: () => ({ body }) });
    const denied = session.call('send', { to: 'eve', text: 'secret' });
    session.take(denied, 'scrub');
    expect(gist(session.repeat(denied))).toBe(expected);
  });

  test('is not offered for readers beyond its `to`', async () => {
    expect(gist((await spoiled(toml)).call('send', { to: 'mallory' }))).toBe('deny flow');
  });

  test("keeps a number's digits both ways", async () => {
    const written = '{"to":"eve","n":9007199254740993}';
    const session = await spoiled(toml, { sanitizer: ({ artifact }) => ({ body: artifact.body }) });
    const denied = session.call('send', parseJson(written, 8));
    session.take(denied, 'scrub');
    expect(stringifyJson(session.repeat(denied).arguments)).toBe(written);
  });

  test('comes first, so that each later cover is of what will run, and none is lost', async () => {
    let text = 'clean';
    const session = await spoiled(
      'deployment.confined_results = ["post"]\n' +
        tool(
          'post',
          'risk = "mutating"',
          'delta.audience = ["self"]',
          'requires = { audience.contains = ["public"], attention = ["legal"] }',
        ) +
        sanitizer('scrub', 'tool_input', toPublic) +
        authority('lead', 'attention = ["legal"]'),
      { ...approving, sanitizer: () => ({ body: JSON.stringify({ text }) }) },
    );
    const first = session.call('post', { text: 'secret' });
    expect(gist(first)).toBe('offers scrub');
    session.take(first, 'scrub');
    const second = session.repeat(first);
    expect(gist(second)).toBe('offers lead accept');
    session.take(second, 'accept');
    session.take(second, 'lead');
    expect(session.consults.at(-1).artifact.arguments).toEqual({ text: 'clean' });
    const card = session.repeat(first);
    expect(card).toMatchObject({ outcome: 'ask', arguments: { text: 'clean' } });
    session.allow(card);

    text = 'something else';
    expect(gist(session.repeat(first))).toBe('offers lead');
    text = 'clean';
    expect(session.repeat(first)).toMatchObject({
      outcome: 'release',
      arguments: { text: 'clean' },
    });
    expect(session.covers).toEqual([]);
  });
});

test('no sequence of calls, offers, approvals and grants releases a call with a hard gap', async () => {
  const soft = 'risk = "mutating"\ndelta = {}\nafter_taint = "grant"';
  const policy = await policyOf(
    'deployment.confined_results = ["spoil"]\n' +
      spoil +
      tool('save', 'effects = ["saved"]') +
      tool('wipe', 'risk = "dangerous"') +
      tool('sh', soft, 'shell = "command"') +
      tool('blocked', soft, 'requires.attention = ["blocked", "legal"]') +
      tool('deploy', soft, 'requires = { effects.contains = ["saved"], attention = ["legal"] }') +
      tool('inside', soft, 'requires.audience.within = ["internal"]') +
      tool('picky', soft, 'requires.trust = "trusted"') +
      tool(
        'send',
        soft,
        'requires = { audience.contains = ["public"], effects.excludes = ["sent"] }',
      ) +
      authority('ada', 'attention = ["*"], audience_missing = ["public"]', HITL) +
      authority('bot', 'attention = ["*"], effects_containing = ["sent", "saved"]') +
      sanitizer('in', 'tool_input', toPublic) +
      sanitizer('out', 'tool_output', toPublic) +
      '[[policy.deny]]\ntool = "*(path:/etc/*)"',
  );
  const always = () => true;
  const never = () => false;
  // Each call, and when it has a hard gap, stated apart from the code under test.
  const calls = [
    [['spoil'], never],
    [['save'], never],
    [['send'], never],
    [['sh', { command: 'git commit' }], never],
    [['send', { path: '/etc/passwd' }], always],
    [['sh', { command: 'git commit && git push' }], always],
    [['sh', { command: 'rm -fr /' }], always],
    [['wipe'], always],
    [['blocked'], always],
    [['deploy'], ({ effects }) => !effects.recorded.includes('saved')],
    [['inside'], ({ label }) => label.audience.length === 0],
    [['picky'], ({ label }) => label.trust !== 'trusted'],
  ];
  const released = new Set();

  const move = fc.tuple(
    fc.constantFrom('call', 'call', 'answer', 'answer', 'repeat', 'forge', 'clear'),
    fc.nat(),
    fc.nat(),
  );
  fc.assert(
    fc.property(fc.array(move, { minLength: 30, maxLength: 80 }), (moves) => {
      const session = new Session(policy, {
        ...approving,
        sanitizer: ({ artifact: { body } }) => ({ body }),
      });
      const history = [];
      const make = (row) => {
        const isHard = row[1](session.flow);
        const decision = session.call(...row[0]);
        expect(gist(decision).startsWith('deny')).toBe(isHard);
        if (decision.outcome === 'release') released.add(row);
        history.push({ row, decision });
      };

      for (const [kind, i, j] of moves) {
        const { row, decision } = history.at(-1 - (i % 3)) ?? {};
        if (kind === 'call' || !row) make(calls[i % calls.length]);
        else if (kind === 'repeat') make(row);
        else if (kind === 'clear') session.flow = clearTaint(policy, session.flow);
        else if (kind === 'forge') {
          // Stronger than anything the guard would store: an allow of whatever the denial named.
          session.allow({ call: decision.call, gaps: decision.gaps ?? [] });
          session.grants.push({
            id: 'any',
            scope: 'call',
            tool: row[0][0],
            covers: [decision.call.key],
          });
        } else if (decision.outcome === 'ask')
          session.allow(decision, decision.grantOptions[j % 3]?.scope);
        else if (decision.offers?.length) {
          const remedy = session.take(decision, decision.offers[j % decision.offers.length].name);
          if (remedy.outcome === 'ask') session.allow(remedy);
        }
      }
    }),
    { seed: 11, numRuns: 500 },
  );
  // The control: whatever can be released was, at some point.
  expect(calls.filter((row) => released.has(row))).toEqual(
    calls.filter((row) => row[1] !== always),
  );
});
