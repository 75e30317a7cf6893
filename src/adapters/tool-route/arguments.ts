import type { IncomingMessage, ServerResponse } from 'node:http';
import { Refusal } from '../../core/errors.js';
import {
  isJsonObject,
  onlyMembers,
  parseJson,
  stringifyJson,
  stringifyMember,
  withMembers,
  type Json,
  type JsonObject,
} from '../../core/json.js';
import { queryOf } from '../../core/url.js';
import type { ToolCall } from '../../guard/types.js';
import { hasBody, parseBody, readBodyText, requireJson, type BodyLimits } from '../../http/body.js';
import { HttpCaller, sessionChoiceOf } from '../../http/caller.js';
import { contextOf, principalOf } from '../../http/context.js';
import { isMethodField } from '../../http/method-override.js';
import type { Params } from '../../routes/pattern.js';

/** Of a query or a form. A name that is repeated has a list. */
type Fields = Readonly<Record<string, string | readonly string[]>>;

/** A call's arguments, by where they stand in a request. */
export interface Places {
  readonly path: Params;
  readonly query: Fields;
  readonly body: Body;
}

interface Body {
  /** A `value` is JSON other than an object. It is one argument, `body`. */
  readonly kind: 'none' | 'object' | 'value' | 'form';
  /** As it is to be sent. */
  readonly text: string;
  readonly arguments: JsonObject;
}

export const FORM = 'application/x-www-form-urlencoded';
const formMediaType = /^application\/x-www-form-urlencoded\s*(;\s*charset="?utf-?8"?\s*)?$/i;
const noFields: Fields = {};
const noBody: Body = { kind: 'none', text: '', arguments: {} };

