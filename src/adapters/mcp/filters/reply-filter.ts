import type { Json, JsonObject } from '../../../core/json.js';
import type { Release } from '../../../guard/types.js';
import type { Outcome } from '../../../policy/types.js';
import type { ClientRequest } from '../client-message.js';
import type { CallMethod, RequestId } from '../protocol.js';
import type { Outbound, ServerMessage } from '../server-message.js';

/** A released call, as plain data that can be sealed. */
export interface ReleasedCall {
  readonly method: CallMethod;
  readonly release: Omit<Release, 'principal'>;
  readonly progressToken: Json | undefined;
  /** The token that the upstream was given in its place. */
  readonly progressSentAs?: RequestId;
}

/** What is needed of a request to answer it. */
export interface Asked {
  readonly id: RequestId;
  /** The id that the upstream knows it by. */
  readonly sentAs: RequestId;
  readonly method: string;
  /** Of revision 2026-07-28 or later. */
  readonly modern: boolean;
  /** It asks for a page of a list other than the first. */
  readonly continuesList: boolean;
  readonly asksForTask: boolean;
}

/** What an upstream's answer belongs to. It is sealed into event ids, for a resumed stream. */
export interface ReplyContext {
  /** Absent on the stream that a client opens just to listen, and for what needs no response. */
  readonly request?: Asked;
  readonly call?: ReleasedCall;
  readonly task?: { readonly id: string; readonly sealed: string };
}

/** Says what may leave of one answer. */
export interface ReplyFilter {
  readonly context: ReplyContext;
  /** For a notification or a request of the server's. Undefined drops it. */
  aside(message: ServerMessage): Promise<string | undefined> | string | undefined;
  response(message: ServerMessage): Promise<Outbound> | Outbound;
  /** What may leave of the JSON-RPC error in an answer with an error status. */
  rejection(error: JsonObject): Promise<JsonObject> | JsonObject;
  /** No response came, and none can. */
  abandon(outcome: Outcome): Promise<void> | undefined;
}

export function requestOf(request: ClientRequest, sentAs = request.id): Asked {
  const { id, method, params, revision } = request;
  return {
    id,
    sentAs,
    method,
    modern: revision !== undefined,
    continuesList: typeof params.cursor === 'string',
    asksForTask: params.task !== undefined,
  };
}
