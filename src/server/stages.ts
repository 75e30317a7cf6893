import type { RequestHandler } from 'express';
import { accessLog } from '../../middleware/access-log.js';
import { batch } from '../../middleware/batch.js';
import { chain } from '../../middleware/chain.js';
import { cleanUrl } from '../../middleware/clean-url.js';
import { consoleHost } from '../../middleware/console-host.js';
import { cors } from '../../middleware/cors.js';
import { fence } from '../../middleware/fence.js';
import { guard } from '../../middleware/guard.js';
import { watchStreams } from '../../middleware/open-streams.js';
import { otherReadings } from '../../middleware/other-readings.js';
import { proxy } from '../../middleware/proxy.js';
import { requestId } from '../../middleware/request-id.js';
import { roles } from '../../middleware/roles.js';
import { route } from '../../middleware/route.js';
import { rpcMethod } from '../../middleware/rpc-method.js';
import { securityHeaders } from '../../middleware/security-headers.js';
import { requestSpan, stageSpan } from '../../middleware/spans.js';
import { tokenHeaders } from '../../middleware/token-headers.js';
import { wellFormed } from '../../middleware/well-formed.js';
import { waysIn } from '../adapters/index.js';
import { api } from '../api/index.js';
import { contextOf } from '../http/context.js';
import type { Parts } from './parts.js';
import { answerError, refuseWith } from './refusals.js';
import type { Snapshot } from './snapshot.js';

/** What the stages must ask afresh, since it changes while a request is open. */
export interface Current {
  readonly snapshot: () => Snapshot;
  readonly ready: () => Promise<void>;
  /** Set where the listener is somebody else's. */
  readonly embedded?: boolean;
}

/** Every request's path, in order. */
export async function stages(
  snapshot: Snapshot,
  parts: Parts,
  current: Current,
): Promise<RequestHandler> {
  const { settings, policy, table, identity, rateLimit, routeLimits } = snapshot;
  const { log, metrics, keyRing, upstreams, openStreams, service } = parts;
  const { limits } = settings;
  const { logins } = identity;
  const services = { settings, policy, upstreams, keyRing, metrics, service, ready: current.ready };
  const verify = fence({
    identity,
    latest: current.snapshot,
    mounts: settings.mcp,
    publicUrl: settings.public_url,
  });
  const admit = stageSpan('postern.fence', verify);
  const admitAgain = chain([admit, roles()]);

  const inOrder = [
    tokenHeaders(settings.identity.token_headers),
    requestId(),
    requestSpan(),
    parts.recordLog?.stage,
    accessLog({ log, metrics, behindProxy: settings.trust_proxy.length > 0 }),
    batch(),
    securityHeaders({ crossOrigin: settings.cors.origins.length > 0 }),
    cors(settings.cors),
    cleanUrl(),
    wellFormed(limits),
    route({ table }),
    consoleHost({
      consoleUrl: settings.console_url,
      embedded: current.embedded ?? false,
      hasLogin: logins !== undefined,
    }),
    logins
      ? (await import('../../middleware/sign-in.js')).signIn({ settings, logins, keyRing, admit })
      : admit,
    roles(),
    rateLimit,
    rpcMethod({ admit: admitAgain, limits }),
    otherReadings({ admit: admitAgain, limits }),
    routeLimits,
    watchStreams({
      openStreams,
      recheckMs: settings.identity.recheck_ms,
      maxOpen: limits.principal_requests,
      refuse: refuseWith,
    }),
    // Each of these serves its own kind of route, and passes on the rest.
    proxy({
      settings,
      upstreams,
      keyRing,
      sessions: service?.sessions,
      store: parts.store?.conversations,
    }),
    await guard(waysIn, { ...services, log, opened: parts.opened }),
    api(services),
  ];
  const run = chain(inOrder.filter((stage) => stage !== undefined));
  return (req, res, next) => {
    contextOf(req).budget = parts.budget;
    run(req, res, (error?: unknown) => (error ? answerError(error, res, next) : next()));
  };
}
