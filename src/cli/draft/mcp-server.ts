import { fetch, type Dispatcher } from 'undici';
import { z } from 'zod';
import { Pipes } from '../../adapters/mcp/stdio/pipes.js';
import { readServerMessage } from '../../adapters/mcp/server-message.js';
import type { Program } from '../../core/child.js';
import { ConfigError, messageOf } from '../../core/errors.js';
import type { JsonObject } from '../../core/json.js';
import { abridge, visible } from '../../core/text.js';
import { Client, StreamableHTTPClientTransport, type Transport } from './mcp-client.js';

/** A command may have to download its server first. */
const TIMEOUT_MS = { url: 15_000, command: 120_000 };
const MAX_PAGES = 1000;

/** Some servers list more tools to a client that can answer them. */
const capabilities = { sampling: {}, elicitation: { form: {}, url: {} } };

/** Looser than the SDK's, which drops members that a pin covers. */
const page = z.looseObject({
  tools: z.array(z.looseObject({ name: z.string() })),
  nextCursor: z.string().nullish(),
});

export type Tool = JsonObject & { readonly name: string };

/** The keys of a mount that lead to its server. */
export interface ServerAddress extends Partial<Program> {
  readonly upstream?: { readonly url: string; readonly headers?: Record<string, string> };
}

export interface ServerDescription {
  readonly title: string | undefined;
  readonly capabilities: object;
  readonly tools: readonly Tool[];
}

/** Lists a server's tools, and calls none. `label` names it in an error, without its secrets. */
export async function describeServer(
  label: string,
  { upstream, command = [], ...program }: ServerAddress,
  dispatcher?: Dispatcher,
): Promise<ServerDescription> {
  const stderr: string[] = [];
  const overStdio = (mode: 'legacy' | 'auto') =>
    describe(stdioTransport({ ...program, command }, stderr), mode, TIMEOUT_MS.command);
  try {
    // An older server may not survive being asked for a newer revision.
    if (!upstream) return await overStdio('legacy').catch(() => overStdio('auto'));
    const transport = new StreamableHTTPClientTransport(new URL(upstream.url), {
      requestInit: { headers: upstream.headers ?? {} },
      // eslint-disable-next-line @typescript-eslint/no-unsafe-class-instance-assignment -- Node's Response is a copy of undici's.
      fetch: (url, init) => fetch(url, { ...(init as object), dispatcher }),
    });
    return await describe(transport, 'auto', TIMEOUT_MS.url);
  } catch (error) {
    const hints = upstream
      ? ['Check that it serves MCP over Streamable HTTP, and has the token that it needs.']
      : stderr.slice(-5);
    const lines = [`${label}: Could not list its tools: ${abridge(messageOf(error), 300)}`];
    throw new ConfigError([...lines, ...hints].map(visible).join('\n'));
  }
}

async function describe(transport: Transport, mode: 'legacy' | 'auto', timeout: number) {
  const client = new Client(
    { name: 'postern-policy', version: '1' },
    { versionNegotiation: { mode }, capabilities },
  );
  try {
    await client.connect(transport, { timeout });
    const offered = client.getServerCapabilities() ?? {};
    const tools = offered.tools ? await listTools(client, timeout) : [];
    // A server that will not end its session has still told us all we need.
    if (transport instanceof StreamableHTTPClientTransport) {
      await transport.terminateSession().catch(() => undefined);
    }
    return { title: client.getServerVersion()?.name, capabilities: offered, tools };
  } finally {
    await client.close();
    await transport.close();
  }
}

async function listTools(client: Client, timeout: number): Promise<Tool[]> {
  const tools: Tool[][] = [];
  let cursor: string | undefined;
  while (tools.length < MAX_PAGES) {
    const params = cursor === undefined ? {} : { cursor };
    const listed = await client.request({ method: 'tools/list', params }, page, { timeout });
    tools.push(listed.tools as Tool[]);
    cursor = listed.nextCursor ?? undefined;
    if (cursor === undefined) return tools.flat();
  }
  throw new Error(`The list has over ${MAX_PAGES} pages.`);
}

/** The server runs as it will under the gateway: with the same few variables, and leaving nothing. */
function stdioTransport(program: Program, stderr: string[]): Transport {
  let pipes: Pipes | undefined;
  const transport: Transport = {
    async start() {
      stderr.length = 0;
      pipes = await Pipes.open(program, {
        caller: '',
        meter: () => undefined,
        line(text) {
          const message = typeof text === 'string' ? readServerMessage(text)?.value : undefined;
          if (message?.jsonrpc === '2.0') transport.onmessage?.(message as never);
        },
        stderr: (line) => stderr.push(line),
        lost(why) {
          stderr.push(`It ${why}.`);
          transport.onclose?.();
        },
      });
    },
    send: (message) => Promise.resolve(pipes?.write(JSON.stringify(message))),
    close: async () => pipes?.close(),
  };
  return transport;
}