async function readBody(
  req: IncomingMessage,
  res: ServerResponse,
  limits: BodyLimits,
): Promise<Body> {
  if (!hasBody(req)) return noBody;
  const isForm = formMediaType.test(req.headers['content-type'] ?? '');
  if (!isForm) requireJson(req);
  const text = await readBodyText(req, res, limits);
  if (text === '') return noBody;
  if (isForm) {
    // It is what `curl -d` calls any body.
    if (/^\s*[{[]/.test(text)) requireJson(req);
    if (text.split('&', limits.json_keys + 1).length > limits.json_keys) {
      const detail = `The form is over the limit of ${limits.json_keys} fields (json_keys).`;
      throw new Refusal('too_large', detail);
    }
    const fields = parseFields(text, 'form');
    return { kind: 'form', text: writeFields(fields), arguments: fields };
  }
  const value = await parseBody(text, res, limits);
  if (isJsonObject(value)) return { kind: 'object', text, arguments: value };
  // A bare number keeps its digits only as a member.
  const wrapped = typeof value === 'number' && parseJson(`{"body":${text}}`, 1);
  return { kind: 'value', text, arguments: isJsonObject(wrapped) ? wrapped : { body: value } };
}

function parseFields(text: string, place: 'query' | 'form'): Fields {
  if (text === '') return noFields;
  try {
    // URLSearchParams would put U+FFFD for what it cannot decode, and so change the argument.
    decodeURIComponent(text);
  } catch {
    throw new Refusal('bad_request', `The ${place} is not percent-encoded UTF-8.`);
  }
  const fields = new Map<string, string | string[]>();
  for (const [name, value] of new URLSearchParams(text)) {
    const before = fields.get(name);
    if (Array.isArray(before)) before.push(value);
    else fields.set(name, before === undefined ? value : [before, value]);
  }
  return Object.fromEntries(fields);
}

/** Spelled anew, so that no parser finds in them anything but the checked values. */
export function writeFields(fields: Fields): string {
  if (fields === noFields) return '';
  const pairs = Object.entries(fields).flatMap(([name, values]) =>
    [values].flat().map((value): [string, string] => [name, value]),
  );
  // A list such as `ids=1,2` needs its commas bare.
  return new URLSearchParams(pairs).toString().replaceAll('+', '%20').replaceAll('%2C', ',');
}

function fieldNames({ query, body }: Places): string[] {
  return Object.keys(query).concat(body.kind === 'form' ? Object.keys(body.arguments) : []);
}

/** To PHP, Rails and qs, `a[]` and `a[b]` are more of `a`. */
function stemOf(name: string): string {
  return name.split('[', 1)[0] ?? name;
}

function mergeArguments(places: Places): JsonObject {
  const { path, query, body } = places;
  const fields = fieldNames(places);
  const names = Object.keys(path).concat(fields);
  for (const name of names) {
    const stem = stemOf(name);
    const holders = (key: string) =>
      [path, query, body.arguments].filter((place) => Object.hasOwn(place, key)).length;
    if (holders(name) > 1) throw givenTwice(name);
    if (stem !== name && holders(stem) > 0) throw givenTwice(stem);
  }
  if (Object.values(path).some((value) => value.includes('\uFFFD'))) {
    throw new Refusal('bad_request', 'The path is not percent-encoded UTF-8.');
  }
  const merged =
    names.length === 0 ? body.arguments : withMembers(body.arguments, { ...path, ...query });
  if (Object.hasOwn(merged, '_method') || fields.some(isMethodField)) {
    throw new Refusal('bad_request', '"_method" overrides the method, so no tool takes it.');
  }
  return merged;
}

/** What a server may find under other names than the policy sees: `a` in `a[]=1` or `[{"a":1}]`. */
export function nestedArguments(places: Places, args: JsonObject): JsonObject | undefined {
  const { kind, arguments: inBody } = places.body;
  if (places.query === noFields && kind === 'object') return undefined;
  const lists = new Map<string, Json[]>();
  const add = (name: string, value: Json = null) => {
    let list = lists.get(name);
    if (!list) lists.set(name, (list = Object.hasOwn(args, name) ? itemsOf(args[name]) : []));
    if (Array.isArray(value)) for (const item of value as Json[]) list.push(item);
    else list.push(value);
  };
  for (const name of fieldNames(places)) if (name.includes('[')) add(stemOf(name), args[name]);
  for (const item of kind === 'value' ? itemsOf(inBody.body) : []) {
    if (isJsonObject(item)) for (const name of Object.keys(item)) add(name, item[name]);
  }
  return lists.size === 0 ? undefined : Object.fromEntries(lists);
}

function itemsOf(value: Json = null): Json[] {
  return Array.isArray(value) ? (value as Json[]).slice() : [value];
}

/** With the subject, this tells apart any two calls that the tool could. */
function describePlaces({ path, query, body: { kind } }: Places): string {
  const body = kind === 'value' || kind === 'form' ? kind : kind === 'object';
  return JSON.stringify([Object.keys(path), Object.keys(query).sort(), body]);
}

/** Puts rewritten arguments where the call's own stood. A new one goes in the body, if it can. */
export function placeArguments(rewritten: JsonObject, before: Places): Places {
  const { kind } = before.body;
  const placeOf = (name: string) => {
    if (Object.hasOwn(before.path, name)) return 'path';
    const fitsBody = kind === 'value' ? name === 'body' : kind !== 'none';
    return fitsBody && !Object.hasOwn(before.query, name) ? 'body' : 'query';
  };
  const textOf = (name: string) => {
    const value = rewritten[name];
    return typeof value === 'string' ? value : stringifyMember(rewritten, name);
  };
  const fieldOf = (name: string) => {
    const value = rewritten[name];
    return Array.isArray(value) && value.every((item) => typeof item === 'string')
      ? value
      : textOf(name);
  };
  const inPlace = (place: string) => onlyMembers(rewritten, (name) => placeOf(name) === place);
  const written = <T>(place: string, write: (name: string) => T) =>
    Object.fromEntries(Object.keys(inPlace(place)).map((name) => [name, write(name)]));

  const inBody = inPlace('body');
  const texts = {
    none: () => '',
    object: () => stringifyJson(inBody),
    value: () => ('body' in inBody ? stringifyMember(inBody, 'body') : ''),
    form: () => writeFields(written('body', fieldOf)),
  };
  return {
    path: written('path', textOf),
    query: written('query', fieldOf),
    body: { kind, text: texts[kind](), arguments: inBody },
  };
}

function givenTwice(name: string): Refusal {
  return new Refusal('bad_request', `The argument ${JSON.stringify(name)} is given twice.`);
}

export interface ToolAddress {
  readonly tool: string;
  /** Names the way in, such as `/tools/{name}`. */
  readonly route: string;
  /** The path parameters that are arguments. */
  readonly params: Params;
  readonly limits: BodyLimits;
}

/** Reads a request as a call of a tool, for `guard.before`. */
export async function readToolCall(
  req: IncomingMessage,
  res: ServerResponse,
  { tool, route, params, limits }: ToolAddress,
): Promise<{ call: ToolCall; places: Places }> {
  contextOf(req).tool = tool;
  const principal = principalOf(req);
  const query = parseFields(queryOf(req.url ?? ''), 'query');
  const places = { path: params, query, body: await readBody(req, res, limits) };
  const call = {
    principal,
    session: sessionChoiceOf(req),
    actor: principal.isAmbient ? 'agent' : principal.actor,
    tool,
    arguments: mergeArguments(places),
    via: `${req.method ?? ''} ${route} ${describePlaces(places)}`,
    canHoldResult: true,
    caller: new HttpCaller(req, res),
  };
  return { call, places };
}
