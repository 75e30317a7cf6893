import { z } from 'zod';
import * as field from './fields.js';
import { identity } from './identity.js';
import { profileNames } from './profiles.js';

const { count, duration, httpUrl, milliseconds, text } = field;
const KiB = 1024;
const MiB = 1024 * KiB;

// scripts/settings.js makes the tables of docs/configuration.md from the descriptions.

const upstream = z.strictObject({
  url: field.upstreamUrl.describe(
    'HTTP, HTTPS or `unix:/run/a.sock`, with a base path if need be (`unix:/run/a.sock:/v1`). No password or query.',
  ),
  strip_prefix: field.pathPrefix
    .optional()
    .describe('Taken off each path, as in `/agent`. A path without it is 404.'),
  keep_host: z
    .boolean()
    .default(false)
    .describe("Sends the caller's `Host` in place of the upstream's own."),
  headers: field.headers
    .default({})
    .describe("Added to each request, such as the upstream's own credential."),
  connect_timeout_ms: duration.default(10_000).describe('To open a connection.'),
  headers_timeout_ms: duration.default(600_000).describe('For the answer to begin.'),
  idle_timeout_ms: duration.default(600_000).describe('Of silence within an answer.'),
  assertion: z
    .boolean()
    .default(false)
    .describe('Adds `X-Postern-Assertion`, a signed statement of who is calling.'),
  // nginx takes header lines of up to 8 KiB.
  roles_bytes: count
    .default(8000)
    .describe('The longest [list of roles](identity.md#many-roles) to send.'),
});

const cors = z.strictObject({
  origins: z
    .array(field.origin)
    .default([])
    .describe(
      '`https://app.example.com`, or `https://*.example.com` for subdomains at any depth. Scheme and port must match. A bare `*` is refused.',
    ),
  credentials: z
    .boolean()
    .default(false)
    .describe(
      "Lets those origins use `credentials: 'include'`, for an upstream's cookies. A bearer token does not need it.",
    ),
});

const places = z.union([text, z.array(text)], 'Write a string, or a list of them.').optional();

const route = z.strictObject({
  match: text.describe('`[METHOD] /path`. `{x}` is one segment, and a final `*` is the rest.'),
  public: z.boolean().default(false).describe('Needs no credential.'),
  deny: z.boolean().default(false).describe('Answers 404.'),
  roles: z
    .array(text)
    .optional()
    .describe(
      'The caller must hold one of them, else 403. [Inherited](routes.md#inheritance) if absent.',
    ),
  resource_id: text
    .optional()
    .describe(
      'Such as `project:{id}`. Sent to the validate service in place of the general one; callers of other verifiers get 403.',
    ),
  conversation: places.describe(
    "Where the request names [conversations](conversations.md), each of which must be the caller's.",
  ),
  creates: places.describe('Where a [new id](conversations.md#new-ids) appears.'),
  unless_exists: text.optional().describe('Where to ask whether the upstream has that id already.'),
  lists: places.describe(
    'Where each item of a [list or feed](conversations.md#lists-and-feeds) has its id.',
  ),
  shared: places.describe('What in it goes to everyone.'),
  total: places.describe('Where it has its count.'),
  bind: places.describe("Where to [write the caller's identity](conversations.md#bind)."),
  bind_prefix: places.describe('Where to put the caller first in a namespace.'),
  forbids: places.describe('Fields of the body or query that are answered 403.'),
  prompt: places.describe(
    "Where a chat's body has [the user's newest message](sources.md#the-users-words).",
  ),
  reads: z
    .boolean()
    .default(false)
    .describe('A `POST` that only reads, for [those who see all](conversations.md#seeing-all).'),
  tool: text
    .optional()
    .describe(
      'Such as `host/agent/{name}`: a guarded [tool endpoint](routes.md#tool-endpoints). Needs a method and `[guard]`.',
    ),
  requests_per_minute: count
    .optional()
    .describe('A [limit for each caller](operations.md#rate-limits) on this route.'),
  max_in_flight: count
    .optional()
    .describe('The most requests that each caller may have open on it.'),
  upstream: upstream.optional().describe("This route's own, with the keys of `[upstream]`."),
});

