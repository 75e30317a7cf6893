import type { ServerResponse } from 'node:http';
import type { ErrorRequestHandler, RequestHandler } from 'express';
import { asRefusal, Refusal } from '../src/core/errors.js';
import { callerKey } from '../src/core/principal.js';
import { contextOf } from '../src/http/context.js';
import type { OpenStreams } from '../src/http/open-streams.js';
import { problemDocument } from '../src/http/refusals.js';
import { isOver } from '../src/http/response.js';
import { endStream } from '../src/http/stream-endings.js';

export interface WatchOptions {
  readonly openStreams: OpenStreams;
  readonly recheckMs: number;
  /** For each principal. */
  readonly maxOpen: number;
  /** Answers a call that is still waiting. */
  readonly refuse: (refusal: Refusal) => (res: ServerResponse) => void;
}

/** Ends a long response, or a wait on a card, once its caller would no longer be let in. */
export function watchStreams({
  openStreams,
  recheckMs,
  maxOpen,
  refuse,
}: WatchOptions): RequestHandler {
  const end = (res: ServerResponse, refusal: Refusal) =>
    res.headersSent ? interrupt(res, refusal) : refuse(refusal)(res);
  return function watchStream(req, res, next) {
    const request = contextOf(req);
    const caller = request.admission && callerKey(request.admission.principal);
    if (openStreams.watch({ res, request, caller, recheckMs, end }, maxOpen)) {
      next();
      return;
    }
    const detail = `This caller is at its limit of ${maxOpen} open requests and streams (principal_requests).`;
    next(new Refusal('rate_limited', detail, { retryAfterSecs: 1 }));
  };
}

/** Goes just before `problem`: a stream that fails is told why, in its own terms. */
export function streamErrors(): ErrorRequestHandler {
  return function endFailedStream(error: unknown, _req, res, next) {
    if (res.headersSent) interrupt(res, asRefusal(error));
    else next(error);
  };
}

function interrupt(res: ServerResponse, refusal: Refusal): void {
  if (isOver(res)) return;
  const context = contextOf(res.req);
  context.refusal = refusal;
  endStream(res, problemDocument(refusal, context.requestId));
}
