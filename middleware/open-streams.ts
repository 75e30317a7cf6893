import type { ServerResponse } from 'node:http';
import type { ErrorRequestHandler, RequestHandler } from 'express';
import { asRefusal, type Refusal } from '../src/core/errors.js';
import { isOver } from '../src/core/response.js';
import { endStream } from '../src/proxy/framing.js';
import type { OpenStreams } from '../src/proxy/open-streams.js';
import { contextOf } from './context.js';
import { problemDocument } from './problem.js';

export interface WatchOptions {
  readonly openStreams: OpenStreams;
  readonly recheckMs: number;
}

/** Ends a long response once its caller would no longer be let in. */
export function watchStreams({ openStreams, recheckMs }: WatchOptions): RequestHandler {
  return function watchStream(req, res, next) {
    openStreams.watch({ res, admission: contextOf(req).admission, recheckMs, end: interrupt });
    next();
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
