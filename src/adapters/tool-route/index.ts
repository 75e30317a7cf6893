import type { UpstreamSettings } from '../../config/settings.js';
import { ConfigError, Refusal } from '../../core/errors.js';
import { withMembers } from '../../core/json.js';
import type { Guard, ToolCall } from '../../guard/types.js';
import { publicPathOf } from '../../http/public-url.js';
import type { Policy } from '../../policy/index.js';
import { judgesStemApart } from '../../policy/stems.js';
import { send } from '../../proxy/exchange.js';
import { leadBack } from '../../proxy/redirects.js';
import { addGatewayHeaders, addUnlessOwn } from '../../proxy/request-headers.js';
import { routeEntry, type Entry } from '../../routes/entries.js';
import { fill, namesIn, Pattern, REST, type Params } from '../../routes/pattern.js';
import { proxiedTo, type Endpoint, type RouteMatch } from '../../routes/route.js';
import { escapeDots, isDotSegment, stemsOf } from '../../routes/spellings.js';
import type { Handler, Services, WayIn } from '../way-in.js';
import {
  FORM,
  nestedArguments,
  placeArguments,
  readToolCall,
  writeFields,
  type Places,
  type ToolAddress,
} from './arguments.js';
import { runTool } from './result.js';

interface ToolEndpoint extends Endpoint {
  /** A template, such as `host/agent/{name}`. */
  readonly name: string;
  readonly nameParams: readonly string[];
  readonly path: Pattern;
  readonly upstream: UpstreamSettings;
}

/** A name that is not plain could be one tool to the policy and another to the upstream. */
const toolNamePart = /^[\w.:@+~-]+$/;

/** Routes with `tool`: the guard decides, and the tool gets a request built from what it checked. */
export const toolRoutes: WayIn<ToolEndpoint> = {
  name: 'tool route',
  routes: (settings) =>
    settings.route.flatMap((route, index) =>
      route.tool === undefined ? [] : asTool(routeEntry(route, index, settings), route.tool),
    ),
  handler: ({ service, policy, ...services }) =>
    service && policy && toolHandler(service.guard, policy, services),
};

function asTool(entry: Entry, name: string): Entry {
  const { source, pattern, ownership, route } = entry;
  const fault = (key: string, mend: string) => new ConfigError(`${source}.${key}: ${mend}`);
  const upstream = proxiedTo(route);
  if (!pattern.method) throw fault('match', `A tool needs a method: "POST ${pattern.path}".`);
  if (pattern.rpc) throw fault('match', 'A tool route takes no JSON-RPC method.');
  if (ownership) throw fault('conversation', 'A tool route takes its session from the token.');
  if (!upstream) throw fault('upstream', 'A tool needs an upstream, its own or [upstream].');

  const nameParams = namesIn(name);
  const target: ToolEndpoint = {
    kind: 'endpoint',
    servedBy: toolRoutes.name,
    runsTools: true,
    upstream,
    passesPath: true,
    name,
    nameParams,
    path: pattern,
    accepts: (params) =>
      Object.entries(params).every(([param, value]) =>
        nameParams.includes(param) ? toolNamePart.test(value) : value !== '' || param === REST,
      ),
  };
  return { ...entry, guarded: true, route: { ...route, agentToken: true, target } };
}

function toolHandler(
  guard: Guard,
  policy: Policy,
  { settings, upstreams, keyRing }: Pick<Services, 'settings' | 'upstreams' | 'keyRing'>,
): Handler<ToolEndpoint> {
  const { limits } = settings;
  const publicPath = publicPathOf(settings.public_url);

  // The route table gives the same match for each call of a tool.
  const addresses = new WeakMap<RouteMatch, ToolAddress>();

  function addressOf(match: RouteMatch, target: ToolEndpoint): ToolAddress {
    const { params } = match;
    const isArgument = ([name]: [string, string]) => !target.nameParams.includes(name);
    const address = {
      tool: fill(target.name, (name) => params[name]),
      route: target.path.pathWith(params),
      params: Object.fromEntries(Object.entries(params).filter(isArgument)),
      limits,
    };
    addresses.set(match, address);
    return address;
  }

  return async function callTool(req, res, { endpoint: target, match }) {
    const { params } = match;
    const address = addresses.get(match) ?? addressOf(match, target);
    const { route } = address;
    const { call, places } = await readToolCall(req, res, address);
    requireOneReading(policy, target, params, call);
    requireNothingNested(policy, call, places);
    const release = await guard.before(call);

    await runTool(guard, release, res, async () => {
      const rewritten = release.arguments !== call.arguments;
      const { path, query, body } = rewritten ? placeArguments(release.arguments, places) : places;
      if (rewritten) requireSameEndpoint(places, path, target.path);

      const upstream = upstreams.get(target.upstream);
      const headers: string[] = [];
      const signing = addGatewayHeaders(headers, req, upstream, keyRing);
      if (signing) await signing;
      addUnlessOwn(headers, upstream, 'accept-encoding', 'identity');
      const type = body.kind === 'form' ? FORM : 'application/json';
      if (body.text) addUnlessOwn(headers, upstream, 'content-type', type);
      const search = writeFields(query);
      const endpoint = rewritten ? target.path.pathWith({ ...params, ...path }) : route;
      const request = {
        upstream,
        method: req.method,
        path:
          upstream.pathOf(match.hasDottedId ? escapeDots(endpoint) : endpoint) +
          (search && `?${search}`),
        headers,
        body: body.text,
      };
      const answer = await send(request, res);
      leadBack(answer.headers, upstream, req, publicPath);
      return answer;
    });
  };
}

/** To Rails and its like, `/tools/wipe.json` is `/tools/wipe`, which the policy may judge otherwise. */
function requireOneReading(policy: Policy, target: ToolEndpoint, params: Params, call: ToolCall) {
  const last = target.path.lastParam(params);
  const value = last === undefined ? '' : (params[last] ?? '');
  if (last === undefined || !value.includes('.')) return;

  const start = value.lastIndexOf('/') + 1;
  for (const stem of stemsOf(value.slice(start)).map((each) => value.slice(0, start) + each)) {
    const tool = fill(target.name, (name) => (name === last ? stem : params[name]));
    const args =
      tool === call.tool ? withMembers(call.arguments, { [last]: stem }) : call.arguments;
    if (!judgesStemApart(policy, call, { tool, arguments: args })) continue;
    throw new Refusal(
      'bad_request',
      `Some servers read "${value}" as "${stem}" with a format suffix, and the policy has other rules for that. Leave the suffix out.`,
    );
  }
}

function requireNothingNested(policy: Policy, call: ToolCall, places: Places): void {
  const nested = nestedArguments(places, call.arguments);
  if (!nested) return;
  const flattened = { tool: call.tool, arguments: withMembers(call.arguments, nested) };
  if (!judgesStemApart(policy, call, flattened)) return;
  throw new Refusal(
    'bad_request',
    'Some servers read a name with brackets, or a member of a list, as an argument that the policy has other rules for. Give it by its plain name.',
  );
}

/** A rewritten path argument that is missing, or more than a segment, would call something else. */
function requireSameEndpoint(before: Places, path: Params, { restName }: Pattern): void {
  for (const [name, original] of Object.entries(before.path)) {
    const value = path[name] ?? '';
    const segments = name === restName ? value.split('/') : [value];
    const fits = (each: string) =>
      each !== '' && !/[/\\]|%(2[5ef]|5c)/i.test(each) && !isDotSegment(each);
    if (value === original || segments.every(fits)) continue;
    throw new Refusal('guard_unavailable', `A sanitizer left no "${name}" that fits in the path.`);
  }
}
