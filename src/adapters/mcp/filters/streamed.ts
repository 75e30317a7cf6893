import { isJsonObject, stringifyJson, withMembers, type JsonObject } from '../../../core/json.js';
import { MAX_RESULT_LENGTH } from '../../../guard/sessions/memory.js';
import { outputOf } from '../output.js';
import { objectAt } from '../protocol.js';
import { responseTo } from '../replies.js';
import { exactly, type Outbound, type ServerMessage } from '../server-message.js';
import { isTaskEnd, namedTask, renameTask } from '../tasks.js';
import { CallFilter, createdTask, type Stage } from './call.js';

/** Room for pictures beside the text that a session remembers. */
const LONGEST_EVIDENCE = 8 * MAX_RESULT_LENGTH;

/** For a call whose messages leave as they are, once the session has taken in their label. */
export class StreamedFilter extends CallFilter {
  async aside(message: ServerMessage): Promise<string | undefined> {
    const { call, task } = this.context;
    const params = objectAt(message.value, 'params');
    const isProgress = message.value.method === 'notifications/progress';
    if (isProgress && params.progressToken !== (call.progressSentAs ?? call.progressToken))
      return undefined;
    const named = namedTask(params);
    if (named !== undefined && named !== task?.id) return undefined;

    await this.beforeBytes();
    const hasOwnToken = isProgress && call.progressSentAs !== undefined;
    if (named === undefined && !hasOwnToken) return message.text;
    const exact = exactly(message);
    let renamed = objectAt(exact, 'params');
    if (task) renamed = renameTask(renamed, task.sealed);
    if (hasOwnToken) renamed = withMembers(renamed, { progressToken: call.progressToken ?? null });
    return stringifyJson(withMembers(exact, { params: renamed }));
  }

  async rejection(error: JsonObject): Promise<JsonObject> {
    await this.beforeBytes();
    return error;
  }

  protected async deliver(message: ServerMessage, stage: Stage): Promise<Outbound> {
    const { value, text } = message;
    const result = objectAt(value, 'result');
    if (stage === 'final' || (stage !== 'needs input' && isTaskEnd(result))) {
      const evidence = text.length > LONGEST_EVIDENCE ? undefined : this.release.passage.evidence;
      const whole = evidence ? exactly(message) : value;
      const end = stage === 'final' ? whole : objectAt(whole, 'result');
      await this.report(
        this.outcomeOf(end),
        evidence && [outputOf(end.error ?? end.result ?? null)],
      );
    } else await this.beforeBytes();

    const { request, task } = this.context;
    const isPlain = stage === 'final' && !task && !result.ttlMs;
    if (isPlain && request.sentAs === request.id) return text;
    const exact = exactly(message);
    if (isJsonObject(exact.error)) return responseTo(request.id, { error: exact.error });
    const given = objectAt(exact, 'result');
    return responseTo(request.id, {
      result: isPlain ? given : await this.#rewrite(given, stage),
    });
  }

  async #rewrite(result: JsonObject, stage: Stage): Promise<JsonObject> {
    if (stage === 'needs input') {
      const state = typeof result.requestState === 'string' ? result.requestState : undefined;
      const requestState = await this.opening?.pause(state);
      return requestState === undefined ? result : withMembers(result, { requestState });
    }
    // A read from a client's cache would reach the model, in whichever session, past the guard.
    if (stage === 'final' && !this.context.task) return withMembers(result, { ttlMs: 0 });
    const task = createdTask(result);
    const taskId = this.sealTask(task);
    const renamed = renameTask(result, taskId);
    if (stage !== 'new task' || task === result) return renamed;
    return withMembers(renamed, { task: renameTask(task, taskId) });
  }
}
