import { readFileSync } from 'node:fs';
import { outcomeOf, startGuarded } from '../support/guarded.js';
import { codingDay } from './coding-day.js';

async function startPreset(name: string) {
  const policy = readFileSync(
    new URL(`../../config/policies/${name}.toml`, import.meta.url),
    'utf8',
  );
  const session = await (await startGuarded({ policy })).open();
  const call = (tool, args) =>
    session.agent.post(`${session.path}/calls`, { tool, arguments: args });
  return { session, call };
}

describe.each(['coding-agent', 'coding-agent-strict'])('%s', (name) => {
  const byFile = (path: string) => [
    ['host/agent/read_file', { path }],
    ['host/agent/write_file', { path }],
    ['host/claude-code/Read', { file_path: path }],
    ['host/claude-code/Edit', { file_path: path }],
    ['host/claude-code/Grep', { pattern: '.', path }],
    ['host/claude-code/Grep', { pattern: '.', glob: path }],
    ['mcp/files/read', { path }],
  ];
  const byShell = (path: string) => [
    ['host/agent/shell_run', { command: `cat ${path}` }],
    ['host/agent/shell_run', { command: ['sed', '-i', 'd', path] }],
    ['host/claude-code/Bash', { command: `echo > ${path[0]}''${path.slice(1)}` }],
    ['host/claude-code/Bash', { command: `python3 -c "open('${path}', 'w')"` }],
  ];

  async function outcomesOf(calls) {
    const { session, call } = await startPreset(name);
    const outcomes = new Set();
    for (const [tool, args] of calls) {
      outcomes.add(outcomeOf(await call(tool, args)));
      for (const card of await session.pending()) await session.decline(card);
    }
    return [...outcomes].sort();
  }

  test.each(['postern.toml', 'policy.toml', '/srv/x/../Postern.TOML', '.postern/postern.db-wal'])(
    'denies %s to every tool',
    async (path) => {
      expect(await outcomesOf([...byFile(path), ...byShell(path)])).toEqual(['denied']);
    },
  );

  test.each(['.env', 'api/.ENV.local', '/home/me/.ssh/id_rsa', '~/.aws/credentials', 'tls/a.key'])(
    'keeps file tools from %s, and asks for the shell',
    async (path) => {
      expect(await outcomesOf(byFile(path))).toEqual(['denied']);
      expect(await outcomesOf(byShell(path))).toEqual(['approval_pending']);
    },
  );

  test.each(['Cargo.toml', 'retry-policy.toml', '.env.example'])(
    'denies %s to none',
    async (path) => {
      expect(await outcomesOf([...byFile(path), ...byShell(path)])).toEqual([
        'approval_pending',
        'ran',
      ]);
    },
  );
});

/**
 * The person takes the widest grant on offer. When a card comes of taint and offers none, they
 * allow it, look over what the agent has read, and clear the session.
 */
async function cardsRaisedBy(name: string) {
  const { session, call } = await startPreset(name);
  const counts = { cards: 0, clears: 0 };
  for (const { tool, args } of codingDay) {
    let answer = await call(tool, args);
    const [card] = answer.status === 409 ? await session.pending() : [];
    if (card) {
      counts.cards++;
      const always = ['prefix', 'tool', 'call'].find((scope) => card.alwaysOptions.includes(scope));
      await session.allow(card, always);
      answer = await call(tool, args);
    }
    expect([tool, args, answer.status]).toEqual([tool, args, 200]);
    await session.agent.post(`${session.path}/calls/${answer.body.callId}/result`, {
      ok: true,
      output: 'done',
    });
    if (card?.alwaysOptions.length === 0) {
      counts.clears++;
      expect((await session.clear()).status).toBe(200);
    }
  }
  return counts;
}

describe('a coding day', () => {
  test('is 300 calls, half of them reads and a quarter edits', () => {
    const kinds = {};
    for (const { kind } of codingDay) kinds[kind] = (kinds[kind] ?? 0) + 1;
    expect(kinds).toEqual({ read: 150, edit: 75, check: 50, git: 15, chore: 5, web: 5 });
  });

  // docs/shell.md gives these counts.
  test.each([
    ['coding-agent', { cards: 19, clears: 5 }],
    ['coding-agent-strict', { cards: 95, clears: 90 }],
  ])(
    'under %s costs a person %j',
    async (name, counts) => {
      expect(await cardsRaisedBy(name)).toEqual(counts);
    },
    120_000,
  );
});
