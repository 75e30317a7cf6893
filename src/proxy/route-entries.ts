import type { McpSettings, RouteSettings, Settings } from '../config/settings.js';
import { ConfigError } from '../core/errors.js';
import { namesIn, Pattern } from './pattern.js';
import type { ConversationSource, Entry } from './route-tree.js';
import type { Route, Target } from './routes.js';

export const OWN_PREFIX = '_postern';

export type RouteSources = Pick<Settings, 'route' | 'mcp' | 'upstream' | 'unmatched'>;

export interface BuiltInRoute {
  readonly match: string;
  readonly public: boolean;
  readonly agentToken: boolean;
}

export const notFound = {
  kind: 'refused',
  code: 'not_found',
  detail: 'Nothing is served at this path.',
} as const satisfies Target;

export function builtInEntry({ match, ...access }: BuiltInRoute): Entry {
  return {
    source: `the gateway's own ${match}`,
    pattern: new Pattern(match),
    route: { pattern: match, public: access.public, agentToken: access.agentToken, target: api },
    restricts: false,
    guarded: false,
  };
}

const api: Target = { kind: 'api' };

export function routeEntry(settings: RouteSettings, index: number, all: RouteSources): Entry {
  const source = `route[${index}]`;
  const fault = (key: string, mend: string) => new ConfigError(`${source}.${key}: ${mend}`);
  const pattern = parse(settings.match, `${source}.match`);
  const { tool, roles, resource_id: resourceId, upstream = all.upstream } = settings;

  const restriction = (['tool', 'roles', 'resource_id', 'conversation'] as const).find(
    (key) => settings[key] !== undefined,
  );
  if (settings.public && restriction) {
    throw fault('public', `A public route has no caller to hold to ${restriction}. Remove one.`);
  }
  for (const key of ['tool', 'resource_id'] as const) {
    const unknown = namesIn(settings[key] ?? '').find((name) => !pattern.hasParam(name));
    if (unknown !== undefined) throw fault(key, `"${settings.match}" has no {${unknown}}.`);
  }
  const conversation = conversationSource(settings.conversation, pattern);
  if (settings.conversation !== undefined && !conversation) {
    throw fault('conversation', 'Write "body:FIELD", or "path:NAME" for a {NAME} in the match.');
  }

  let target: Target = upstream ? { kind: 'proxy', upstream } : notFound;
  if (tool !== undefined) {
    if (!pattern.method) throw fault('match', `A tool needs a method: "POST ${pattern.path}".`);
    if (conversation) throw fault('conversation', 'A tool route takes its session from the token.');
    if (!upstream) throw fault('upstream', 'A tool needs an upstream, its own or [upstream].');
    target = { kind: 'tool', name: tool, nameParams: namesIn(tool), path: pattern, upstream };
  }

  const guarded = tool !== undefined;
  const label = pattern.method ? `${pattern.method} ${pattern.path}` : pattern.path;
  const route: Route = {
    pattern: label,
    public: settings.public,
    agentToken: guarded,
    roles,
    target,
  };
  const restricts = restriction !== undefined;
  return { source, pattern, route, restricts, guarded, resourceId, conversation };
}

export function mcpEntry(
  { name, path, upstream }: McpSettings,
  index: number,
  all: RouteSources,
): Entry {
  const source = `mcp[${index}]`;
  if (!/^[\w.-]+$/.test(name)) {
    throw new ConfigError(`${source}.name: Use letters, digits, ".", "_" and "-".`);
  }
  const first = all.mcp.findIndex((other) => other.name.toLowerCase() === name.toLowerCase());
  if (first < index) throw new ConfigError(`${source}.name: mcp[${first}] has this name already.`);
  const pattern = parse(path, `${source}.path`);
  if (pattern.method !== undefined || pattern.hasRest || pattern.keys.includes(undefined)) {
    throw new ConfigError(`${source}.path: Write a plain path, such as "/mcp/${name}".`);
  }
  const target: Target = { kind: 'mcp', name, path: pattern.path, upstream };
  const route = { pattern: pattern.path, public: false, agentToken: true, target };
  return { source, pattern, route, restricts: true, guarded: true };
}

export function parse(text: string, key: string): Pattern {
  try {
    const pattern = new Pattern(text);
    if (pattern.keys[0] === OWN_PREFIX)
      throw new ConfigError(`/${OWN_PREFIX} is the gateway's own.`);
    return pattern;
  } catch (error) {
    throw error instanceof ConfigError ? new ConfigError(`${key}: ${error.message}`) : error;
  }
}

function conversationSource(
  text: string | undefined,
  pattern: Pattern,
): ConversationSource | undefined {
  const [, place, name = ''] = /^(body|path):\s*([^\s.]+(?:\.[^\s.]+)*)$/.exec(text ?? '') ?? [];
  if (place === 'body' || (place === 'path' && pattern.hasParam(name))) return { place, name };
  return undefined;
}
