import type { IncomingMessage, ServerResponse } from 'node:http';
import { queryOf } from '../src/core/url.js';
import type { SessionChoice, ToolCall } from '../src/guard/types.js';
import type { Params } from '../src/proxy/pattern.js';
import {
  describePlaces,
  mergeArguments,
  parseQuery,
  type Places,
} from '../src/proxy/tool-arguments.js';
import { readJsonBody, type BodyLimits } from './body.js';
import { HttpCaller } from './caller.js';
import { contextOf, principalOf } from './context.js';

export interface Endpoint {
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
  { tool, route, params, limits }: Endpoint,
): Promise<{ call: ToolCall; places: Places }> {
  contextOf(req).tool = tool;
  const principal = principalOf(req);
  const query = parseQuery(queryOf(req.url ?? ''));
  const body = await readJsonBody(req, res, limits);
  const places = { path: params, query, bodyText: body.text };
  const call = {
    principal,
    session: sessionChoiceOf(req),
    actor: principal.actor,
    tool,
    arguments: mergeArguments(places, body.value),
    via: `${req.method ?? ''} ${route} ${describePlaces(places)}`,
    canHoldResult: true,
    caller: new HttpCaller(req, res),
  };
  return { call, places };
}

export function sessionChoiceOf({ headers }: IncomingMessage): SessionChoice {
  const id = headers['x-postern-session'];
  return id ? { id: String(id) } : {};
}
