import { Router, type RequestHandler } from 'express';
import { Refusal } from '../core/errors.js';
import { stringifyJson, type Json } from '../core/json.js';
import { methodAndPath, type ApiOptions, type Operation } from './operation.js';
import { operations } from './operations/index.js';
import { pages } from './pages.js';
import { ApiRequest } from './request.js';

/** Serves everything under `/_postern`. */
export function api(options: ApiOptions): RequestHandler {
  // As strict as the route table, so that no spelling gets one's access and the other's handler.
  const router = Router({ caseSensitive: true, strict: true });
  for (const operation of operations) {
    const { method, path } = methodAndPath(operation);
    router[method](path.replace(/\{(\w+)\}/g, ':$1'), serve(operation, options));
  }
  return router.use(pages(), function noSuchRoute() {
    throw new Refusal('not_found', 'The API has no such route. See /_postern/docs.');
  });
}

function serve(operation: Operation, options: ApiOptions): RequestHandler {
  return async function serveOperation(req, res) {
    res.setHeader('Cache-Control', 'no-store');
    const request = new ApiRequest(options, req, res, operation.body);
    const reply = await operation.handle(request, req, res);
    if (typeof operation.reply === 'string' || res.writableEnded) return;

    res.statusCode = operation.status ?? 200;
    if (operation.reply === undefined) res.end();
    else res.setHeader('Content-Type', 'application/json').end(stringifyJson(reply as Json));
  };
}