const mcp = z.strictObject({
  name: text.describe('Its tools are `mcp/NAME/TOOL` in the policy.'),
  path: text.describe('Where the gateway serves it.'),
  upstream: upstream
    .extend({ url: field.mountUrl })
    .optional()
    .describe("The MCP server's endpoint. Its URL may have a query."),
  command: z
    .array(z.string())
    .min(1)
    .optional()
    .describe(
      'In place of `upstream`: the program and arguments of a [stdio server](mcp.md#stdio-servers). The next seven keys are for it.',
    ),
  env: z
    .record(z.string(), z.string())
    .optional()
    .describe('Its variables, besides `PATH`, `HOME`, `LANG`, `LC_ALL`, `TZ` and `TMPDIR`.'),
  cwd: text.optional().describe("Where it starts. By default, in this file's folder."),
  shared: z.boolean().default(false).describe('Lets all principals use one process.'),
  roots: z
    .boolean()
    .default(false)
    .describe('Lets it ask a client for roots, which may replace the folders in `command`.'),
  max_processes: count.default(16).describe('The most that run at once.'),
  idle_timeout_ms: duration.default(600_000).describe('How long one runs without a request.'),
  timeout_ms: duration
    .default(300_000)
    .describe('How long one may be silent on a request before it is killed.'),
  audience: field.oneOrMore
    .transform(field.asList)
    .optional()
    .describe(
      "In place of the issuers' own. A [token for it](identity.md#tokens-for-an-mcp-mount) is good on this mount alone.",
    ),
  roles: z.array(text).min(1).optional().describe('The caller must hold one of them.'),
  scopes: z.array(field.scope).min(1).optional().describe("What the caller's token must have."),
  pass_meta: z
    .array(text)
    .default([])
    .describe(
      "Members of a call's [`_meta`](mcp.md#what-a-request-must-be) that reach the server unjudged.",
    ),
});

const webhook = z
  .strictObject({
    url: httpUrl,
    secret: text.optional(),
    format: z.enum(['json', 'slack']).default('json'),
  })
  .refine(({ secret, format }) => secret !== undefined || format === 'slack', {
    path: ['secret'],
    error: 'is required, unless format = "slack"',
  });

const conversations = z.strictObject({
  see_all: z
    .array(text)
    .default([])
    .describe("The roles that may [read everyone's](conversations.md#seeing-all)."),
  rebind: text
    .optional()
    .describe(
      'Such as `PATCH /threads/{id}`: how the upstream learns of an [import or transfer](conversations.md#import-and-transfer).',
    ),
});

const guard = z.strictObject({
  policy: text.describe('The policy file. One that does not load stops the start.'),
  hic_aware: z
    .boolean()
    .default(false)
    .describe('Whether a person is asked in sessions that nobody opened explicitly.'),
  hold_ms: milliseconds
    .default(50_000)
    .describe('How long a call waits for its card before 409 `approval_pending`.'),
  card_ttl_ms: duration.default(300_000).describe('The life of a card.'),
  agent_token_ttl_ms: duration.default(3_600_000).describe('The life of an agent token.'),
  call_ttl_ms: duration
    .default(3_600_000)
    .describe('How long a released call may go without a result before its outcome is unknown.'),
  authzen_url: field.baseUrl
    .optional()
    .describe('An OpenID AuthZEN service, which can deny a call and never allow one.'),
  authzen_token: field.headerValue.optional().describe('Its bearer token.'),
  webhook: webhook.optional().describe('`{ url, secret, format }`: told of each new card.'),
});

const limits = z.strictObject({
  requests_per_minute: count
    .optional()
    .describe(
      'Each principal. See [rate limits](operations.md#rate-limits). Past it: 429 `rate_limited`.',
    ),
  header_bytes: count
    .default(32 * KiB)
    .describe(
      "A request's URL and headers. Past four times this, the refusal has no CORS headers. Past it: 431 `headers_too_large`.",
    ),
  header_timeout_ms: duration
    .default(30_000)
    .describe('The time to send them. Past it: 408 `request_timeout`.'),
  stall_timeout_ms: duration
    .default(300_000)
    .describe(
      "A caller's pause in sending a body, or in taking an answer. Past it: 408 `request_timeout`, or cut off.",
    ),
  body_bytes: count
    .default(4 * MiB)
    .describe(
      'A body that the gateway reads. See [what one costs](faults.md#large-bodies). Past it: 413 `too_large`.',
    ),
  chat_bytes: count
    .default(32 * MiB)
    .describe(
      "A conversation's body, whose base64 files do not count towards `body_bytes`. Past it: 413 `too_large`.",
    ),
  json_depth: count
    .default(64)
    .describe('Nesting in such a body, from the outermost bracket. Past it: 400 `bad_request`.'),
  json_values: count
    .default(500_000)
    .describe('Values in such a body, with its objects and arrays. Past it: 413 `too_large`.'),
  json_keys: count
    .default(50_000)
    .describe('Keys in one of its objects, or fields in a form. Past it: 413 `too_large`.'),
  memory_bytes: count
    .optional()
    .describe(
      'The [bodies and answers in memory](faults.md#one-caller). By default, 3/8 of the heap. Each principal may have a third. Past it: 429 `rate_limited` past a share, 503 `overloaded` past the whole.',
    ),
  shell_bytes: count
    .default(256 * KiB)
    .describe(
      "A [shell command's](shell.md#limits) size, by any way in. Past it: 413 `too_large`.",
    ),
  shell_depth: count.default(64).describe('Its nesting. Past it: 413 `too_large`.'),
  open_cards: count
    .default(8)
    .describe('Open cards in one session. Past it: 429 `too_many_cards`.'),
  append_messages: count
    .default(4096)
    .describe('Messages in one append to a history. Past it: 413 `too_large`.'),
  principal_requests: count
    .default(4096)
    .describe(
      "A principal's open requests and streams. Its agent tokens have as many again. Past it: 429 `rate_limited`.",
    ),
  principal_cards: count
    .default(256)
    .describe("Open cards in all of an owner's sessions. Past it: 429 `too_many_cards`."),
  principal_offers: count
    .default(1024)
    .describe(
      'Offers made to them within `card_ttl_ms`, and not taken. Past it: a denial without offers.',
    ),
  principal_sessions_per_hour: count
    .default(5000)
    .describe(
      'Sessions that a principal opens, with those of its conversations. Past it: 429 `rate_limited`.',
    ),
  page_rows: count.default(100).describe('Rows in a page of the API. Past it: 400 `bad_request`.'),
});

