import { Refusal } from '../../core/errors.js';
import { isJsonObject, type Json, type JsonObject } from '../../core/json.js';
import { objectAt, PROTOCOL_VERSION, type RequestId } from './protocol.js';

/** One JSON-RPC message from a client, which every server would read the same way. */
export interface ClientMessage {
  readonly value: JsonObject;
  readonly text: string;
  /** Absent from a notification. */
  readonly id: RequestId | undefined;
  /** Absent from a response. */
  readonly method: string | undefined;
  readonly params: JsonObject;
  /** The revision that it names, as each request does from 2026-07-28 on. */
  readonly revision: Json | undefined;
}

export interface ClientRequest extends ClientMessage {
  readonly id: RequestId;
  readonly method: string;
}

const requestMembers = new Set(['jsonrpc', 'id', 'method', 'params']);
const responseMembers = new Set(['jsonrpc', 'id', 'result', 'error']);

export function readClientMessage(value: JsonObject, text: string): ClientMessage {
  const { jsonrpc, id, method, params = {} } = value;
  if (jsonrpc !== '2.0') throw malformed('"jsonrpc" must be "2.0"');
  const stray = strayMember(value, method === undefined ? responseMembers : requestMembers);
  if (stray !== undefined) throw malformed(`it has the unknown member ${stray}`);
  if (id !== undefined && !isRequestId(id)) {
    throw malformed('"id" must be a string or a safe integer');
  }
  if (method !== undefined && typeof method !== 'string') throw malformed('"method" must be text');
  if (method === undefined && 'result' in value === 'error' in value) {
    throw malformed('it needs one of "method", "result" and "error"');
  }
  if (!isJsonObject(params)) throw malformed('"params" must be an object');
  const twins = caseTwins(params);
  if (twins !== undefined) throw malformed(twins);

  const revision = objectAt(params, '_meta')[PROTOCOL_VERSION];
  return { value, text, id, method, params, revision };
}

export function isRequest(message: ClientMessage): message is ClientRequest {
  return message.id !== undefined && message.method !== undefined;
}

export function isRequestId(id: Json | undefined): id is RequestId {
  return typeof id === 'string' || Number.isSafeInteger(id);
}

/** The first key that is not `known`, quoted. */
export function strayMember(object: JsonObject, known: ReadonlySet<string>): string | undefined {
  for (const key in object) if (!known.has(key)) return JSON.stringify(key);
  return undefined;
}

/** Go and .NET servers match keys in any case, and would take the second for the first. */
export function caseTwins(object: JsonObject): string | undefined {
  const seen = new Map<string, string>();
  for (const key in object) {
    // Both ways, for "ſ" has a capital S and the Kelvin sign a small k.
    const folded = key.toUpperCase().toLowerCase();
    const twin = seen.get(folded);
    if (twin !== undefined) {
      return `the keys ${JSON.stringify(twin)} and ${JSON.stringify(key)} differ only in case`;
    }
    seen.set(folded, key);
  }
  return undefined;
}

function malformed(why: string): Refusal {
  return new Refusal('bad_request', `The body is not one JSON-RPC message: ${why}.`, {
    reason: 'malformed JSON-RPC',
  });
}
