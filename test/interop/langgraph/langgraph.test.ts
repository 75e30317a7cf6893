import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { Client } from '@langchain/langgraph-sdk';
import { onCleanup } from '../../support/cleanup.js';
import { eventually } from '../../support/eventually.js';
import { startGateway } from '../../support/gateway.js';
import { closedUrl } from '../../support/servers.js';

async function startLangGraph() {
  const url = await closedUrl();
  const flags = ['--no-browser', '--no-reload', '--host', '127.0.0.1', '--port', new URL(url).port];
  const child = spawn('node_modules/.bin/langgraphjs', ['dev', ...flags], {
    cwd: fileURLToPath(new URL('.', import.meta.url)),
    env: { PATH: process.env.PATH, LANGGRAPH_CLI_NO_ANALYTICS: '1', LANGSMITH_TRACING: 'false' },
    stdio: 'ignore',
    // It starts the server as a child of its own, so the group is what has to end.
    detached: true,
  });
  onCleanup(() => {
    process.kill(-child.pid, 'SIGKILL');
    return once(child, 'exit');
  });
  await eventually(
    () =>
      fetch(`${url}/ok`).then(
        ({ ok }) => ok,
        () => false,
      ),
    90_000,
  );
  return url;
}

test("LangGraph's SDK streams a run through the fence, and is refused without its key", async () => {
  const { url } = await startGateway({
    upstream: { url: await startLangGraph() },
    identity: { keys: [{ id: 'web', token: 'key' }] },
  });
  const clientWith = (apiKey) =>
    new Client({ apiUrl: url, apiKey, callerOptions: { maxRetries: 0 } });
  await expect(clientWith('wrong').threads.create()).rejects.toThrow(/401/);

  const client = clientWith('key');
  const { thread_id } = await client.threads.create();
  const events = [];
  const input = { messages: [{ role: 'user', content: 'through the gate' }] };
  for await (const event of client.runs.stream(thread_id, 'echo', {
    input,
    streamMode: ['custom', 'values'],
  })) {
    events.push(event);
  }

  const words = events.filter(({ event }) => event === 'custom').map(({ data }) => data.word);
  expect(words).toEqual(['through', 'the', 'gate']);
  expect((await client.threads.getState(thread_id)).values.messages.at(-1).content).toBe(
    'THROUGH THE GATE',
  );
}, 120_000);
