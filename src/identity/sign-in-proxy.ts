import type { IncomingHttpHeaders } from 'node:http';
import { principalKey, type Principal } from '../core/principal.js';
import { isFromBrowser } from '../http/credentials.js';
import { TokenCache } from './token-cache.js';

const REMEMBERED_MS = 7 * 86_400_000;

/** By host and person. It outlasts a reload, as their open pages do. */
const behindProxy = new TokenCache<{ expiresAt: number }>();

/**
 * Whether something on the way adds this person's bearer token for their browser. No page can put
 * one on a navigation, so a navigation that has one shows it, before the page that it loads can run.
 */
export function isAddedByProxy(headers: IncomingHttpHeaders, principal: Principal): boolean {
  if (principal.actor !== 'human') return false;
  // Without TLS and off loopback, browsers mark a navigation only in the second way.
  const isNavigation =
    headers['sec-fetch-mode'] === 'navigate' || 'upgrade-insecure-requests' in headers;
  if (!isNavigation && (behindProxy.isEmpty || !isFromBrowser(headers))) return false;
  if (!/^bearer\b/i.test(headers.authorization ?? '')) return false;

  const key = `${headers.host ?? ''} ${principalKey(principal)}`;
  if (isNavigation) behindProxy.set(key, { expiresAt: Date.now() + REMEMBERED_MS });
  return behindProxy.get(key) !== undefined;
}
