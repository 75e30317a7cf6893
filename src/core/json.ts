import { Refusal } from './errors.js';
import { AsWritten } from './json-digits.js';
import { outlineOf } from './json-outline.js';
import { readJson } from './json-reader.js';
import { writeJson } from './json-writer.js';
import { atOnce } from './steps.js';

export type Json = null | boolean | number | string | readonly Json[] | JsonObject;
export interface JsonObject {
  readonly [key: string]: Json;
}

const utf8 = new TextDecoder('utf-8', { fatal: true });

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function objectOrEmpty(value: Json | undefined): JsonObject {
  return isJsonObject(value) ? value : {};
}

/** Drops a byte-order mark, and refuses what is not UTF-8. */
export function decodeUtf8(bytes: Uint8Array): string {
  try {
    return utf8.decode(bytes);
  } catch {
    throw new Refusal('bad_request', 'The body is not valid UTF-8.');
  }
}

/** Parses JSON that every reader would read the same way: no duplicate keys, no lost digits. */
export function parseJson(text: string, maxDepth: number): Json {
  return atOnce(readJson(text, atOnce(outlineOf(text, maxDepth))));
}

/** The same for an answer that must be one object. Why it is not would quote it, so is not told. */
export function jsonObjectIn(
  answer: string | Uint8Array,
  maxDepth: number,
): JsonObject | undefined {
  try {
    const value = parseJson(typeof answer === 'string' ? answer : decodeUtf8(answer), maxDepth);
    return isJsonObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** Compact JSON, with the numbers that `parseJson` read spelled as they were. */
export function stringifyJson(value: Json): string {
  return atOnce(writeJson(value));
}

/** The same, with keys sorted at every depth: a call's subject. */
export function canonicalJson(value: Json): string {
  return atOnce(writeJson(value, true));
}

/** One member's JSON. Unlike `stringifyJson(object[key])`, it keeps a bare number's digits. */
export function stringifyMember(object: JsonObject, key: string): string {
  return AsWritten.at(object, key) ?? stringifyJson(object[key] ?? null);
}

/** Like `Object.entries`, with each number as the text that it was written in. */
export function membersAsText(container: JsonObject | readonly Json[]): [string, Json][] {
  return Object.entries(container).map(([key, member]) => {
    if (typeof member !== 'number') return [key, member];
    return [key, AsWritten.at(container, key) ?? String(member)];
  });
}

/** Like `{ [key]: object[key] }`, which would forget how a bare number was written. */
export function pickMember<Key extends string>(object: JsonObject, key: Key): Record<Key, Json> {
  const picked = { [key]: object[key] ?? null } as Record<Key, Json>;
  return spelled(picked, [[key, AsWritten.at(object, key)]]);
}

/** Like `{ ...object, ...members }`, which would forget how their numbers were written. */
export function withMembers(object: JsonObject, members: JsonObject): JsonObject {
  const unreplaced = AsWritten.in(object).filter(([key]) => !Object.hasOwn(members, key));
  return spelled({ ...object, ...members }, unreplaced.concat(AsWritten.in(members)));
}

/** The members whose keys pass `keeps`, with their numbers as they were written. */
export function onlyMembers(object: JsonObject, keeps: (key: string) => boolean): JsonObject {
  const kept = Object.fromEntries(Object.entries(object).filter(([key]) => keeps(key)));
  return spelled(
    kept,
    AsWritten.in(object).filter(([key]) => Object.hasOwn(kept, key)),
  );
}

function spelled<T extends object>(made: T, spellings: [string, string | undefined][]): T {
  if (spellings.length > 0) new AsWritten(made, spellings.flat());
  return made;
}

/** The first whole number, as written, that its plain value does not equal. */
export function roundedInteger(value: Json): string | undefined {
  if (typeof value !== 'object' || value === null) return undefined;
  for (const [, written] of AsWritten.in(value)) {
    const plain = Number(written);
    if (Math.abs(plain) <= Number.MAX_SAFE_INTEGER) continue;
    if (/^-?\d+$/.test(written) && written !== String(plain)) return written;
  }
  for (const member of Object.values(value)) {
    const rounded = roundedInteger(member);
    if (rounded !== undefined) return rounded;
  }
  return undefined;
}
