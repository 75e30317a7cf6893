import type { IncomingMessage } from 'node:http';
import { posix } from 'node:path';
import { operation, type Operation } from '../../api/operation.js';
import { asRefusal } from '../../core/errors.js';
import type { JsonObject } from '../../core/json.js';
import { decode } from '../../core/url.js';
import { readJsonBody } from '../../http/body.js';
import { HttpCaller } from '../../http/caller.js';
import { contextOf } from '../../http/context.js';
import { endRefusal } from '../../http/refusals.js';
import { guardRefusals } from '../call-api.js';
import { wayInOf, type WayIn } from '../way-in.js';
import { claudeCode } from './claude-code.js';
import { codex } from './codex.js';
import { cursor } from './cursor.js';
import type { Dialect } from './dialect.js';
import { answerEvent, hookQuery } from './flow.js';
import { gemini } from './gemini.js';
import { opencode } from './opencode.js';

const dialects: readonly Dialect[] = [claudeCode, codex, gemini, cursor, opencode];

const schemeAndHost = /^[a-z][\w+.-]*:\/\/[^/?#\\]*/i;
const hookPath = /^\/_postern\/hooks\/([^/]+)\/?$/;

/** How much of a stranger's body is read, only to learn which kind of deny to answer with. */
const strangersLimits = {
  body_bytes: 256 * 1024,
  json_depth: 64,
  json_values: 65_536,
  json_keys: 4096,
};

/** The bodies that were read before their request was refused. */
const bodies = new WeakMap<IncomingMessage, JsonObject>();

/** For a coding agent that tells a hook of each tool that it is about to run, and has run. */
export const hooks: WayIn = {
  ...wayInOf('hooks', dialects.map(operationFor)),
  isMeantFor: (req) => dialectOf(req) !== undefined,

  // Claude Code runs the tool when its HTTP hook answers anything but a 2xx.
  async refuse(error: unknown, req, res, next) {
    const dialect = dialectOf(req);
    if (!dialect?.refuse || req.query.command === 'true') {
      next(error);
      return;
    }
    const { code, message } = (contextOf(req).refusal = asRefusal(error));
    const body =
      bodies.get(req) ??
      (await readJsonBody(req, res, strangersLimits).catch(() => undefined))?.value;
    if (res.headersSent) return;
    const output = dialect.refuse(body ?? {}, `Postern (${code}): ${message}`);
    endRefusal(res.status(200).type('json'), JSON.stringify(output));
  },
};

function operationFor(dialect: Dialect): Operation {
  return operation({
    id: dialect.operationId,
    route: `POST /hooks/${dialect.name}`,
    summary: dialect.summary,
    description: dialect.refuse
      ? "Without `command`, every refusal, the fence's too, is a 200 with a deny: on any other status the tool would run."
      : 'The tool may run only on a 200.',
    access: 'agent token too',
    query: hookQuery,
    body: dialect.input,
    example: dialect.example,
    reply: dialect.output,
    refusals: [...guardRefusals, 'result_withheld'],
    async handle(request, req, res) {
      const input = await request.body().finally(() => bodies.set(req, request.rawBody));
      const event = dialect.parse(input);
      if ('tool' in event) contextOf(req).tool = event.tool;
      const answer = await answerEvent(event, {
        guard: request.service.guard,
        dialect,
        principal: request.principal,
        caller: new HttpCaller(req, res, true),
        query: request.query(hookQuery),
      });
      // So that a 200 from some other server, at a mistaken URL, releases nothing.
      res.setHeader('Postern-Hook', dialect.name);
      return dialect.render(input, answer);
    },
  });
}

/** Lenient, for a mistyped hook URL must block too. */
function dialectOf({ method, url = '' }: IncomingMessage): Dialect | undefined {
  if (method !== 'POST') return undefined;
  const [path = ''] = url.replace(schemeAndHost, '').split(/[?#]/, 1);
  const plain = decode(path)
    .replaceAll('\\', '/')
    .replace(/;[^/]*|\s/g, '');
  const [, name] = hookPath.exec(posix.normalize(plain).toLowerCase()) ?? [];
  return dialects.find((dialect) => dialect.name === name);
}
