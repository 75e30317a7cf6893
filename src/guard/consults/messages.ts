import { decodeUtf8, isJsonObject, parseJson, type JsonObject } from '../../core/json.js';
import { NoAnswer } from './no-answer.js';

const MAX_REPLY_DEPTH = 64;

export function decodeReply(bytes: Buffer): JsonObject {
  try {
    const reply = parseJson(decodeUtf8(bytes), MAX_REPLY_DEPTH);
    if (isJsonObject(reply)) return reply;
  } catch {
    // The parser's own message may quote the reply.
  }
  throw new NoAnswer('its reply is not one JSON object in UTF-8, free of duplicate keys');
}
