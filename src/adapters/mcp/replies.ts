import { Refusal, type RefusalCode } from '../../core/errors.js';
import { isJsonObject, stringifyJson, withMembers, type JsonObject } from '../../core/json.js';
import { errorCodes, type RequestId } from './protocol.js';

/** What a JSON-RPC response says, without its envelope. */
export type Reply = { readonly result: JsonObject } | { readonly error: JsonObject };

export const REMEDY_TOOL = 'execute_remedy_plan';

/** A fault that MCP has its own error for, which clients act on. */
export class ProtocolFault extends Refusal {
  constructor(
    readonly kind: keyof typeof errorCodes,
    detail: string,
    code: RefusalCode = 'bad_request',
  ) {
    super(code, detail, { reason: kind });
  }

  get reply(): Reply {
    return { error: { code: errorCodes[this.kind], message: this.message } };
  }

  /** Before 2026-07-28 these travel in a 200: a 404 would end the MCP session. */
  statusFor(modern: boolean): number {
    if (this.kind === 'headerMismatch') return 400;
    return this.kind === 'methodNotFound' && modern ? 404 : 200;
  }
}

export function responseTo(id: RequestId | undefined, reply: Reply): JsonObject {
  return { jsonrpc: '2.0', id: id ?? null, ...reply };
}

export function responseText(id: RequestId | undefined, reply: Reply): string {
  return stringifyJson(responseTo(id, reply));
}

/** Else a server would wait for the answer to a request that no client saw. */
export function turnedDown(id: RequestId): string {
  const message =
    'Postern passes on only a request that it can attribute to a call, and none of a confined call.';
  return responseText(id, { error: { code: errorCodes.methodNotFound, message } });
}

/** The guard's own word on a call. An outage is none: it must not read as a tool's answer. */
export function isDecision(error: unknown): error is Refusal {
  return error instanceof Refusal && error.status < 500 && 'feedback' in error.fields;
}

export function toolResult(text: string, modern: boolean, more: JsonObject = {}): Reply {
  const content = [{ type: 'text', text }];
  return { result: withMembers({ ...(modern && { resultType: 'complete' }), content }, more) };
}

export function refusedResult(refusal: Refusal, modern: boolean): Reply {
  const _meta = { 'postern/refusal': factsOf(refusal) };
  return toolResult(feedbackOf(refusal), modern, { isError: true, _meta });
}

/** The code is the HTTP status: JSON-RPC leaves the codes outside its own range to applications. */
export function refusedError(refusal: Refusal): Reply {
  return { error: { code: refusal.status, message: feedbackOf(refusal), data: factsOf(refusal) } };
}

function factsOf({ code, fields }: Refusal): JsonObject {
  return { ...fields, error: code };
}

/** A model reads only the text, so the offers' ids stand in it. */
function feedbackOf({ code, message, fields: { offers } }: Refusal): string {
  const lines = (Array.isArray(offers) ? offers : [])
    .filter(isJsonObject)
    .map(
      ({ id, kind, name }) =>
        `- ${stringifyJson({ offer_id: id ?? null, kind: kind ?? null, name: name ?? null })}`,
    );
  if (lines.length > 0) lines.unshift(`To take an offer, call ${REMEDY_TOOL} with its offer_id:`);
  return [`Postern (${code}): ${message}`, ...lines].join('\n');
}
