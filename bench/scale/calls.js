import assert from 'node:assert/strict';
import { fileURLToPath } from 'node:url';
import { definitionOf, pinOf } from '../../dist/src/adapters/mcp/definition.js';
import { scattered, times, tool, withGateway } from './rig.js';
import { grant } from './sessions.js';
import { answers, upstream } from './upstream.js';
import { toolRoute } from './ways.js';

const WARM = { warmUp: 1500 };
const workspace = '/work/app';

export const lasting = {
  about: '20 against 200 lasting grants in one workspace',
  sizes: [20, 200],
  onEachStore: true,
  measure(count, store) {
    const tools = [
      tool('read'),
      tool('run', { risk: 'mutating' }),
      tool('edit', { risk: 'mutating', writes: ['path'] }),
    ];
    return withGateway({ tools, store }, async (gateway) => {
      const { id, agentToken: token } = await gateway.client.openSession({
        hicAware: true,
        workspace,
      });
      const call = (name) => (n) => ({ name, args: `{"path":"${workspace}/${n}.ts"}`, token });
      const timed = (callAt) => gateway.each((turn) => toolRoute(gateway, callAt(turn)), WARM);
      for (let n = 0; n < count; n++)
        await grant(gateway, id, call('run')(n), { always: 'call', lasting: true });
      await grant(gateway, id, call('edit')(0), { always: 'workspace' });
      return {
        'a safe call, CPU µs': await timed(call('read')),
        "an edit under the session's workspace grant, CPU µs": await timed(call('edit')),
        'a call under a lasting grant, CPU µs': await gateway.each(
          (turn) => toolRoute(gateway, call('run')(scattered(turn, count))),
          { rounds: 3 },
        ),
      };
    });
  },
};

const words = (count, of) => times(count, (n) => `${of}${n.toString(36)}`).join(' ');

export const sources = {
  about: 'a prompt and a page of 300 against 3,000 distinct words',
  sizes: [300, 3000],
  onEachStore: true,
  async measure(count, store) {
    const fetch = { name: 'mcp/files/fetch', risk: 'safe' };
    const send = tool('send', { requires: { trust: 'trusted' }, sources: { to: ['user'] } });
    const page = { text: words(count, 'page') };
    answers.set('/tools/fetch', () => page).set('/tools/read', () => page);

    async function reads(gateway, label) {
      const { id, agentToken: token } = await gateway.client.openSession({ hicAware: true });
      const read = (name) => async () =>
        assert.deepEqual(await gateway.json(`/tools/${name}`, { token, body: '{}' }), page);
      const pace = { warmUp: 400, rounds: 3 };
      const figures = {
        [`a trusted read, ${label}, CPU µs`]: await gateway.each(read('read'), pace),
        [`an untrusted read, ${label}, CPU µs`]: await gateway.each(read('fetch'), pace),
      };
      return { id, token, figures };
    }
    const tools = [tool('read'), fetch];
    const without = await withGateway({ tools, store }, async (gateway) => {
      return (await reads(gateway, 'with no `sources`')).figures;
    });
    return withGateway({ tools: [...tools, send], store }, async (gateway) => {
      const { id, token, figures } = await reads(gateway, 'remembered');
      const prompt = `Write to bob@partner.example. ${words(count, 'said')}`;
      const args = '{"to":"bob@partner.example"}';
      return {
        ...without,
        ...figures,
        'a prompt, CPU µs': await gateway.each(() => gateway.client.addPrompt(id, prompt)),
        'a call whose value has a source, CPU µs': await gateway.each(
          () => toolRoute(gateway, { name: 'send', args, token }),
          { rounds: 4 },
        ),
      };
    });
  },
};

async function askMount(gateway, method, params) {
  const headers = {
    accept: 'application/json, text/event-stream',
    'mcp-protocol-version': '2025-11-25',
  };
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method, params });
  const answer = await (await gateway.send('/mcp', { headers, body })).text();
  const { result } = JSON.parse(answer.slice(answer.indexOf('{')));
  assert.ok(!result.isError, answer);
  return result;
}
const callMount = (gateway, name, args) => () =>
  askMount(gateway, 'tools/call', { name, arguments: args });

export const pins = {
  about: 'an MCP server over HTTP that lists 20 against 200 tools, of 1 KB each',
  sizes: [20, 200],
  measure(count, store) {
    const field = { type: 'string', description: words(8, 'field') };
    const properties = Object.fromEntries(times(6, (n) => [`field_${n}`, field]));
    const listed = times(count, (n) => ({
      name: `read_${n}`,
      description: words(50, 'about'),
      inputSchema: { type: 'object', properties },
    }));
    answers.set('/listing', (body) => {
      const { id, method } = JSON.parse(body);
      const result = method === 'tools/list' ? { tools: listed } : { content: [] };
      return { jsonrpc: '2.0', id, result };
    });
    const tools = listed.map((each) => tool(each.name, { pin: pinOf(definitionOf(each)) }));
    const mcp = [{ name: 'files', path: '/mcp', upstream: { url: `${upstream}/listing` } }];
    return withGateway({ tools: [...tools, tool('unpinned')], mcp, store }, async (gateway) => ({
      'an unpinned call, CPU µs': await gateway.each(callMount(gateway, 'unpinned', {}), WARM),
      'a pinned call, CPU µs': await gateway.each(callMount(gateway, 'read_1', {}), { rounds: 4 }),
      '`tools/list`, CPU µs': await gateway.each(async () =>
        assert.equal((await askMount(gateway, 'tools/list')).tools.length, count),
      ),
    }));
  },
};

export const stdio = {
  about: 'a call of an MCP server over stdio, with 10 against 100 KB of arguments',
  sizes: [10_000, 100_000],
  measure(bytes, store) {
    const server = fileURLToPath(import.meta.resolve('../harness/mcp-server.js'));
    const mcp = [{ name: 'files', path: '/mcp', command: [process.execPath, server] }];
    return withGateway({ tools: [tool('read')], mcp, store }, async (gateway) => ({
      'a call, CPU µs': await gateway.each(
        callMount(gateway, 'read', { text: 'a'.repeat(bytes) }),
        { rounds: 5 },
      ),
    }));
  },
};

export const rest = {
  about: '100 against 1,000 operations of a REST API, each a tool with a route of its own',
  sizes: [100, 1000],
  measure(count, store) {
    const tools = times(count, (n) => tool(`get_${n}`));
    const route = tools.map(({ name }, n) => ({ match: `GET /kind-${n}/{id}`, tool: name }));
    return withGateway({ tools, route, store }, async (gateway) => ({
      ...gateway.startUp,
      'a call, CPU µs': await gateway.each(async (turn) => {
        const path = `/kind-${scattered(turn, count)}/${turn}?page=2`;
        assert.equal((await gateway.json(path)).result.url, path);
      }, WARM),
    }));
  },
};
