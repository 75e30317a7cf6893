import type { Request, Response } from 'express';
import type { LRUCache } from 'lru-cache';
import { contextOf, principalOf } from '../../../middleware/context.js';
import { sessionChoiceOf } from '../../../middleware/tool-call.js';
import { addGatewayHeaders, addUnlessOwn } from '../../../middleware/upstream-headers.js';
import { Refusal } from '../../core/errors.js';
import { principalKey, type Principal } from '../../core/principal.js';
import type { Guard, SessionChoice } from '../../guard/types.js';
import type { KeyRing, Keys } from '../../identity/key-ring.js';
import type { Policy } from '../../policy/index.js';
import { send, type Answer } from '../../proxy/forward.js';
import type { McpTarget } from '../../proxy/routes.js';
import type { Upstreams } from '../../proxy/upstreams.js';
import type { OpenCalls } from './open-calls.js';
import { Seals } from './seals.js';

export interface Services {
  readonly guard: Guard;
  readonly upstreams: Upstreams;
  readonly keyRing: KeyRing;
  readonly openCalls: OpenCalls;
  /** Session ids that were opened lately: each request bears one, and deciphering it is slow. */
  readonly mcpSessions: LRUCache<string, { holder: string; id: string }>;
  readonly policy: Policy;
}

export interface Outgoing {
  readonly method?: string;
  readonly body?: string;
  /** Name, value, name, value. */
  readonly headers?: readonly string[];
  readonly repeatable?: boolean;
}

const SESSION_ID = 'mcp-session-id';
const REVISION = 'mcp-protocol-version';

/** One request to a mount: who sent it, and its way to the server behind. */
export class Visit {
  readonly principal: Principal;
  readonly session: SessionChoice;
  /** The server's own id for the MCP session. */
  readonly mcpSession: string | undefined;
  /** The mount, the principal and the Postern session. */
  readonly scope: string;
  readonly #ofPrincipal: Seals;

  constructor(
    readonly services: Services,
    readonly mount: McpTarget,
    readonly req: Request,
    readonly res: Response,
    keys: Keys,
  ) {
    this.principal = principalOf(req);
    this.session = sessionChoiceOf(req);
    const holder = `/${mount.name}${principalKey(this.principal)}`;
    this.scope = holder + (this.principal.agentOf?.id ?? this.session.id ?? 'default');
    this.#ofPrincipal = new Seals(keys.seal, holder);

    const given = req.headers[SESSION_ID];
    this.mcpSession = given ? this.#openSession(holder, String(given)) : undefined;
    if (given && this.mcpSession === undefined) {
      throw new Refusal('not_found', 'There is no such MCP session. Start a new one.');
    }
  }

  /** What belongs to a call can be read only in the Postern session whose label it narrows. */
  get seals(): Seals {
    return this.#ofPrincipal.within(this.scope);
  }

  /** For the access log, when the answer is not a problem document. */
  note(refusal: Refusal): void {
    contextOf(this.req).refusal = refusal;
  }

  /** No header of the caller's goes along, but for the revision. */
  async send({ method = 'POST', body, headers: more = [], repeatable }: Outgoing): Promise<Answer> {
    const upstream = this.services.upstreams.get(this.mount.upstream);
    const headers: string[] = [];
    await addGatewayHeaders(headers, this.req, upstream, this.services.keyRing);
    addUnlessOwn(
      headers,
      upstream,
      'accept',
      `${method === 'GET' ? '' : 'application/json, '}text/event-stream`,
    );
    addUnlessOwn(headers, upstream, 'accept-encoding', 'identity');
    addUnlessOwn(headers, upstream, 'content-type', body && 'application/json');
    addUnlessOwn(headers, upstream, SESSION_ID, this.mcpSession);
    addUnlessOwn(headers, upstream, REVISION, this.req.headers[REVISION]?.toString());
    headers.push(...more);
    return send({ upstream, method, path: upstream.path, headers, body, repeatable }, this.res);
  }

  /** Hands on the id of an MCP session that the server has opened. */
  adoptSession({ headers: { [SESSION_ID]: id } }: Answer): void {
    if (typeof id !== 'string') return;
    const known = id === this.mcpSession ? this.req.headers[SESSION_ID] : undefined;
    this.res.setHeader(SESSION_ID, known ?? this.#ofPrincipal.seal('session', id));
  }

  reply(status: number, json?: string): void {
    const { res } = this;
    if (res.headersSent) return;
    res.statusCode = status;
    if (json !== undefined) res.setHeader('content-type', 'application/json');
    res.end(json);
  }

  #openSession(holder: string, sealed: string): string | undefined {
    const { mcpSessions } = this.services;
    const known = mcpSessions.get(sealed);
    if (known?.holder === holder) return known.id;
    const id = this.#ofPrincipal.open('session', sealed);
    if (id !== undefined) mcpSessions.set(sealed, { holder, id });
    return id;
  }
}
