import { getHeapStatistics } from 'node:v8';
import { Refusal } from '../../core/errors.js';
import { outlineOf } from '../../core/json-outline.js';
import { readJson } from '../../core/json-reader.js';
import { jsonPieces } from '../../core/json-writer.js';
import { isJsonObject, parseJson, type JsonObject } from '../../core/json.js';
import { piecesOf, STEP_LENGTH, type Steps } from '../../core/steps.js';
import { COPIES, VALUE_BYTES, type Meter } from '../../http/memory.js';
import { countAnswer } from '../../proxy/answer.js';
import type { RequestId } from './protocol.js';

const MAX_DEPTH = 256;
/** Two million for a heap of 512 MiB. Many more could fill it by themselves. */
const MAX_VALUES = Math.floor(getHeapStatistics().heap_size_limit / 256);

/** Most messages leave as they came, so they get only the platform's quick parse. */
export interface ServerMessage {
  readonly text: string;
  readonly value: JsonObject;
  /** Only of a long one, whose numbers have kept their digits: what its values count for. */
  readonly weight?: number;
}

/** What leaves for a client: a text as it is, or a message to be written. */
export type Outbound = string | JsonObject;

export function textOf(message: Outbound): Iterable<string> {
  return typeof message === 'string' ? piecesOf(message) : jsonPieces(message);
}

export function readServerMessage(text: string): ServerMessage | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return isJsonObject(value) ? { text, value } : undefined;
  } catch {
    return undefined;
  }
}

/** The same for a text of any length. `meter` counts its values before they are built. */
export function* readInSteps(text: string, meter: Meter): Steps<ServerMessage | undefined> {
  if (text.length <= STEP_LENGTH) return readServerMessage(text);
  // The first look at a text that came in parts joins them, which is a step by itself.
  yield;
  try {
    const outline = yield* outlineOf(text, MAX_DEPTH, MAX_VALUES);
    const weight = (VALUE_BYTES * (outline.values + outline.spellings)) / COPIES;
    countAnswer(meter, weight);
    const value = yield* readJson(text, outline, { lastKeyWins: true, isLazy: true });
    return isJsonObject(value) ? { text, value, weight } : undefined;
  } catch (error) {
    if (error instanceof Refusal && error.status < 500) return undefined;
    throw error;
  }
}

/** Whether it is the response to the request with this id. */
export function answers({ value }: ServerMessage, id: RequestId): boolean {
  if ('method' in value) return false;
  return isJsonObject(value.error) ? (value.id ?? id) === id : value.id === id && 'result' in value;
}

/** For a message that is to be written anew: its numbers keep their digits. */
export function exactly({ text, value, weight }: ServerMessage): JsonObject {
  if (weight !== undefined) return value;
  try {
    return parseJson(text, MAX_DEPTH) as JsonObject;
  } catch {
    // Of a duplicate key, the last is what was filtered and what will be written.
    return value;
  }
}

/** A message is read whole before it is filtered, so there must be a largest one. */
export const MAX_MESSAGE_BYTES = 64 * 1024 * 1024;

export function unreadable(): Refusal {
  return new Refusal(
    'upstream_unavailable',
    `The MCP server gave no JSON-RPC response of at most ${MAX_MESSAGE_BYTES} bytes and ${MAX_VALUES} values. The request may have run.`,
  );
}
