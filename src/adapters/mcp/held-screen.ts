import { isJsonObject, stringifyJson, type JsonObject } from '../../core/json.js';
import { withheld } from '../../guard/refusals.js';
import { CallScreen, createdTask, type Stage } from './call-screen.js';
import { derivedReply, isAllText } from './derivation.js';
import { errorCodes, objectAt } from './protocol.js';
import { isDecision, refusedResult, responseText, type Reply } from './replies.js';
import { exactly, type ServerMessage } from './server-message.js';
import { bareTask, isTaskEnd, renameTask } from './tasks.js';

/** For a call whose result is confined: no text of the server's leaves but a sanitizer's answer. */
export class HeldScreen extends CallScreen {
  aside(): undefined {
    return undefined;
  }

  /** The protocol's own codes tell a client what to do next, and say nothing of a result. */
  rejection({ code }: JsonObject): JsonObject {
    return typeof code === 'number' && code >= -32768 && code <= -32000 ? { code } : {};
  }

  protected async deliver(message: ServerMessage, stage: Stage): Promise<string> {
    return responseText(this.thread.request.id, await this.#replyTo(exactly(message), stage));
  }

  async #replyTo(response: JsonObject, stage: Stage): Promise<Reply> {
    if (stage === 'final') return this.#derive(response);
    if (isJsonObject(response.error)) {
      const error = { code: errorCodes.internal, message: 'The MCP server refused the request.' };
      return { error: { ...error, ...this.rejection(response.error) } };
    }
    const result = objectAt(response, 'result');
    if (stage === 'needs input') return this.#pause(result);

    const given = createdTask(result);
    const { modern, method } = this.thread.request;
    if (modern && (method === 'tasks/update' || method === 'tasks/cancel')) {
      return { result: { resultType: 'complete' } };
    }
    const task = bareTask(given, this.sealTask(given));
    if (!modern) return { result: stage === 'new task' ? { task } : task };
    if (stage === 'new task') return { result: { resultType: 'task', ...task } };
    return { result: { resultType: 'complete', ...task, ...(await this.#endOf(given)) } };
  }

  async #derive(reply: JsonObject): Promise<Reply> {
    const failed = isJsonObject(reply.error);
    const original = objectAt(reply, failed ? 'error' : 'result');
    const body = isAllText(original) ? stringifyJson(original) : undefined;
    const verdict = await this.report(this.outcomeOf(reply), body);
    if (verdict.action === 'pass') return failed ? { error: original } : { result: original };
    const { call, request, task } = this.thread;
    const form = { method: call.method, modern: request.modern, failed };
    const derived = derivedReply(verdict.body, { ...form, isError: original.isError === true });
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
      this.visit.note(error);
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
