import type { Refusal } from '../../../core/errors.js';
import { isJsonObject, type Json, type JsonObject } from '../../../core/json.js';
import type { Release } from '../../../guard/types.js';
import type { Outcome } from '../../../policy/types.js';
import { objectAt } from '../protocol.js';
import { isDecision, refusedError, refusedResult, responseText, type Reply } from '../replies.js';
import type { McpRequest } from '../request.js';
import type { Outbound, ServerMessage } from '../server-message.js';
import type { Asked, ReleasedCall, ReplyContext, ReplyFilter } from './reply-filter.js';

export interface CallContext extends ReplyContext {
  readonly request: Asked;
  readonly call: ReleasedCall;
}

/** Only the request that a call was released to knows that its failure is the call's. */
export interface Opening {
  /** Seals a server's `requestState`, so that the client's retry goes on with this call. */
  pause(state: string | undefined): Promise<string>;
}

/** What a response is to its call. */
export type Stage = 'final' | 'needs input' | 'new task' | 'task state';

/** For an answer that belongs to a call, whose post-call check all of it must pass. */
export abstract class CallFilter implements ReplyFilter {
  protected readonly release: Release;
  #reported = false;

  constructor(
    protected readonly mcp: McpRequest,
    readonly context: CallContext,
    protected readonly opening?: Opening,
  ) {
    this.release = { ...context.call.release, principal: mcp.principal };
  }

  abstract aside(message: ServerMessage): Promise<string | undefined> | undefined;
  abstract rejection(error: JsonObject): Promise<JsonObject> | JsonObject;
  protected abstract deliver(message: ServerMessage, stage: Stage): Promise<Outbound>;

  async response(message: ServerMessage): Promise<Outbound> {
    try {
      return await this.deliver(message, this.#stageOf(message.value));
    } catch (error) {
      if (!isDecision(error)) throw error;
      return responseText(
        this.context.request.id,
        refusalReply(this.mcp, this.context.request, error),
      );
    }
  }

  async abandon(outcome: Outcome): Promise<void> {
    if (!this.opening || this.#reported) return;
    // With no result to withhold, the failure itself is what the caller needs to hear.
    await this.report(outcome).catch(() => undefined);
  }

  protected report(outcome: Outcome, parts?: readonly Json[]): Promise<void> {
    this.#reported = true;
    return this.mcp.services.guard.after(this.release, { outcome, parts });
  }

  protected sanitize(outcome: Outcome, body: string | undefined): Promise<string> {
    this.#reported = true;
    return this.mcp.services.guard.derive(this.release, { outcome, body });
  }

  protected beforeBytes(): Promise<void> | undefined {
    return this.mcp.services.guard.beforeBytes(this.release);
  }

  /** An error for a task's request may only mean that the server has forgotten the task. */
  protected outcomeOf(reply: JsonObject): Outcome {
    if (isJsonObject(reply.error)) return this.context.task ? 'unknown' : 'failed';
    return objectAt(reply, 'result').isError === true ? 'failed' : 'completed';
  }

  protected sealTask({ taskId }: JsonObject): string {
    const { task, call } = this.context;
    return task?.sealed ?? this.mcp.sealedIds.seal('task', { id: taskId as string, call });
  }

  #stageOf(response: JsonObject): Stage {
    const { task, request } = this.context;
    if (task) return request.method === 'tasks/result' ? 'final' : 'task state';
    const result = objectAt(response, 'result');
    if (result.resultType === 'input_required') return 'needs input';
    const isTask = result.resultType === 'task' || request.asksForTask;
    return isTask && typeof createdTask(result).taskId === 'string' ? 'new task' : 'final';
  }
}

/** Revision 2025-11-25 nests a new task in its result; the later extension does not. */
export function createdTask(result: JsonObject): JsonObject {
  return isJsonObject(result.task) ? result.task : result;
}

/** A tool result where the client expects one, since that is what reaches the model. */
export function refusalReply(mcp: McpRequest, request: Asked, refusal: Refusal): Reply {
  mcp.note(refusal);
  const { method, asksForTask, modern } = request;
  const expectsResult = method === 'tasks/result' || (method === 'tools/call' && !asksForTask);
  return expectsResult ? refusedResult(refusal, modern) : refusedError(refusal);
}
