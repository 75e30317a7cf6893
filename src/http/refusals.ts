import { STATUS_CODES, type IncomingMessage, type ServerResponse } from 'node:http';
import { finished } from 'node:stream';
import { Refusal } from '../core/errors.js';
import type { JsonObject } from '../core/json.js';
import { contextOf } from './context.js';
import { isOver } from './response.js';
import { flowInTurns } from './pacing.js';

/** How long a refused caller may go on sending. */
export const LINGER_MS = 2000;
/** A body this small is cheaper to discard than its connection is to open again. */
const SMALL_BODY_BYTES = 64 * 1024;

/** Sends a refusal's body and discards the rest of the request, cutting off a long one. */
export function endRefusal(res: ServerResponse, body: string): void {
  const { req } = res;
  res.setHeader('Content-Length', Buffer.byteLength(body));
  if (hasMuchToSend(req)) {
    answerAndLinger(req, res, body);
    return;
  }
  res.end(body);
  req.resume();
}

function hasMuchToSend({ complete, headers }: IncomingMessage): boolean {
  if (complete) return false;
  return 'transfer-encoding' in headers || Number(headers['content-length']) > SMALL_BODY_BYTES;
}

/**
 * The whole answer leaves at once, but the connection stays for a moment: closing it on unread
 * bytes would reset it, and the caller might never see why.
 */
function answerAndLinger(req: IncomingMessage, res: ServerResponse, body: string): void {
  res.setHeader('Connection', 'close');
  res.write(body);
  const end = () => res.end();
  const timer = setTimeout(end, LINGER_MS);
  res.once('close', () => clearTimeout(timer));
  finished(req, end);
  flowInTurns(req);
}

export const PROBLEM_TYPE = 'application/problem+json';

const OUTAGE_RETRY_SECS = 1;

/** RFC 9457. With no `type`, the title is the status's own phrase. */
export function problemDocument(refusal: Refusal, requestId: string): JsonObject {
  return {
    ...refusal.fields,
    status: refusal.status,
    title: STATUS_CODES[refusal.status] ?? 'Error',
    detail: refusal.message,
    error: refusal.code,
    requestId,
  };
}

export function sendProblem(res: ServerResponse, refusal: Refusal): void {
  const context = contextOf(res.req);
  if (isOver(res)) return;
  context.refusal = refusal;
  // Too late for a status. A clean end would pass half an answer off as a whole one.
  if (res.headersSent) return void res.destroy();

  const body = JSON.stringify(problemDocument(refusal, context.requestId));
  res.statusCode = refusal.status;
  res.setHeader('Content-Type', PROBLEM_TYPE);
  res.setHeader('Cache-Control', 'no-store');
  res.setHeader('X-Request-Id', context.requestId);
  const retryAfter =
    refusal.retryAfterSecs ?? (refusal.status === 503 ? OUTAGE_RETRY_SECS : undefined);
  if (retryAfter !== undefined) res.setHeader('Retry-After', Math.ceil(retryAfter));
  if (refusal.status === 401 && !res.hasHeader('WWW-Authenticate')) {
    // RFC 6750: a caller who sent no credential is told of no error.
    const error = refusal.code === 'invalid_token' ? ' error="invalid_token"' : '';
    res.setHeader('WWW-Authenticate', `Bearer${error}`);
  }

  endRefusal(res, body);
}
