import { hexDigest } from '../core/digest.js';
import { outlineOf } from '../core/json-outline.js';
import { readJson } from '../core/json-reader.js';
import { writeJson } from '../core/json-writer.js';
import { stringifyMember, withMembers, type JsonObject } from '../core/json.js';
import type { Steps } from '../core/steps.js';
import type { EncodedMessage } from './commit/session-draft.js';
import type { MessageRow } from './schema.js';
import type { Message } from './types.js';

/** This many short ones are one step. */
const FEW = 8;

// json.ts keeps the digits of a bare number with the object that holds it, so a message is
// passed whole and never rebuilt from its members.

export function* encodeMessages(messages: readonly Message[]): Steps<EncodedMessage[]> {
  const encoded = [];
  for (const message of messages) {
    const { role, content } = message;
    const written =
      typeof content === 'number'
        ? stringifyMember(message as Message & JsonObject, 'content')
        : yield* writeJson(content);
    const canonical = typeof content === 'object' ? yield* writeJson(content, true) : written;
    const wrap = (json: string) => `{"role":${JSON.stringify(role)},"content":${json}}`;
    if (encoded.push({ digest: hexDigest(wrap(canonical)), body: wrap(written) }) > FEW) yield;
  }
  return encoded;
}

export function* decodeMessages(rows: readonly MessageRow[]): Steps<(Message & { seq: number })[]> {
  const messages = [];
  for (const { seq, body } of rows) {
    const message = yield* readJson(body, yield* outlineOf(body, Infinity));
    if (messages.push(withMembers({ seq }, message as JsonObject)) > FEW) yield;
  }
  return messages as (JsonObject & Message & { seq: number })[];
}
