import type { RequestHandler } from 'express';
import { nextBatch } from '../src/http/batching.js';

/** Lets the requests that arrived together go through the later stages together. */
export function batch(): RequestHandler {
  return function joinBatch(_req, _res, next) {
    void nextBatch().then(next);
  };
}
