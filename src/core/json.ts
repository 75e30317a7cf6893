import { printParseErrorCode, visit } from 'jsonc-parser';
import { Refusal } from './errors.js';

export type Json = null | boolean | number | string | readonly Json[] | JsonObject;
export interface JsonObject {
  readonly [key: string]: Json;
}

type Container = Json[] | Record<string, Json>;

/**
 * Numbers that a double would respell, such as `9007199254740993` or `1.0`, by the object or array
 * that holds them. Values stay plain for schemas and policies, and are written back as they came.
 */
const numbersAsWritten = new WeakMap<object, Map<string | number, string>>();

const utf8 = new TextDecoder('utf-8', { fatal: true });

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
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
  const root: Json[] = [];
  const parents: Container[] = [];
  let current: Container = root;
  let key = '';

  const add = (value: Json) => {
    if (Array.isArray(current)) current.push(value);
    else setMember(current, key, value);
  };
  const open = (container: Container) => {
    if (parents.length >= maxDepth) {
      throw new Refusal('bad_request', `The JSON is nested past the limit of ${maxDepth} levels.`);
    }
    add(container);
    parents.push(current);
    current = container;
  };
  const close = () => {
    current = parents.pop() ?? root;
  };

  visit(
    text,
    {
      onObjectBegin: () => open({}),
      onArrayBegin: () => open([]),
      onObjectEnd: close,
      onArrayEnd: close,
      onObjectProperty(name) {
        if (Object.hasOwn(current, name)) {
          throw new Refusal('bad_request', `The JSON has the key ${JSON.stringify(name)} twice.`);
        }
        key = name;
      },
      onLiteralValue(value: Json, offset, length) {
        if (typeof value === 'number') {
          const written = text.slice(offset, offset + length);
          const position = Array.isArray(current) ? current.length : key;
          if (written !== String(value)) rememberNumber(current, position, written);
        }
        add(value);
      },
      onError(error, _offset, _length, line, column) {
        const place = `line ${line + 1}, column ${column + 1}`;
        throw new Refusal('bad_request', `Not JSON: ${printParseErrorCode(error)} at ${place}.`);
      },
    },
    { disallowComments: true },
  );
  return root[0] ?? null;
}

/** Compact JSON, with the numbers that `parseJson` read spelled as they were. */
export function stringifyJson(value: Json): string {
  return write(value, false);
}

/** The same, with keys sorted at every depth: a call's subject. */
export function canonicalJson(value: Json): string {
  return write(value, true);
}

/** One member's JSON. Unlike `stringifyJson(object[key])`, it keeps a bare number's digits. */
export function stringifyMember(object: JsonObject, key: string): string {
  return numbersAsWritten.get(object)?.get(key) ?? stringifyJson(object[key] ?? null);
}

/** Like `{ [key]: object[key] }`, which would forget how a bare number was written. */
export function pickMember<Key extends string>(object: JsonObject, key: Key): Record<Key, Json> {
  const picked = { [key]: object[key] ?? null } as Record<Key, Json>;
  const written = numbersAsWritten.get(object)?.get(key);
  if (written !== undefined) rememberNumber(picked, key, written);
  return picked;
}

/** Like `{ ...object, ...members }`, which would forget how their numbers were written. */
export function withMembers(object: JsonObject, members: JsonObject): JsonObject {
  const merged = { ...object, ...members };
  for (const [key, written] of numbersAsWritten.get(object) ?? []) {
    if (!Object.hasOwn(members, key)) rememberNumber(merged, key, written);
  }
  for (const [key, written] of numbersAsWritten.get(members) ?? []) {
    rememberNumber(merged, key, written);
  }
  return merged;
}

/** The first whole number, as written, that its plain value does not equal. */
export function roundedInteger(value: Json): string | undefined {
  if (typeof value !== 'object' || value === null) return undefined;
  for (const written of numbersAsWritten.get(value)?.values() ?? []) {
    if (Math.abs(Number(written)) > Number.MAX_SAFE_INTEGER && /^-?\d+$/.test(written))
      return written;
  }
  for (const member of Object.values(value)) {
    const rounded = roundedInteger(member);
    if (rounded !== undefined) return rounded;
  }
  return undefined;
}

function write(value: Json, sortKeys: boolean): string {
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  const written = numbersAsWritten.get(value);
  if (!isJsonObject(value)) {
    return `[${value.map((item, i) => written?.get(i) ?? write(item, sortKeys)).join(',')}]`;
  }
  const keys = Object.keys(value);
  if (sortKeys) keys.sort();
  let members = '';
  for (const key of keys) {
    const member = value[key];
    if (member === undefined) continue;
    members += `${members && ','}${JSON.stringify(key)}:${written?.get(key) ?? write(member, sortKeys)}`;
  }
  return `{${members}}`;
}

function setMember(object: Record<string, Json>, key: string, value: Json): void {
  if (key !== '__proto__') object[key] = value;
  // Assignment would set the prototype, and hide the member from the policy.
  else Object.defineProperty(object, key, { value, enumerable: true, writable: true });
}

function rememberNumber(container: object, position: string | number, written: string): void {
  const known = numbersAsWritten.get(container);
  if (known) known.set(position, written);
  else numbersAsWritten.set(container, new Map([[position, written]]));
}
