import type { Request, Response } from 'express';
import type { LRUCache } from 'lru-cache';
import { Refusal } from '../../core/errors.js';
import { principalKey, type Principal } from '../../core/principal.js';
import type { Guard, SessionChoice } from '../../guard/types.js';
import { sessionChoiceOf } from '../../http/caller.js';
import { contextOf, principalOf } from '../../http/context.js';
import { writeInTurns } from '../../http/pacing.js';
import type { KeyRing, Keys } from '../../identity/key-ring.js';
import type { Policy } from '../../policy/index.js';
import type { Log } from '../../telemetry/log.js';
import type { ReplyContext } from './filters/reply-filter.js';
import type { Mount } from './index.js';
import type { OpenCalls } from './open-calls.js';
import type { SeenTools } from './pins.js';
import { SESSION_ID } from './protocol.js';
import { SealedIds } from './sealed-ids.js';
import { textOf, type Outbound } from './server-message.js';
import type { Outgoing, ServerAnswer, Transport } from './transport.js';

export interface McpServices {
  readonly guard: Guard;
  readonly seenTools: SeenTools;
  readonly log: Log;
  readonly keyRing: KeyRing;
  readonly openCalls: OpenCalls;
  /** Session ids that were opened lately: each request bears one, and deciphering it is slow. */
  readonly mcpSessions: LRUCache<string, { holder: string; id: string }>;
  readonly policy: Policy;
}

/** One request to a mount: who sent it, and its way to the server behind. */
export class McpRequest {
  readonly principal: Principal;
  readonly session: SessionChoice;
  /** The server's own id for the MCP session. */
  readonly mcpSession: string | undefined;
  /** The mount, the principal and the Postern session. */
  readonly scope: string;
  readonly #ofPrincipal: SealedIds;

  constructor(
    readonly services: McpServices,
    readonly mount: Mount,
    private readonly transport: Transport,
    readonly req: Request,
    readonly res: Response,
    keys: Keys,
  ) {
    this.principal = principalOf(req);
    this.session = sessionChoiceOf(req);
    const holder = `/${mount.name}${principalKey(this.principal)}`;
    this.scope = holder + (this.principal.agentOf?.id ?? this.session.id ?? 'default');
    this.#ofPrincipal = new SealedIds(keys.seal, holder);

    const given = req.headers[SESSION_ID];
    this.mcpSession = given ? this.#openSession(holder, String(given)) : undefined;
    if (given && this.mcpSession === undefined) {
      throw new Refusal('not_found', 'There is no such MCP session. Start a new one.');
    }
  }

  /** What belongs to a call can be read only in the Postern session whose label it narrows. */
  get sealedIds(): SealedIds {
    return this.#ofPrincipal.within(this.scope);
  }

  /** For the access log, when the answer is not a problem document. */
  note(refusal: Refusal): void {
    contextOf(this.req).refusal = refusal;
  }

  /** Whether the server hears others' requests as if they were this client's. */
  get sharesIds(): boolean {
    return this.mcpSession !== undefined || this.mount.settings.command !== undefined;
  }

  get listedPins(): Map<string, string> | undefined {
    return this.transport.listedPins?.(this);
  }

  send(outgoing: Outgoing, context?: ReplyContext): Promise<ServerAnswer> {
    return this.transport.send(this, outgoing, context);
  }

  /** Hands on the id of an MCP session that the server has opened. */
  adoptSession(id: string | undefined): void {
    if (id === undefined) return;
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

  /** For a server's response, which may be long. */
  async deliver(response: Outbound): Promise<void> {
    const { res } = this;
    if (res.headersSent) return;
    await writeInTurns(res.setHeader('content-type', 'application/json'), textOf(response), true);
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
