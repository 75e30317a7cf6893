import { randomUUID } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { StdioSettings } from '../../../config/settings.js';
import { onlyMembers, stringifyJson, withMembers, type JsonObject } from '../../../core/json.js';
import { principalKey } from '../../../core/principal.js';
import { contextOf } from '../../../http/context.js';
import { meterFor } from '../../../http/memory.js';
import { isOver } from '../../../http/response.js';
import { UpstreamFailure } from '../../../proxy/upstream-failure.js';
import type { Log } from '../../../telemetry/log.js';
import { invalid } from '../call-request.js';
import type { Asked, ReplyContext } from '../filters/reply-filter.js';
import { objectAt, PROTOCOL_VERSION, STATELESS_SINCE } from '../protocol.js';
import type { McpRequest } from '../request.js';
import { exactly, readServerMessage } from '../server-message.js';
import type { ServerAnswer, Transport } from '../transport.js';
import { ProcessPool } from './pool.js';
import type { Launch } from './server-process.js';

/** A session's id holds what its client said in `initialize`, so any new process can be told it. */
const SESSION_PREFIX = 'stdio ';
const MAX_SESSION_LENGTH = 4096;

const gatewayInfo = { name: 'postern', version: '1' };
const accepted: ServerAnswer = {
  kind: 'message',
  status: 202,
  mcpSession: undefined,
  message: undefined,
};

/** Runs a mount's `command`: once for each MCP session, or for a principal who has none. */
export class StdioServers {
  readonly #pools = new Map<string, ProcessPool>();
  readonly #endedSessions = new LRUCache<string, true>({ max: 10_000 });

  constructor(private readonly log: Log) {}

