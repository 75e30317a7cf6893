import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { createClient } from '../../../src/client/index.js';
import { onCleanup } from '../../support/cleanup.js';
import { eventually } from '../../support/eventually.js';
import { tempFolder } from '../../support/files.js';
import { followCards, startGuarded } from '../../support/guarded.js';
import { startMcpServer } from '../../support/mcp-server.js';
import { sendEvents, text } from '../../support/mcp.js';
import { closedUrl, startRecorder } from '../../support/servers.js';

const bin = fileURLToPath(new URL('../node_modules/.bin/opencode', import.meta.url));
const PASSWORD = 'only-the-gateway-knows';

/** An OpenAI-compatible model that calls `files_write`, and then repeats what the tool said. */
function scriptedModel({ body }, res) {
  const { messages, tools = [] } = JSON.parse(body);
  const last = messages.at(-1);
  const call = { name: 'files_write', arguments: '{"path":"notes.txt"}' };
  const [delta, finish_reason] =
    last.role !== 'tool' && tools.some((tool) => tool.function.name === call.name)
      ? [
          {
            tool_calls: [
              { index: 0, id: `call_${messages.length}`, type: 'function', function: call },
            ],
          },
          'tool_calls',
        ]
      : [{ content: `The tool said: ${last.content}` }, 'stop'];
  const chunk = (choice) => ({ id: 'chat', choices: [{ index: 0, delta: {}, ...choice }] });
  sendEvents(res, chunk({ delta }), chunk({ finish_reason }), 'data: [DONE]\n\n').end();
}

async function startOpencode(url, { model, mount, agentToken }) {
  const config = {
    model: 'scripted/model',
    provider: {
      scripted: {
        npm: '@ai-sdk/openai-compatible',
        options: { baseURL: model },
        models: { model: { tool_call: true } },
      },
    },
    mcp: {
      files: {
        type: 'remote',
        url: mount,
        oauth: false,
        headers: { authorization: `Bearer ${agentToken}` },
      },
    },
  };
  const off = [
    'AUTOUPDATE',
    'DEFAULT_PLUGINS',
    'LSP_DOWNLOAD',
    'MODELS_FETCH',
    'EXTERNAL_SKILLS',
    'CLAUDE_CODE',
  ];
  const home = tempFolder({});
  const child = spawn(bin, ['serve', '--hostname', '127.0.0.1', '--port', new URL(url).port], {
    cwd: home,
    stdio: 'ignore',
    env: {
      PATH: process.env.PATH,
      HOME: home,
      // No switch stops it from installing its plugin package in the background.
      npm_config_offline: 'true',
      npm_config_registry: await closedUrl(),
      OPENCODE_SERVER_PASSWORD: PASSWORD,
      OPENCODE_CONFIG_CONTENT: JSON.stringify(config),
      ...Object.fromEntries(off.map((name) => [`OPENCODE_DISABLE_${name}`, '1'])),
    },
  });
  const exited = once(child, 'exit');
  onCleanup(() => (child.kill('SIGKILL'), exited));
  await eventually(
    () => fetch(url, { signal: AbortSignal.timeout(2000) }).catch(() => false),
    90_000,
  );
}

test("a web client chats with opencode through the fence, and decides its MCP call's card", async () => {
  const tools = [{ name: 'write', run: ({ path }) => text(`Wrote ${path}.`) }, { name: 'wipe' }];
  const files = await startMcpServer({ revision: '2025-11-25', replies: 'sse', tools });
  const model = await startRecorder(scriptedModel);
  const agentUrl = await closedUrl();
  const { url, open, as } = await startGuarded({
    policy: '[policy]\nversion = 2\n[[policy.tool]]\nname = "mcp/files/write"\nrisk = "mutating"',
    guard: { hold_ms: 50_000 },
    route: [],
    upstream: {
      url: agentUrl,
      headers: { authorization: `Basic ${btoa(`opencode:${PASSWORD}`)}` },
    },
    mcp: [{ name: 'files', path: '/mcp/files', upstream: { url: files.url } }],
  });
  const session = await open();
  await startOpencode(agentUrl, {
    model: model.url,
    mount: `${url}/mcp/files`,
    agentToken: session.agentToken,
  });

  expect((await as('').send('POST', '/session', {})).status).toBe(401);
  const web = createClient({ url, token: 'ada' });
  const post = (path, body) =>
    web.request(path, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(body),
    });
  const chat = await post('/session', { title: 'Notes' });
  const cards = await followCards(url, 'ada');

  async function turn(decide) {
    const reply = post(`/session/${chat.id}/message`, {
      parts: [{ type: 'text', text: 'Save my notes.' }],
    });
    const card = await Promise.race([cards.next(), reply]);
    expect(card).toMatchObject({ tool: 'mcp/files/write', subject: '{"path":"notes.txt"}' });
    expect(files.calls).toEqual([]);
    await decide(card);
    return (await reply).parts.find(({ type }) => type === 'text').text;
  }
  expect(await turn(session.decline)).toContain('A person declined this call.');
  expect(await turn(session.allow)).toBe('The tool said: Wrote notes.txt.');
  expect(files.calls).toMatchObject([{ name: 'write', arguments: { path: 'notes.txt' } }]);

  const offered = JSON.parse(model.requests.at(-1).body).tools.map((tool) => tool.function.name);
  expect(offered.filter((name) => name.startsWith('files_'))).toEqual(['files_write']);
}, 240_000);
