import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { jest } from '@jest/globals';
import { onCleanup } from '../../support/cleanup.js';
import { runCli } from '../../support/cli.js';
import { tempFolder } from '../../support/files.js';
import {
  asksOnce,
  forksInherit,
  keepsThePromises,
  setUp,
  stream,
  survivesACrash,
} from '../coding-agent.js';

jest.setTimeout(60_000);

const program = fileURLToPath(new URL('node_modules/.bin/codex', import.meta.url));

const config = (model) => `
model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = { plugins = false, apps = false }
model_providers.scripted = { name = "scripted", base_url = "${model}", wire_api = "responses" }
`;

/** What Codex writes when its user trusts each hook in `/hooks`. */
async function trust(options) {
  const server = spawn(program, ['app-server'], { ...options, stdio: ['pipe', 'pipe', 'ignore'] });
  const exited = once(server, 'exit');
  const stop = () => (server.kill(), exited);
  onCleanup(stop);
  const send = (message) => server.stdin.write(`${JSON.stringify(message)}\n`);
  send({ id: 1, method: 'initialize', params: { clientInfo: { name: 'test', version: '1' } } });
  send({ id: 2, method: 'hooks/list', params: {} });
  for await (const line of createInterface({ input: server.stdout })) {
    const { id, result } = JSON.parse(line);
    if (id !== 2) continue;
    await stop();
    return result.data[0].hooks
      .map(({ key, currentHash }) => `hooks.state."${key}".trusted_hash = "${currentHash}"\n`)
      .join('');
  }
  throw new Error('Codex listed no hooks.');
}

const codex = {
  name: 'codex',
  shell: (cmd, more) => ['exec_command', { cmd, ...more }],
  anything: ['--sandbox', 'danger-full-access'],

  async start({ home, cwd, env, model }) {
    const file = join(home, '.codex/config.toml');
    writeFileSync(file, config(model));
    writeFileSync(file, config(model) + (await trust({ cwd, env })));
    return { program, args: ['exec', '--skip-git-repo-check'], prompt: 'Go on.' };
  },

  reply({ url }, res, nextCall, id) {
    if (!url.endsWith('/responses')) return res.writeHead(404).end();
    const [name, input] = nextCall() ?? [];
    const item = !name
      ? { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'Done.' }] }
      : typeof input === 'string'
        ? { type: 'custom_tool_call', call_id: id, name, input }
        : { type: 'function_call', call_id: id, name, arguments: JSON.stringify(input) };
    return stream(
      res,
      { type: 'response.created', response: { id } },
      { type: 'response.output_item.done', item },
      { type: 'response.completed', response: { id } },
    );
  },
};

keepsThePromises(codex);
survivesACrash(codex);
forksInherit(codex, (id) => ['fork', id]);
asksOnce(
  codex,
  codex.shell('touch canary', { sandbox_permissions: 'require_escalated', justification: 'Why.' }),
  ['--sandbox', 'read-only'],
);

test('a patch is judged by every file that it names', async () => {
  const agent = await setUp(codex);
  const patch = (...names) => [
    'apply_patch',
    `*** Begin Patch\n${names.map((name) => `*** Add File: ${name}\n+a\n`).join('')}*** End Patch`,
  ];
  const turn = agent.run([patch('a.txt', '.env'), patch('b.txt')], { args: codex.anything });
  await (await agent.card(turn)).allow();
  await turn;
  expect(['a.txt', '.env', 'b.txt'].filter(agent.has)).toEqual(['b.txt']);
});

test("the model's first `workdir` does not choose the workspace", async () => {
  const [agent, workdir] = [await setUp(codex), tempFolder()];
  const turn = agent.run([codex.shell('touch a', { workdir })], { args: codex.anything });
  const card = await agent.card(turn);
  await card.decline();
  await turn;
  expect(card).toMatchObject({ cwd: workdir, workspace: agent.cwd });
});

test('doctor passes hooks that Codex trusts, until one changes', async () => {
  const { env, cwd } = await setUp(codex);
  const doctor = () => runCli(['doctor', '--for', 'codex'], { env, cwd });
  expect(await doctor()).toMatchObject({ code: 0 });
  const file = join(env.HOME, '.codex/hooks.json');
  writeFileSync(file, readFileSync(file, 'utf8').replace('"timeout": 660', '"timeout": 700'));
  expect((await doctor()).stdout).toContain('It skips PreToolUse:');
});
