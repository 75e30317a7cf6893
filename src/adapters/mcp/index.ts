import type { Request, RequestHandler, Response } from 'express';
import { LRUCache } from 'lru-cache';
import { readJsonBody } from '../../../middleware/body.js';
import { contextOf } from '../../../middleware/context.js';
import type { Settings } from '../../config/settings.js';
import { Refusal } from '../../core/errors.js';
import { originMatcher } from '../../core/origins.js';
import type { Guard } from '../../guard/types.js';
import type { McpTarget } from '../../proxy/routes.js';
import { OpenCalls } from './open-calls.js';
import { readClientMessage } from './client-message.js';
import { endSession, serveMessage, serveStream } from './dispatch.js';
import { metadataOf, metadataRoutes } from './metadata.js';
import { Visit, type Services } from './visit.js';

/** A guard outlasts reloads, and so do the calls that wait in it. */
const openCallsOf = new WeakMap<Guard, OpenCalls>();

/** Serves MCP mounts over Streamable HTTP, and their OAuth metadata. */
export function mcp(
  settings: Settings,
  parts: Omit<Services, 'openCalls' | 'mcpSessions'>,
): RequestHandler {
  const openCalls = openCallsOf.get(parts.guard) ?? new OpenCalls();
  openCallsOf.set(parts.guard, openCalls);
  const mcpSessions: Services['mcpSessions'] = new LRUCache({ max: 10_000 });
  const services = { ...parts, openCalls, mcpSessions };
  const described = new Map(metadataRoutes(settings).map(({ match, mount }) => [match, mount]));
  // Never the request's own host: after DNS rebinding, that is the attacker's.
  const own = settings.public_url === undefined ? [] : [new URL(settings.public_url).origin];
  const isListed = originMatcher([...settings.cors.origins, ...own]);

  async function serveMount(req: Request, res: Response, mount: McpTarget): Promise<void> {
    const { origin } = req.headers;
    if (origin !== undefined && !isListed(origin)) {
      throw new Refusal('forbidden', 'This Origin is not listed in cors.origins.');
    }
    const visit = new Visit(services, mount, req, res, await services.keyRing.keys());
    if (req.method === 'POST') {
      const { value, text } = await readJsonBody(req, res, settings.limits);
      return serveMessage(visit, readClientMessage(value, text));
    }
    if (req.method === 'GET') return serveStream(visit);
    if (req.method === 'DELETE') return endSession(visit);
    res.setHeader('allow', 'GET, POST, DELETE');
    throw new Refusal('method_not_allowed', 'An MCP mount takes GET, POST and DELETE.');
  }

  return function serveMcp(req, res, next) {
    const route = contextOf(req).route?.route;
    const mount = route && described.get(route.pattern);
    if (route?.target.kind === 'mcp') serveMount(req, res, route.target).catch(next);
    else if (mount) res.json(metadataOf(req, settings, mount));
    else next();
  };
}
