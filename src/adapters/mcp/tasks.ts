import { isJsonObject, withMembers, type Json, type JsonObject } from '../../core/json.js';
import { objectAt, RELATED_TASK } from './protocol.js';

const statuses: readonly Json[] = ['working', 'input_required', 'completed', 'failed', 'cancelled'];
const times = ['createdAt', 'lastUpdatedAt'];
const spans = ['ttl', 'ttlMs', 'pollInterval', 'pollIntervalMs'];

/** The task that a message's parameters or result belong to, if they name one. */
export function namedTask(body: JsonObject): Json | undefined {
  return body.taskId ?? objectAt(objectAt(body, '_meta'), RELATED_TASK).taskId;
}

/** Puts `taskId` wherever a task is named. */
export function renameTask(body: JsonObject, taskId: string): JsonObject {
  const meta = objectAt(body, '_meta');
  return withMembers(body, {
    ...('taskId' in body && { taskId }),
    ...(RELATED_TASK in meta && { _meta: withMembers(meta, { [RELATED_TASK]: { taskId } }) }),
  });
}

/** From 2026-07-28 on, a task's state holds its call's result once there is one. */
export function isTaskEnd(task: JsonObject): boolean {
  return isJsonObject(task.result) || isJsonObject(task.error);
}

/** A task's state with no text of the server's in it. */
export function bareTask(task: JsonObject, taskId: string): JsonObject {
  const bare: Record<string, Json> = { taskId };
  bare.status = statuses.find((status) => status === task.status) ?? 'working';
  for (const key of times) {
    const time = task[key];
    bare[key] = new Date((typeof time === 'string' && Date.parse(time)) || 0).toISOString();
  }
  for (const key of spans) {
    const span = task[key];
    if (span === null || typeof span === 'number') bare[key] = span;
  }
  return bare;
}
