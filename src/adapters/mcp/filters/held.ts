import {
  isJsonObject,
  stringifyJson,
  withMembers,
  type Json,
  type JsonObject,
} from '../../../core/json.js';
import { STEP_LENGTH } from '../../../core/steps.js';
import { withheld } from '../../../guard/refusals.js';
import { errorCodes, objectAt, type CallMethod } from '../protocol.js';
import { isDecision, refusedResult, responseText, type Reply } from '../replies.js';
import { exactly, readServerMessage, type ServerMessage } from '../server-message.js';
import { bareTask, isTaskEnd, renameTask } from '../tasks.js';
import { CallFilter, createdTask, type Stage } from './call.js';

/** With escapes and blanks, a message is longer than its result will be once that is written anew. */
const MOST_PADDING = 8;

/** For a call whose result is confined: no text of the server's leaves but a sanitizer's answer. */
export class HeldFilter extends CallFilter {
  #isFarTooLong = false;

  aside(): undefined {
    return undefined;
  }

  /** The protocol's own codes tell a client what to do next, and say nothing of a result. */
  rejection({ code }: JsonObject): JsonObject {
    return typeof code === 'number' && code >= -32768 && code <= -32000 ? { code } : {};
  }

  protected async deliver(message: ServerMessage, stage: Stage): Promise<string> {
    this.#isFarTooLong =
      message.text.length > this.release.maxHeldBytes * MOST_PADDING + STEP_LENGTH;
    return responseText(this.context.request.id, await this.#replyTo(exactly(message), stage));
  }

  async #replyTo(response: JsonObject, stage: Stage): Promise<Reply> {
    if (stage === 'final') return this.#derive(response);
    if (isJsonObject(response.error)) {
      const error = { code: errorCodes.internal, message: 'The MCP server refused the request.' };
      return { error: withMembers(error, this.rejection(response.error)) };
    }
    const result = objectAt(response, 'result');
    if (stage === 'needs input') return this.#pause(result);

    const given = createdTask(result);
    const { modern, method } = this.context.request;
    if (modern && (method === 'tasks/update' || method === 'tasks/cancel')) {
      return { result: { resultType: 'complete' } };
    }
    const task = bareTask(given, this.sealTask(given));
    if (!modern) return { result: stage === 'new task' ? { task } : task };
    if (stage === 'new task') return { result: withMembers({ resultType: 'task' }, task) };
    const state = withMembers({ resultType: 'complete' }, task);
    return { result: withMembers(state, await this.#endOf(given)) };
  }

  async #derive(reply: JsonObject): Promise<Reply> {
    const failed = isJsonObject(reply.error);
    const original = objectAt(reply, failed ? 'error' : 'result');
    const body = !this.#isFarTooLong && isAllText(original) ? stringifyJson(original) : undefined;
    const derivation = await this.sanitize(this.outcomeOf(reply), body);
    const { call, request, task } = this.context;
    const form = { method: call.method, modern: request.modern, failed };
    const derived = derivedReply(derivation, { ...form, isError: original.isError === true });
    return task && 'result' in derived
      ? { result: renameTask(derived.result, task.sealed) }
      : derived;
  }

  async #pause({ inputRequests, requestState: state }: JsonObject): Promise<Reply> {
    const asks = isJsonObject(inputRequests) && Object.keys(inputRequests).length > 0;
    if (asks || typeof state !== 'string' || !this.opening) return this.#refuseInput();
    const requestState = await this.opening.pause(state);
    return { result: { resultType: 'input_required', requestState } };
  }

  /** How a task has ended, if it has. */
  async #endOf(task: JsonObject): Promise<JsonObject> {
    try {
      if (task.status === 'input_required') await this.#refuseInput();
      return isTaskEnd(task) ? await this.#derive(task) : {};
    } catch (error) {
      if (!isDecision(error)) throw error;
      this.mcp.note(error);
      return { status: 'completed', ...refusedResult(error, true) };
    }
  }

  async #refuseInput(): Promise<never> {
    await this.report('unknown').catch((error: unknown) => {
      if (!isDecision(error)) throw error;
    });
    throw withheld('it is confined, and the server asked for input');
  }
}

interface Form {
  readonly method: CallMethod;
  readonly modern: boolean;
  /** The original was a JSON-RPC error. */
  readonly failed: boolean;
  readonly isError: boolean;
}

/** For each kind of call: the list that its result must have, and an item of it that holds text. */
const shapes: Record<CallMethod, [list: string, item: (text: string) => JsonObject]> = {
  'tools/call': ['content', (text) => ({ type: 'text', text })],
  'prompts/get': ['messages', (text) => ({ role: 'user', content: { type: 'text', text } })],
  'resources/read': ['contents', (text) => ({ uri: 'postern:sanitized', text })],
};

/** A sanitizer would let base64 through without having read it. */
function isAllText({ content, contents, messages }: JsonObject): boolean {
  const blocks = [...listOf(content), ...listOf(messages).flatMap((each) => listOf(each.content))];
  const resources = [...listOf(contents), ...blocks.map((block) => objectAt(block, 'resource'))];
  return !blocks.some((block) => 'data' in block) && !resources.some((each) => 'blob' in each);
}

/** A sanitizer's answer as the reply: itself if it still has the form, or else as text within one. */
function derivedReply(body: string, { method, modern, failed, isError }: Form): Reply {
  const message = readServerMessage(body);
  const derived = message ? exactly(message) : {};
  if (failed) {
    const isWhole = Number.isInteger(derived.code) && typeof derived.message === 'string';
    return { error: isWhole ? derived : { code: errorCodes.internal, message: body } };
  }
  const [list, item] = shapes[method];
  const caching = method === 'resources/read' && { ttlMs: 0, cacheScope: 'private' };
  return {
    result: withMembers(Array.isArray(derived[list]) ? derived : { [list]: [item(body)] }, {
      ...(isError && { isError }),
      ...(modern && { resultType: 'complete', ...caching }),
    }),
  };
}

function listOf(value: Json | undefined): JsonObject[] {
  return (Array.isArray(value) ? (value as Json[]) : [value]).filter(isJsonObject);
}
