import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Readable } from 'node:stream';
import getRawBody from 'raw-body';
import type { Limits } from '../config/settings.js';
import { asRefusal, Refusal } from '../core/errors.js';
import { decodeUtf8, isJsonObject, type Json, type JsonObject } from '../core/json.js';
import { outlineOf } from '../core/json-outline.js';
import { readJson } from '../core/json-reader.js';
import { inTurns } from '../core/pacing.js';
import { STEP_LENGTH, type Steps } from '../core/steps.js';
import { contextOf } from './context.js';
import { isEncoded } from './headers.js';
import { COPIES, meterFor, VALUE_BYTES, type Meter } from './memory.js';
import { callerOf, flowInTurns, TURN_BYTES } from './pacing.js';

export type BodyLimits = Pick<Limits, 'body_bytes' | 'json_depth' | 'json_values' | 'json_keys'>;

export interface JsonBody {
  readonly value: JsonObject;
  /** What `value` was read from; empty when no body was sent. */
  readonly text: string;
}

interface SizeLimit {
  readonly name: keyof Limits;
  readonly bytes: number;
}

const SHORTEST_FILE = 1024;
/** Bounded, since V8 may keep a frame for each character of a match, and run out of stack. */
const base64Run = /[\w+/-]{1,65536}/g;
const jsonMediaType = /^application\/([\w.-]+\+)?json\s*(;\s*charset="?utf-?8"?\s*)?$/i;

/** Reads a body that must be one JSON object. No body at all is an empty one. */
export function readJsonBody(req: IncomingMessage, res: ServerResponse, limits: BodyLimits) {
  return readObject(req, res, limits, { name: 'body_bytes', bytes: limits.body_bytes });
}

/** The same, with room for files in base64: they cost little to parse, unlike as many brackets. */
export async function readChatBody(req: IncomingMessage, res: ServerResponse, limits: Limits) {
  const name = limits.chat_bytes > limits.body_bytes ? 'chat_bytes' : 'body_bytes';
  return (contextOf(req).json ??= await readObject(req, res, limits, {
    name,
    bytes: limits[name],
  }));
}

export async function readBodyText(req: IncomingMessage, res: ServerResponse, limits: BodyLimits) {
  requireUnencoded(req);
  return decodeUtf8(await readBytes(req, res, { name: 'body_bytes', bytes: limits.body_bytes }));
}

async function readObject(
  req: IncomingMessage,
  res: ServerResponse,
  limits: BodyLimits,
  whole: SizeLimit,
): Promise<JsonBody> {
  const { 'content-length': length = '0', 'transfer-encoding': chunked } = req.headers;
  if (length === '0' && chunked === undefined) return { value: {}, text: '' };
  requireJson(req);
  requireUnencoded(req);

  const bytes = await readBytes(req, res, whole);
  const { body_bytes: limit } = limits;
  if (bytes.length > limit && (await inTurns(callerOf(req), isOverWithoutFiles(bytes, limit)))) {
    throw tooLarge({ name: 'body_bytes', bytes: limit });
  }
  const text = decodeUtf8(bytes);
  const value = text === '' ? {} : await parseBody(text, res, limits);
  if (!isJsonObject(value)) throw new Refusal('bad_request', 'The body must be a JSON object.');
  return { value, text };
}

/** Parses a body's text, once it is known that what it builds will fit. */
export function parseBody(text: string, res: ServerResponse, limits: BodyLimits) {
  return inTurns(callerOf(res.req), parse(text, meterFor(res), limits), () => res.destroyed);
}

function* parse(text: string, meter: Meter, limits: BodyLimits): Steps<Json> {
  const outline = yield* outlineOf(text, limits.json_depth, limits.json_values, limits.json_keys);
  meter(COPIES * text.length + VALUE_BYTES * (outline.values + outline.spellings));
  return yield* readJson(text, outline);
}

/** The gateway holds back `100 Continue` until a stage wants the body, so a refusal saves it. */
export function inviteBody(req: IncomingMessage, res: ServerResponse): void {
  if (req.headers.expect === undefined || req.httpVersion !== '1.1') return;
  if (!contextOf(req).body) res.writeContinue();
}

export function requireJson({ headers }: IncomingMessage): void {
  if (!jsonMediaType.test(headers['content-type'] ?? '')) {
    throw new Refusal('unsupported_media_type', 'Send the body as application/json, in UTF-8.');
  }
}

function requireUnencoded({ headers }: IncomingMessage): void {
  if (isEncoded(headers['content-encoding'])) {
    throw new Refusal('unsupported_media_type', 'Send the body without a Content-Encoding.');
  }
}

export async function readBytes(req: IncomingMessage, res: ServerResponse, size: SizeLimit) {
  const limit = size.bytes;
  const source = contextOf(req).body ?? req;
  if (source.readableDidRead) {
    throw new Refusal(
      'internal_error',
      'A body parser has already read this request. Mount Postern before express.json().',
    );
  }
  const length = req.headers['content-length'];
  const meter = meterFor(res);
  const fits = Number(length ?? 0) <= limit;
  if (fits) {
    meter(Number(length ?? 0));
    inviteBody(req, res);
  }
  try {
    const reading = getRawBody(source, { limit, length });
    const mayBeLong = length === undefined || Number(length) > TURN_BYTES;
    if (mayBeLong && fits) flowInTurns(req, source);
    return await (length === undefined
      ? Promise.race([reading, overflow(source, meter)])
      : reading);
  } catch (cause) {
    if (cause instanceof Refusal) throw cause;
    if ((cause as getRawBody.RawBodyError).type === 'entity.too.large') throw tooLarge(size);
    throw new Refusal('bad_request', 'The body ended early.', { cause });
  }
}

/** Counts a body of unknown length as it comes, and fails when there is no room for more. */
function overflow(source: Readable, meter: Meter): Promise<never> {
  return new Promise((_resolve, reject) => {
    let bytes = 0;
    source.on('data', (chunk: Buffer) => {
      try {
        meter((bytes += chunk.length));
      } catch (refusal) {
        source.removeAllListeners('data');
        reject(asRefusal(refusal));
      }
    });
  });
}

/** A file is a long run of base64. */
function* isOverWithoutFiles(bytes: Buffer, limit: number): Steps<boolean> {
  let inFiles = 0;
  let pauseAt = 0;
  for (const { 0: run, index } of bytes.toString('latin1').matchAll(base64Run)) {
    if (index - inFiles > limit) return true;
    if (run.length >= SHORTEST_FILE) inFiles += run.length;
    if (index < pauseAt) continue;
    pauseAt = index + STEP_LENGTH;
    yield;
  }
  return bytes.length - inFiles > limit;
}

function tooLarge({ name, bytes }: SizeLimit): Refusal {
  return new Refusal('too_large', `The body is over the limit of ${bytes} bytes (${name}).`);
}

export function hasBody({ headers }: IncomingMessage): boolean {
  return 'transfer-encoding' in headers || Number(headers['content-length']) > 0;
}
