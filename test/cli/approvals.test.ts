import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { runCli, spawnCli } from '../support/cli.js';
import { outcomeOf, raise, startGuarded } from '../support/guarded.js';
import { closedUrl } from '../support/servers.js';

async function start() {
  const started = await startGuarded();
  const env = { POSTERN_URL: started.url, POSTERN_CLIENT_TOKEN: 'approver\n' };
  const postern = (...args) => runCli(args, { env });
  return { ...started, env, postern, session: await started.open() };
}

test('a card is listed with nothing hidden, and allowed for its like', async () => {
  const { postern, session } = await start();
  expect((await postern('approvals', 'list')).stdout).toBe('No card is open.\n');
  await raise(session, 'shell', { command: 'npm test # \u001b[2K\r\u202e\u009b' });

  const { stdout } = await postern('approvals', 'list');
  expect(stdout).toContain(`${session.id} act-1`);
  expect(stdout).toContain('npm test # \\u{1b}[2K\\r\\u{202e}\\u{9b}');
  expect(stdout.replaceAll('\n', '')).not.toMatch(/\p{C}/u);

  expect(
    (await postern('approvals', 'allow', session.id, 'act-1', '--always', 'prefix')).code,
  ).toBe(0);
  expect(outcomeOf(await session.agent.tool('shell', { command: 'npm test' }))).toBe('ran');
});

test('watch shows a card and its fate; deciding it twice exits 1', async () => {
  const { postern, session, env } = await start();
  const watcher = spawnCli(['approvals', 'watch'], { env });
  await watcher.printed(/Watching/);
  await raise(session, 'write', { path: 'a.txt' });
  await watcher.printed(/\{"path":"a.txt"\}/);

  expect((await postern('approvals', 'deny', session.id, 'act-1')).stdout).toMatch(
    /^Declined: host/,
  );
  await watcher.printed(/act-1: declined/);
  expect(await postern('approvals', 'allow', session.id, 'act-1')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('already decided'),
  });
});

test('a clear does not vouch for a read that came after the list', async () => {
  const { postern, session } = await start();
  const listed = async () =>
    /--latest-taint \d+/.exec((await postern('sessions', 'list')).stdout)[0].split(' ');
  const clear = (...flags) => postern('sessions', 'clear', session.id, '--note', 'Ours.', ...flags);
  await session.agent.tool('fetch');
  const seen = await listed();
  await session.agent.tool('fetch');

  expect((await clear(...seen)).stderr).toContain('since you looked');
  expect((await clear()).stderr).toContain('several untrusted reads');
  expect((await session.view()).tainted).toBe(true);
  expect((await clear(...(await listed()))).code).toBe(0);
});

test('sessions are listed, cleared and exported', async () => {
  const { postern, session, settings, folder } = await start();
  await session.agent.tool('fetch');
  expect((await postern('sessions', 'list')).stdout).toMatch(/tainted by host\/agent\/fetch/);
  expect((await postern('sessions', 'clear', session.id, '--note', 'Ours.')).code).toBe(0);
  expect((await session.view()).tainted).toBe(false);

  const file = join(folder, 'export.db');
  const exported = await runCli(['sessions', 'export', session.id, file], {
    env: { POSTERN_STORE: settings.store },
  });
  expect([exported.stderr, existsSync(file)]).toEqual(['', true]);
});

test('without a token or a gateway, it says so and exits 2', async () => {
  expect(await runCli(['approvals', 'list'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('POSTERN_CLIENT_TOKEN'),
  });
  const env = { POSTERN_CLIENT_TOKEN: 'key', POSTERN_URL: await closedUrl() };
  expect(await runCli(['sessions', 'list'], { env })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('unreachable'),
  });
});

test('--lasting keeps a grant for the next session in that workspace', async () => {
  const { postern, open } = await start();
  const inApp = { hicAware: true, workspace: '/work/app' };
  const allowThenRetry = async (...flags) => {
    const session = await open(inApp);
    await raise(session, 'write');
    expect((await postern('approvals', 'list')).stdout).toMatch(/--lasting +call, tool/);
    const answer = ['allow', session.id, 'act-1', '--always', 'tool', ...flags];
    const { stdout } = await postern('approvals', ...answer);
    return [stdout, outcomeOf(await (await open(inApp)).agent.tool('write'))];
  };

  expect(await allowThenRetry()).toEqual([
    expect.stringContaining('for the rest of this session'),
    'approval_pending',
  ]);
  expect(await allowThenRetry('--lasting')).toEqual([
    expect.stringContaining('in every session in this workspace'),
    'ran',
  ]);
});