export const settingsSchema = z.strictObject({
  listen: field.listenAddress
    .default('127.0.0.1:8080')
    .describe('`HOST:PORT`, with an IPv6 host in brackets. Port 0 takes a free one.'),
  metrics_listen: field.listenAddress
    .optional()
    .describe('A second address, for [metrics](operations.md#metrics) with no credential.'),
  workers: z
    .union([z.literal('auto'), z.int().min(1).max(256)], 'Write "auto", or a number from 1 to 256.')
    .default(1)
    .describe(
      'How many [processes](operations.md#using-every-core) serve, or `"auto"` for one a core.',
    ),
  public_url: field.baseUrl
    .optional()
    .describe(
      "Where people reach the gateway, for links to cards and OAuth resource metadata. By default, the listener's address.",
    ),
  console_url: field.baseUrl
    .optional()
    .describe(
      'The gateway under a second host name, on which nothing is proxied. Links to cards then lead there. See [the console](console.md#its-own-host). On loopback, the gateway picks one.',
    ),
  store: field.storeLocation
    .optional()
    .describe(
      'A SQLite file, `:memory:` or `postgres://…`. By default, `.postern/postern.db` is made for a guard, a sign-in, conversations or an `assertion`. See [storage](storage.md).',
    ),
  retention_days: count
    .optional()
    .describe('How long the store keeps what is finished. See [storage](storage.md).'),
  profile: text
    .pipe(z.lazy(() => z.enum(profileNames())))
    .optional()
    .describe(
      'The [routes for one kind of agent server](profiles.md). It makes `unmatched` default to `deny`.',
    ),
  unmatched: z
    .enum(['proxy', 'deny'])
    .default('proxy')
    .describe('`deny` answers 404 to whatever no route lists.'),
  shutdown_grace_ms: milliseconds
    .default(10_000)
    .describe('How long a [shutdown](operations.md#shutdown) may take.'),
  trust_proxy: z
    .array(field.proxyAddress)
    .default([])
    .describe(
      'The proxies whose `X-Forwarded-*` is believed: addresses, ranges, `loopback`, `linklocal`, `uniquelocal`.',
    ),
  tls: z
    .strictObject({ cert: text, key: text })
    .optional()
    .describe('`{ cert, key }`: PEM files for the listener.'),
  ca: text
    .optional()
    .describe("A PEM file of authorities to trust on outgoing HTTPS, beside Node's bundled ones."),
  log_level: z
    .enum(['silent', 'error', 'warn', 'info', 'debug'])
    .default('info')
    .describe('`debug`, `info`, `warn`, `error` or `silent`.'),
  log_records: z
    .boolean()
    .default(false)
    .describe('Sends each [record to the log](operations.md#records-for-a-siem).'),
  upstream: upstream.optional(),
  cors: cors.prefault({}),
  identity: identity.prefault({}),
  route: z.array(route).default([]),
  conversations: conversations.prefault({}),
  mcp: z.array(mcp).default([]),
  guard: guard.optional(),
  limits: limits.prefault({}),
});

/** The shape of `postern.toml`, and of what `createGateway` takes. */
export type SettingsInput = z.input<typeof settingsSchema>;
export type Settings = z.output<typeof settingsSchema>;
export type UpstreamSettings = z.output<typeof upstream>;
export type IdentitySettings = z.output<typeof identity>;
export type RouteSettings = z.output<typeof route>;
export type McpSettings = z.output<typeof mcp>;
export type StdioSettings = McpSettings & { readonly command: readonly string[] };
export type GuardSettings = z.output<typeof guard>;
export type Limits = z.output<typeof limits>;
