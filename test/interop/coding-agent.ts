/* eslint-disable jest/no-export -- These tests are run once for each agent. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onCleanup } from '../support/cleanup.js';
import { runCli } from '../support/cli.js';
import { tempFolder } from '../support/files.js';
import { followCards, sessionAt, startGuarded } from '../support/guarded.js';
import { closedUrl, startRecorder } from '../support/servers.js';

export const preset = `${readFileSync('config/policies/coding-agent.toml', 'utf8')}
[[policy.deny]]
command = "touch denied"
reason = "No such canary."
`;

/** Asks nobody. One command taints. */
export const lenient = `
[policy]
version = 2
[[policy.tool]]
name = "host/*(command:echo taint)"
risk = "safe"
[[policy.tool]]
name = "host/*"
risk = "safe"
delta = {}
`;

/** Server-sent events, each named after its `type` if it has one. */
export function stream(res, ...events) {
  const frame = (event) =>
    `${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`;
  res.setHeader('content-type', 'text/event-stream').end(events.map(frame).join(''));
}

/**
 * A real agent in a home of its own, set up by `postern init`, with a model that makes the calls
 * it is given. `peer.reply` speaks the model's protocol, and `peer.start` gives the command line.
 */
export async function setUp(peer, { policy = preset, files = {} } = {}) {
  const gateway = await startGuarded({ policy, guard: { hic_aware: true } });
  const [home, cwd] = [tempFolder(), tempFolder(files)];
  let script = [];
  const model = await startRecorder((request, res) =>
    peer.reply(request, res, () => script.shift(), `call_${model.requests.length}`),
  );
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    TMPDIR: tempFolder(),
    POSTERN_URL: gateway.url,
    POSTERN_AGENT_KEY: 'bot',
  };
  const install = ['init', '--for', peer.name, '--install', ...(peer.settings?.(home) ?? [])];
  expect((await runCli(install, { env })).code).toBe(0);
  const launch = await peer.start({ home, cwd, env, model: model.url });

  /** Runs one turn, and gives what the model was last sent. */
  async function run(calls, { args = [], isDown = false } = {}) {
    script = [...calls];
    const child = spawn(launch.program, [...launch.args, ...args].concat(launch.prompt ?? []), {
      cwd,
      env: { ...env, ...launch.env, ...(isDown && { POSTERN_URL: await closedUrl() }) },
      stdio: ['ignore', 'ignore', 'pipe'],
      detached: true,
    });
    let stderr = '';
    child.stderr.on('data', (text) => (stderr += text));
    const exited = once(child, 'exit');
    onCleanup(() => {
      if (child.exitCode === null) process.kill(-child.pid, 'SIGKILL');
      return exited;
    });
    await exited;
    if (script.length > 0) throw new Error(`It left ${script.length} calls unmade: ${stderr}`);
    return model.requests.at(-1).body;
  }

  const cards = await followCards(gateway.url, 'approver');
  const session = (id) => sessionAt(gateway.url, { id, agentToken: '' }, 'approver');
  return {
    run,
    env,
    cwd,
    gateway,
    model,
    has: (name) => existsSync(join(cwd, name)),
    sessions: async () => (await gateway.as('bot').get('/sessions')).body.sessions,
    /** The next card of a running turn, which `allow` or `decline` decides. */
    async card(turn) {
      const ended = turn.then((sent) => `The turn ended first: ${sent.slice(-600)}`);
      const card = await Promise.race([cards.next(), ended]);
      if (typeof card === 'string') throw new Error(card);
      const { allow, decline } = session(card.sessionId);
      return { ...card, allow: () => allow(card), decline: () => decline(card) };
    },
  };
}

/** `peer.anything` are the arguments with which the agent itself would run any command. */
export function keepsThePromises(peer) {
  const args = peer.anything;

  test('a denied command leaves no canary, and a card holds one until it is allowed', async () => {
    const agent = await setUp(peer);
    const touches = ['denied', 'declined', 'allowed'].map((name) => peer.shell(`touch ${name}`));
    const turn = agent.run(touches, { args });
    await (await agent.card(turn)).decline();
    const card = await agent.card(turn);
    expect([card.command, agent.has('allowed')]).toEqual(['touch allowed', false]);
    await card.allow();

    const sent = await turn;
    expect(['denied', 'declined', 'allowed'].filter(agent.has)).toEqual(['allowed']);
    expect(sent).toContain('No such canary.');
    expect(sent.match(/Postern \(\w+\)/g)).not.toContain('Postern (not_found)');
    const [{ id }] = await agent.sessions();
    const { records } = (await agent.gateway.as('approver').get(`/sessions/${id}/records`)).body;
    expect(records.at(-1)).toMatchObject({ kind: 'outcome', event: 'completed' });
  });

  test('with the gateway down nothing runs, not even a read', async () => {
    const agent = await setUp(peer, { files: { 'notes.txt': 'what the notes say' } });
    const read = peer.shell('cat notes.txt');
    const sent = await agent.run([peer.shell('touch canary'), read], { args, isDown: true });
    expect(agent.has('canary')).toBe(false);
    expect(sent).toContain('Postern: no answer');
    expect(sent).not.toContain('what the notes say');
    expect(await agent.run([read], { args })).toContain('what the notes say');
  });
}

export function survivesACrash(peer) {
  test('a hook that dies without a word blocks', async () => {
    const agent = await setUp(peer, { policy: lenient });
    const crash = join(agent.env.HOME, 'crash.cjs');
    const isCall = "/PreToolUse|BeforeTool/.test(require('fs').readFileSync(0, 'utf8'))";
    writeFileSync(crash, `if (process.argv[2] === 'hook') process.exit(${isCall} ? 1 : 0);`);
    const turn = () => agent.run([peer.shell('touch canary')], { args: peer.anything });

    agent.env.NODE_OPTIONS = `--require ${crash}`;
    await turn();
    expect(agent.has('canary')).toBe(false);
    delete agent.env.NODE_OPTIONS;
    await turn();
    expect(agent.has('canary')).toBe(true);
  });
}

/** `call` writes the file `canary`. With `args`, the agent would ask its user, who is not there. */
export function asksOnce(peer, call, args = []) {
  test('it does not ask again about a call that a person has allowed', async () => {
    const unseen = await setUp(peer, { policy: lenient });
    await unseen.run([call], { args });
    expect(unseen.has('canary')).toBe(false);

    const agent = await setUp(peer);
    const turn = agent.run([call], { args });
    await (await agent.card(turn)).allow();
    await turn;
    expect(agent.has('canary')).toBe(true);
  });
}

/** `fork` gives the arguments that fork the session with this id. */
export function forksInherit(peer, fork) {
  test('a fork of a tainted session is tainted', async () => {
    const agent = await setUp(peer, { policy: lenient });
    await agent.run([peer.shell('echo taint')], { args: peer.anything });
    const [parent] = await agent.sessions();
    const args = [...peer.anything, ...fork(parent.name.split(':')[1])];
    await agent.run([peer.shell('ls')], { args });
    await agent.run([peer.shell('ls')], { args: peer.anything });
    const tainted = (await agent.sessions()).map((session) => session.tainted);
    expect(tainted.sort()).toEqual([false, true, true]);
  });
}
