import { isJsonObject, type Json, type JsonObject } from '../../core/json.js';
import { errorCodes, objectAt, type CallMethod } from './protocol.js';
import type { Reply } from './replies.js';
import { exactly, readServerMessage } from './server-message.js';

export interface Form {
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
export function isAllText({ content, contents, messages }: JsonObject): boolean {
  const blocks = [...listOf(content), ...listOf(messages).flatMap((each) => listOf(each.content))];
  const resources = [...listOf(contents), ...blocks.map((block) => objectAt(block, 'resource'))];
  return !blocks.some((block) => 'data' in block) && !resources.some((each) => 'blob' in each);
}

/** A sanitizer's answer as the reply: itself if it still has the form, or else as text within one. */
export function derivedReply(body: string, { method, modern, failed, isError }: Form): Reply {
  const message = readServerMessage(body);
  const derived = message ? exactly(message) : {};
  if (failed) {
    const isWhole = Number.isInteger(derived.code) && typeof derived.message === 'string';
    return { error: isWhole ? derived : { code: errorCodes.internal, message: body } };
  }
  const [list, item] = shapes[method];
  const caching = method === 'resources/read' && { ttlMs: 0, cacheScope: 'private' };
  return {
    result: {
      ...(Array.isArray(derived[list]) ? derived : { [list]: [item(body)] }),
      ...(isError && { isError }),
      ...(modern && { resultType: 'complete', ...caching }),
    },
  };
}

function listOf(value: Json | undefined): JsonObject[] {
  return (Array.isArray(value) ? (value as Json[]) : [value]).filter(isJsonObject);
}
