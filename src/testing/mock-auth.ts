import { once } from 'node:events';
import {
  createServer,
  type IncomingHttpHeaders,
  type IncomingMessage,
  type ServerResponse,
} from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { formatAddress } from '../core/address.js';
import { messageOf } from '../core/errors.js';
import type { ValidateRequest } from '../identity/validate-contract.js';

// No library is loaded here, for each of a user's test files would wait for it.

export interface MockUser {
  readonly user_id: string | number;
  readonly email?: string | null;
  readonly roles?: readonly string[] | null;
  /** The `resource_id`s that it may reach. If absent, all. */
  readonly resources?: readonly string[];
}

export interface MockAuthOptions {
  readonly tokens?: Readonly<Record<string, MockUser>>;
  /** If set, a call without this `X-Service-Key` is refused with 401. */
  readonly serviceKey?: string | undefined;
  readonly host?: string;
  readonly port?: number;
}

export interface MockRequest extends ValidateRequest {
  readonly headers: IncomingHttpHeaders;
}

const modes = ['normal', 'outage', 'hang', 'garbage'] as const;
export type MockMode = (typeof modes)[number];

export interface MockAuth {
  readonly url: string;
  /** Every call of `/v1/validate` so far, in any mode, oldest first. */
  readonly requests: MockRequest[];
  readonly setMode: (mode: MockMode) => void;
  /** Adds tokens, or changes what they stand for. */
  readonly addTokens: (tokens: Readonly<Record<string, MockUser>>) => void;
  readonly revoke: (token: string) => void;
  /** Back to the first tokens and `normal`, with no requests. */
  readonly reset: () => void;
  readonly close: () => Promise<void>;
}

type Body = Readonly<Record<string, unknown>>;

/** A stand-in for the validate service, on a free loopback port unless told otherwise. */
export async function startMockAuth(options: MockAuthOptions = {}): Promise<MockAuth> {
  const { tokens = {}, serviceKey, host = '127.0.0.1', port = 0 } = options;
  const users = new Map<string, MockUser>();
  const requests: MockRequest[] = [];
  let mode: MockMode = 'normal';

  function setMode(name: unknown): void {
    const known = modes.find((candidate) => candidate === name);
    if (!known) throw new TypeError(`The mode must be one of ${modes.join(', ')}.`);
    mode = known;
  }

  function addTokens(added: Body): void {
    const entries = Object.entries(added).map(([token, user]) => [token, asUser(user)] as const);
    for (const [token, user] of entries) users.set(token, user);
  }

  function revoke(token: unknown): void {
    if (typeof token !== 'string') throw new TypeError('The token must be a string.');
    users.delete(token);
  }

  function reset(): void {
    users.clear();
    addTokens(tokens);
    requests.length = 0;
    mode = 'normal';
  }

  function validate(request: MockRequest, res: ServerResponse): void {
    requests.push(request);
    if (mode === 'outage') send(res, 503, { detail: 'The mock is in outage mode.' });
    if (mode === 'garbage') res.setHeader('content-type', 'text/html').end('<h1>Welcome</h1>');
    if (mode === 'normal') send(res, ...judge(request, users.get(request.token), serviceKey));
  }

  const controls = new Map<string, (req: IncomingMessage) => unknown>([
    ['POST /_mock/mode', async (req) => setMode((await bodyOf(req)).mode)],
    ['POST /_mock/tokens', async (req) => addTokens(await bodyOf(req))],
    ['POST /_mock/revoke', async (req) => revoke((await bodyOf(req)).token)],
    ['POST /_mock/reset', reset],
    ['GET /_mock/requests', () => ({ requests })],
  ]);

  async function serve(req: IncomingMessage, res: ServerResponse): Promise<void> {
    const route = `${req.method ?? ''} ${req.url ?? ''}`;
    const control = controls.get(route);
    if (control) send(res, 200, (await control(req)) ?? { ok: true });
    else if (route === 'POST /v1/validate')
      validate(asRequest(await bodyOf(req), req.headers), res);
    else send(res, 404, { detail: 'No such route. Try POST /v1/validate.' });
  }

  reset();
  const server = createServer((req, res) => {
    serve(req, res).catch((error: unknown) => send(res, 400, { detail: messageOf(error) }));
  });
  await once(server.listen(port, host), 'listening');

  const url = `http://${formatAddress({ host, port: (server.address() as AddressInfo).port })}`;
  const close = () =>
    new Promise<void>((resolve) => server.close(() => resolve()).closeAllConnections());
  return { url, requests, setMode, addTokens, revoke, reset, close };
}

function judge(
  { required_role, resource_id, headers }: MockRequest,
  user: MockUser | undefined,
  serviceKey: string | undefined,
): [status: number, answer: object] {
  if (serviceKey !== undefined && headers['x-service-key'] !== serviceKey) {
    return [401, { detail: 'Wrong service key.' }];
  }
  if (!user) return [401, { detail: 'Unknown token.' }];
  const { resources, ...answer } = user;
  if (required_role !== null && !user.roles?.includes(required_role)) {
    return [403, { detail: 'The user lacks the required role.' }];
  }
  if (resource_id !== null && resources && !resources.includes(resource_id)) {
    return [403, { detail: 'The user may not reach this resource.' }];
  }
  return [200, { email: null, roles: [], ...answer }];
}

async function bodyOf(req: IncomingMessage): Promise<Body> {
  return Object(await json(req)) as Body;
}

function asRequest(body: Body, headers: IncomingHttpHeaders): MockRequest {
  const { token, required_role = null, resource_id = null } = body;
  const isOptional = (value: unknown) => value === null || typeof value === 'string';
  if (typeof token !== 'string' || !isOptional(required_role) || !isOptional(resource_id)) {
    throw new TypeError('token must be a string; required_role and resource_id a string or null.');
  }
  return { token, required_role, resource_id, headers };
}

function asUser(user: unknown): MockUser {
  const { user_id, roles, resources } = Object(user) as Body;
  if (user_id === undefined || !Array.isArray(roles ?? []) || !Array.isArray(resources ?? [])) {
    throw new TypeError('Each token needs a user_id, and its roles and resources must be arrays.');
  }
  return user as MockUser;
}

function send(res: ServerResponse, status: number, value: object): void {
  res.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(value));
}
