import { Router, type RequestHandler } from 'express';
import { Refusal } from '../core/errors.js';
import { jsonPieces } from '../core/json-writer.js';
import type { Json } from '../core/json.js';
import { contextOf } from '../http/context.js';
import { writeInTurns } from '../http/pacing.js';
import { builtInEntry, type Entry } from '../routes/entries.js';
import { methodAndPath, type ApiOptions, type Operation } from './operation.js';
import { operations } from './operations/index.js';
import { pages } from './pages.js';
import { ApiRequest } from './request.js';

const SERVED_BY = 'api';

/** The API's entries in the route table, from which the fence learns who may enter. */
export const apiRoutes = [
  ...routesFor(operations, SERVED_BY),
  ...['console', 'console/*', 'docs', 'docs/*'].map((page) =>
    entryFor(`GET /_postern/${page}`, 'public', SERVED_BY),
  ),
  entryFor('/_postern/*', undefined, SERVED_BY),
];

/** Serves all under `/_postern` that no way in has taken. */
export function api(options: ApiOptions): RequestHandler {
  const router = routerFor(operations, options).use(pages(), function noSuchRoute() {
    throw new Refusal('not_found', 'The API has no such route. See /_postern/docs.');
  });
  return function serveApi(req, res, next) {
    contextOf(req).isApi = true;
    router(req, res, next);
  };
}

export function routesFor(served: readonly Operation[], servedBy: string): Entry[] {
  return served.map((operation) => {
    const { method, path } = methodAndPath(operation);
    return entryFor(`${method.toUpperCase()} ${path}`, operation.access, servedBy);
  });
}

export function routerFor(served: readonly Operation[], options: ApiOptions): Router {
  // As strict as the route table, so that no spelling gets one's access and the other's handler.
  const router = Router({ caseSensitive: true, strict: true });
  for (const operation of served) {
    const { method, path } = methodAndPath(operation);
    router[method](path.replace(/\{(\w+)\}/g, ':$1'), serve(operation, options));
  }
  return router;
}

function entryFor(match: string, access: Operation['access'], servedBy: string): Entry {
  const allowed = { public: access === 'public', agentToken: access === 'agent token too' };
  return builtInEntry(match, allowed, servedBy);
}

function serve(operation: Operation, options: ApiOptions): RequestHandler {
  return async function serveOperation(req, res) {
    res.setHeader('Cache-Control', 'no-store');
    const request = new ApiRequest(options, req, res, operation.body);
    const reply = await operation.handle(request, req, res);
    if (typeof operation.reply === 'string' || res.writableEnded) return;

    res.statusCode = operation.status ?? 200;
    if (operation.reply === undefined) return void res.end();
    res.setHeader('Content-Type', 'application/json');
    await writeInTurns(res, jsonPieces(reply as Json), true);
  };
}
