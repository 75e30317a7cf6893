import {
  isJsonObject,
  onlyMembers,
  stringifyJson,
  withMembers,
  type JsonObject,
} from '../../../core/json.js';
import { objectAt, SUBSCRIPTION } from '../protocol.js';
import { responseTo } from '../replies.js';
import type { McpRequest } from '../request.js';
import { exactly, type Outbound, type ServerMessage } from '../server-message.js';
import { namedTask } from '../tasks.js';
import { describeServed, listCallable } from './catalog.js';
import type { ReplyContext, ReplyFilter } from './reply-filter.js';

/** What a server may say outside any call, with the parameters that each message keeps. */
const signals = new Map([
  ['ping', []],
  ['roots/list', []],
  ['notifications/tools/list_changed', []],
  ['notifications/prompts/list_changed', []],
  ['notifications/resources/list_changed', []],
  ['notifications/resources/updated', ['uri']],
  ['notifications/subscriptions/acknowledged', ['notifications']],
  ['notifications/elicitation/complete', ['elicitationId']],
  ['notifications/cancelled', ['requestId']],
]);

/** For an answer that belongs to no call. A log on it might, so it is dropped. */
export class OpenFilter implements ReplyFilter {
  constructor(
    private readonly mcp: McpRequest,
    readonly context: ReplyContext,
  ) {}

  aside(message: ServerMessage): Promise<string | undefined> | string | undefined {
    const { value } = message;
    const kept = signals.get(value.method as string);
    if (!kept) return 'id' in value ? this.#attribute(message) : undefined;
    const given = objectAt(value, 'params');
    const params = pick(given, kept);
    const _meta = pick(objectAt(given, '_meta'), [SUBSCRIPTION]);
    const envelope = pick(value, ['jsonrpc', 'id', 'method']);
    const passed = SUBSCRIPTION in _meta ? withMembers(params, { _meta }) : params;
    return stringifyJson(withMembers(envelope, { params: this.#own(passed) }));
  }

  response(message: ServerMessage): Outbound {
    const { request } = this.context;
    if (!request) return message.text;
    const { id, sentAs, method, continuesList } = request;
    const unchanged = () => (sentAs === id ? message.text : withMembers(exactly(message), { id }));
    if (isJsonObject(message.value.error)) return unchanged();
    const result = () => objectAt(exactly(message), 'result');
    if (method === 'tools/list') {
      return responseTo(id, { result: listCallable(this.mcp, result(), !continuesList) });
    }
    if (method === 'subscriptions/listen') return responseTo(id, { result: this.#own(result()) });
    if (method !== 'initialize' && method !== 'server/discover') return unchanged();
    return responseTo(id, { result: describeServed(result()) });
  }

  rejection(error: JsonObject): JsonObject {
    return error;
  }

  abandon(): undefined {
    return undefined;
  }

  /** A subscription is named by its request's id, which the client must find as it wrote it. */
  #own(body: JsonObject): JsonObject {
    const { request } = this.context;
    const meta = objectAt(body, '_meta');
    if (!request || meta[SUBSCRIPTION] !== request.sentAs) return body;
    return withMembers(body, { _meta: withMembers(meta, { [SUBSCRIPTION]: request.id }) });
  }

  /**
   * The official SDK asks for input on the listening stream, and does not say for which call. So the
   * request passes the check of each that is running. Where a call could be confined, none passes:
   * that call may be running on another replica.
   */
  async #attribute({ text, value }: ServerMessage): Promise<string | undefined> {
    const { guard, openCalls, policy } = this.mcp.services;
    const mayConfine = policy.confined.hasAnyUnder(`mcp/${this.mcp.mount.name}/`);
    if (mayConfine || namedTask(objectAt(value, 'params')) !== undefined) return undefined;
    const running = openCalls.running(this.mcp);
    if (running.length === 0 || running.some(({ holdResult }) => holdResult)) return undefined;
    for (const release of running) await guard.beforeBytes(release);
    return text;
  }
}

function pick(object: JsonObject, keys: readonly string[]): JsonObject {
  return onlyMembers(object, (key) => keys.includes(key));
}