  transportFor(settings: StdioSettings): Transport {
    const pool =
      this.#pools.get(settings.name) ?? new ProcessPool(this.log.child({ mount: settings.name }));
    this.#pools.set(settings.name, pool);
    const mount = new StdioMount(settings, pool);

    return {
      send: async (mcp, { method, body = '' }, context = {}) => {
        const { mcpSession: session } = mcp;
        const { request } = context;
        if (session !== undefined && !this.#isOpen(session)) return rejection(404);
        if (method && session === undefined) return rejection(405);
        if (method === 'DELETE') {
          this.#endedSessions.set(nameOf(session ?? ''), true);
          return mount.endSession(mcp);
        }
        if (!method && !request) return mount.tell(mcp, body);
        if (isOver(mcp.res)) throw new UpstreamFailure(new Error('the caller left'), false);
        if (!request) return mount.listen(mcp);
        if (request.method === 'initialize') return mount.initialize(mcp, request, body);
        return mount.request(mcp, request, body, context);
      },
      listedPins: (mcp) => mount.listedPins(mcp),
    };
  }

  async close(): Promise<void> {
    await Promise.all([...this.#pools.values()].map((pool) => pool.close()));
  }

  #isOpen(session: string): boolean {
    return session.startsWith(SESSION_PREFIX) && !this.#endedSessions.has(nameOf(session));
  }
}

class StdioMount {
  constructor(
    private readonly settings: StdioSettings,
    private readonly pool: ProcessPool,
  ) {}

  async initialize(mcp: McpRequest, { sentAs }: Asked, body: string): Promise<ServerAnswer> {
    const params = objectAt(JSON.parse(body) as JsonObject, 'params');
    const kept = {
      protocolVersion: params.protocolVersion,
      capabilities: params.capabilities,
      clientInfo: onlyMembers(objectAt(params, 'clientInfo'), (key) => key in gatewayInfo),
    };
    const session = SESSION_PREFIX + randomUUID() + JSON.stringify(kept);
    if (session.length > MAX_SESSION_LENGTH) {
      throw invalid(`"capabilities" must be under ${MAX_SESSION_LENGTH} characters`);
    }
    const response = await this.#processFor(mcp, session).greeted;
    const message =
      response && readServerMessage(stringifyJson(withMembers(exactly(response), { id: sentAs })));
    const mcpSession = response?.value.result ? session : undefined;
    return { kind: 'message', status: 200, mcpSession, message };
  }

  async request(
    mcp: McpRequest,
    { sentAs, modern }: Asked,
    body: string,
    context: ReplyContext,
  ): Promise<ServerAnswer> {
    const server = this.#processFor(mcp, mcp.mcpSession);
    const inbox = server.request(sentAs, body, context, mcp.scope, meterFor(mcp.res));
    mcp.res.on('close', () => {
      // From 2026-07-28 on, to hang up is to cancel.
      if (!server.abandon(sentAs) || !modern) return;
      const params = { requestId: sentAs };
      server.tell(JSON.stringify({ jsonrpc: '2.0', method: 'notifications/cancelled', params }));
    });
    const message = await inbox.only();
    // As the official SDK's servers do, in each revision.
    const streams = !modern && mcp.req.headers.accept?.includes('text/event-stream');
    if (message && !streams)
      return { kind: 'message', status: 200, mcpSession: undefined, message };
    return { kind: 'stream', mcpSession: undefined, messages: inbox };
  }

  /** None of these starts a process, to which it would mean nothing. */
  tell(mcp: McpRequest, body: string): ServerAnswer {
    const server = this.pool.find(this.#keyOf(mcp, mcp.mcpSession));
    const message = JSON.parse(body) as JsonObject;
    // The gateway has sent its own.
    if (message.method !== 'notifications/initialized') server?.tell(body);
    if (message.method === 'notifications/cancelled') {
      server?.abandon(objectAt(message, 'params').requestId);
    }
    return accepted;
  }

  listen(mcp: McpRequest): ServerAnswer {
    const messages = this.pool.listen(this.#keyOf(mcp, mcp.mcpSession), mcp.res);
    return { kind: 'stream', mcpSession: undefined, messages };
  }

  async endSession(mcp: McpRequest): Promise<ServerAnswer> {
    if (!this.settings.shared) await this.pool.find(this.#keyOf(mcp, mcp.mcpSession))?.end();
    return { kind: 'message', status: 200, mcpSession: undefined, message: undefined };
  }

  listedPins(mcp: McpRequest): Map<string, string> | undefined {
    const server = this.pool.find(this.#keyOf(mcp, mcp.mcpSession));
    return server?.runsUnder(this.settings) ? server.listedPins : undefined;
  }

  #processFor(mcp: McpRequest, session: string | undefined) {
    const greeting = () => this.#greetingFor(mcp, session);
    return this.pool.get(
      this.#keyOf(mcp, session),
      principalKey(mcp.principal),
      this.settings,
      greeting,
      contextOf(mcp.req).budget,
    );
  }

  /** A session's id is sealed to its principal. A process speaks one revision for life. */
  #keyOf(mcp: McpRequest, session: string | undefined): string {
    if (this.settings.shared) return JSON.stringify(clientOf(mcp, session).protocolVersion ?? null);
    if (session !== undefined) return nameOf(session);
    return principalKey(mcp.principal) + revisionOf(mcp);
  }

  #greetingFor(mcp: McpRequest, session: string | undefined): Launch['greeting'] {
    if (session === undefined && revisionOf(mcp) >= STATELESS_SINCE) {
      const _meta = {
        [PROTOCOL_VERSION]: revisionOf(mcp),
        'io.modelcontextprotocol/clientInfo': gatewayInfo,
        'io.modelcontextprotocol/clientCapabilities': {},
      };
      return { method: 'server/discover', params: { _meta } };
    }
    const { shared, roots } = this.settings;
    const client = clientOf(mcp, session);
    // A shared process could not say whom it asks. Roots would replace the folders that it was given.
    const isOffered = (name: string) => !shared && (roots || name !== 'roots');
    const capabilities = onlyMembers(objectAt(client, 'capabilities'), isOffered);
    const clientInfo = shared ? gatewayInfo : (client.clientInfo ?? gatewayInfo);
    return { method: 'initialize', params: withMembers(client, { capabilities, clientInfo }) };
  }
}

function nameOf(session: string): string {
  return session.slice(0, session.indexOf('{'));
}

function clientOf(mcp: McpRequest, session: string | undefined): JsonObject {
  if (session === undefined) return { protocolVersion: revisionOf(mcp) };
  return JSON.parse(session.slice(session.indexOf('{'))) as JsonObject;
}

function revisionOf({ req }: McpRequest): string {
  return req.headers['mcp-protocol-version']?.toString() ?? '2025-06-18';
}

function rejection(status: number): ServerAnswer {
  return { kind: 'rejection', status, retryAfterSecs: undefined, message: undefined };
}
