import { jsonObjectIn, type JsonObject } from '../../core/json.js';
import { NoAnswer } from './no-answer.js';

const MAX_REPLY_DEPTH = 64;

export function decodeReply(bytes: Buffer): JsonObject {
  const reply = jsonObjectIn(bytes, MAX_REPLY_DEPTH);
  if (reply) return reply;
  throw new NoAnswer('its reply is not one JSON object in UTF-8, free of duplicate keys');
}
