import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { createParser } from 'eventsource-parser';
import { onCleanup } from './cleanup.js';
import { callerAt, startGuarded } from './guarded.js';
import { startMcpServer } from './mcp-server.js';
import { startRecorder } from './servers.js';

export const mcpPolicy = `
[policy]
version = 2

[policy.deployment]
confined_results = ["mcp/files/customer"]

[[policy.tool]]
name = "mcp/files/read"
risk = "safe"
delta = {}

[[policy.tool]]
name = "mcp/files/fetch"
risk = "safe"

[[policy.tool]]
name = "mcp/*/write"
risk = "mutating"
delta = {}

[[policy.tool]]
name = "mcp/files/sync"
risk = "mutating"

[[policy.tool]]
name = "mcp/files/wipe"
risk = "dangerous"

[[policy.tool]]
name = "mcp/files/customer"
delta = { audience = ["internal"] }

[[policy.tool]]
name = "mcp/files/resources.read(uri:file:///public/*)"
risk = "safe"

[[policy.tool]]
name = "mcp/files/prompts.get(name:greet)"
risk = "safe"
delta = {}

[[policy.deny]]
tool = "*(path:*/.ssh/*)"
reason = "Key material is off limits."

[[policy.sanitizer]]
name = "scrub"
on = ["tool_output"]
permits = { audience = { from = ["internal"], to = ["public"] } }

[externals.sanitizers.scrub]
builtin = "redact-email"
`;

export const text = (said) => ({ content: [{ type: 'text', text: said }] });
export const textOf = (result) => result.content.map((block) => block.text).join('');
export const refusalOf = (result) => result._meta?.['postern/refusal'];

/** The official client, speaking one revision, for the current test. */
export async function connect(url, token, revision, { headers, prepare, ...options } = {}) {
  const client = new Client(
    { name: 'test', version: '1' },
    { ...options, ...(revision > '2026' && { versionNegotiation: { mode: 'auto' } }) },
  );
  prepare?.(client);
  const requestInit = { headers: { authorization: `Bearer ${token}`, ...headers } };
  onCleanup(() => client.close());
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
  return client;
}

async function mountAt(server, { policy = mcpPolicy, mounts = [], ...settings }) {
  const mcp = [{ name: 'files', path: '/mcp/files', upstream: { url: server.url } }, ...mounts];
  const gateway = await startGuarded({ policy, mcp, ...settings });
  return { ...gateway, server, mount: `${gateway.url}/mcp/files`, session: await gateway.open() };
}

/** A server of the official SDK behind the mount `files`, and the official client as its agent. */
export async function startMounted(serverOptions, { client: options, ...settings } = {}) {
  const mounted = await mountAt(await startMcpServer(serverOptions), settings);
  const { revision = '2026-07-28' } = serverOptions;
  const client = await connect(mounted.mount, mounted.session.agentToken, revision, options);
  const call = (name, args = {}, more) => client.callTool({ name, arguments: args }, more);
  return { ...mounted, client, call };
}

/** A server that `reply(message, res, request)` plays by hand, and plain requests to its mount. */
export async function startScripted(reply, settings = {}) {
  const server = await startRecorder((request, res) =>
    reply(request.body ? JSON.parse(request.body) : undefined, res, request),
  );
  const mounted = await mountAt(server, settings);
  const send = async (method, body, { token = mounted.session.agentToken, ...options } = {}) => {
    const answer = await callerAt(mounted.url, token).send(method, '/mcp/files', body, options);
    const events = [];
    createParser({ onEvent: (event) => events.push(event) }).feed(answer.text);
    const messages = events.filter(({ data }) => data).map(({ data }) => JSON.parse(data));
    return {
      ...answer,
      events,
      messages,
      reply: messages.findLast((m) => m.jsonrpc) ?? answer.body,
    };
  };
  const rpc = (method, params, options) => send('POST', request(method, params), options);
  const call = (name, args = {}, options) => rpc('tools/call', { name, arguments: args }, options);
  return { ...mounted, send, rpc, call, received: server.requests };
}

export const request = (method, params, id = 1) => ({ jsonrpc: '2.0', id, method, params });
export const response = ({ id }, result) => ({ jsonrpc: '2.0', id, result });
export const notification = (method, params) => ({ jsonrpc: '2.0', method, params });

/** Writes each message as an event, and each string as it is. */
export function sendEvents(res, ...parts) {
  if (!res.headersSent) res.writeHead(200, { 'content-type': 'text/event-stream' });
  for (const part of parts) {
    res.write(typeof part === 'string' ? part : `data: ${JSON.stringify(part)}\n\n`);
  }
  return res;
}

/** Takes the sanitizer's offer for the next call of `customer`, so that its result is held. */
export async function confine({ session }, denial) {
  const { id } = refusalOf(denial).offers.find(({ kind }) => kind === 'sanitizer');
  expect((await session.agent.post(`${session.path}/remedies/${id}`)).status).toBe(200);
}

export async function outcomesIn(session) {
  const records = await session.records();
  return records.filter(({ kind }) => kind === 'outcome').map(({ event }) => event);
}
