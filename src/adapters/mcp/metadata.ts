import type { Request } from 'express';
import { baseUrlOf, RESOURCE_METADATA_PATH } from '../../../middleware/resource-metadata.js';
import type { McpSettings, Settings } from '../../config/settings.js';
import type { JsonObject } from '../../core/json.js';
import { Pattern } from '../../proxy/pattern.js';
import type { BuiltInRoute } from '../../proxy/route-entries.js';

/** RFC 9728: a public document for each mount, if there is an issuer to send a client to. */
export function metadataRoutes({
  mcp,
  identity,
}: Settings): (BuiltInRoute & { mount: McpSettings })[] {
  if (identity.jwt.length === 0) return [];
  return mcp.map((mount) => ({
    match: `GET ${RESOURCE_METADATA_PATH}${mount.path}`,
    public: true,
    agentToken: true,
    mount,
  }));
}

export function metadataOf(req: Request, settings: Settings, mount: McpSettings): JsonObject {
  return {
    resource: baseUrlOf(req, settings.public_url) + new Pattern(mount.path).path,
    resource_name: mount.name,
    authorization_servers: [...new Set(settings.identity.jwt.map(({ issuer }) => issuer))],
    bearer_methods_supported: ['header'],
  };
}
