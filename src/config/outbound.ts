import { createSecureContext, rootCertificates, type SecureContext } from 'node:tls';
import { Agent } from 'undici';
import { readCertificates } from './certificates.js';
import type { Settings } from './settings.js';

export interface ConnectOptions {
  readonly secureContext?: SecureContext;
}

/** For undici's `connect`. The context is made once: parsing the roots takes tens of ms. */
export function connectOptions({ ca }: Pick<Settings, 'ca'>): ConnectOptions {
  if (ca === undefined) return {};
  return {
    secureContext: createSecureContext({ ca: [...rootCertificates, readCertificates(ca)] }),
  };
}

/** Carries the gateway's own calls: to auth services, consults and webhooks. */
export function createDispatcher(settings: Pick<Settings, 'ca'>): Agent {
  // Each call has a deadline of its own, which undici's defaults would cap at five minutes.
  return new Agent({ connect: connectOptions(settings), headersTimeout: 0, bodyTimeout: 0 });
}
