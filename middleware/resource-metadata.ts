import type { Request } from 'express';
import type { Refusal } from '../src/core/errors.js';

/** RFC 9728: a resource's metadata is at this path, followed by the resource's own. */
export const RESOURCE_METADATA_PATH = '/.well-known/oauth-protected-resource';

/** Where this caller reaches the gateway, without a trailing slash. */
export function baseUrlOf(req: Request, publicUrl: string | undefined): string {
  return publicUrl ?? `${req.protocol}://${req.host}`;
}

/** A `WWW-Authenticate` that leads an MCP client to the issuers. */
export function resourceChallenge(
  req: Request,
  publicUrl: string | undefined,
  mountPath: string,
  { code }: Refusal,
): string {
  const url = baseUrlOf(req, publicUrl) + RESOURCE_METADATA_PATH + mountPath;
  // The host is the caller's text, and must not end the quoted string.
  const quoted = url.replace(/["\\]|[^!-~]+/g, encodeURIComponent);
  const error = code === 'invalid_token' ? ', error="invalid_token"' : '';
  return `Bearer realm="postern"${error}, resource_metadata="${quoted}"`;
}
