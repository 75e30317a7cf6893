import type { RequestHandler } from 'express';
import { Refusal } from '../src/core/errors.js';
import type { Principal } from '../src/core/principal.js';
import type { Route } from '../src/proxy/routes.js';
import { contextOf, principalOf } from './context.js';

/** Holds the principal to what its route asks for. */
export function roles(): RequestHandler {
  return function roles(req, _res, next) {
    const route = contextOf(req).route?.route;
    if (route && !route.public) requireAccess(route, principalOf(req));
    next();
  };
}

export function requireAccess(route: Route, principal: Principal): void {
  if (principal.agentOf && !route.agentToken) {
    throw new Refusal('forbidden', 'An agent token reaches only tools and its own session.');
  }
  for (const other of route.also ?? []) requireAccess(other, principal);
  if (route.roles && !route.roles.some((role) => principal.roles.includes(role))) {
    throw new Refusal('forbidden', 'This route needs a role that the caller does not hold.', {
      reason: `needs one of the roles ${route.roles.join(', ')}`,
    });
  }
}
