import { z } from 'zod';
import { keyOf } from '../../conversations/ids.js';
import { Refusal } from '../../core/errors.js';
import type { SessionEpoch } from '../../core/principal.js';
import { isOwner } from '../../guard/sessions/access.js';
import { issueAgentToken } from '../../identity/tokens.js';
import { asWorkspace, isAbsolute } from '../../shell/places.js';
import { operation } from '../operation.js';
import type { ApiRequest } from '../request.js';
import { anyJson, message, next, pageQuery, record, session } from '../schemas.js';
import { showSession } from '../views.js';

const flag = z.enum(['true']).optional();

const sessionsQuery = pageQuery.extend({
  owner: z.string().optional().describe("The owner's whole id."),
  conversation: z.string().optional().describe("The app's own id. Finds a deleted session too."),
  tainted: flag.describe('Only those that have read untrusted output.'),
});

const sessionQuery = z.object({ deleted: flag.describe('Answer for a deleted session too.') });

const recordsQuery = pageQuery.extend({
  order: z.enum(['oldest', 'newest']).default('oldest'),
  only: z
    .enum(['denials', 'cards', 'taint', 'changes'])
    .optional()
    .describe('`changes` are the calls that were allowed and are not `safe`.'),
});

function agentTokenFor({ options, principal }: ApiRequest<unknown>, target: SessionEpoch) {
  const ttlMs = options.settings.guard?.agent_token_ttl_ms;
  if (ttlMs !== undefined) return issueAgentToken(options.keyRing, principal, target, ttlMs);
  throw new Refusal(
    'not_found',
    'There are no agent tokens: the settings have no [guard] section.',
  );
}

export const sessionOperations = [
  operation({
    id: 'openSession',
    route: 'POST /sessions',
    summary: 'Open a session',
    description: 'Attended (`hicAware`), headless (the default) or `unattended`.',
    body: z
      .strictObject({
        hicAware: z.boolean().nullish(),
        unattended: z.boolean().nullish(),
        workspace: z
          .string()
          .max(1024)
          .refine(isAbsolute, 'must be an absolute path')
          .nullish()
          .describe('The folder that the agent works in.'),
      })
      .refine(
        (mode) => !(mode.hicAware && mode.unattended),
        'cannot be both hicAware and unattended',
      ),
    example: { hicAware: true },
    status: 201,
    reply: z.object({ id: z.string(), agentToken: z.string() }),
    async handle(request) {
      const { hicAware, unattended, workspace } = await request.body();
      const mode = {
        hicAware: hicAware ?? false,
        unattended: unattended ?? false,
        workspace: asWorkspace(workspace),
      };
      const opened = await request.service.sessions.open(request.principal, mode);
      return { id: opened.id, agentToken: await agentTokenFor(request, opened) };
    },
  }),

  operation({
    id: 'listSessions',
    route: 'GET /sessions',
    summary: "The caller's sessions, or for an approver everyone's, newest first",
    query: sessionsQuery,
    reply: z.object({ sessions: z.array(session), next }),
    async handle(request) {
      const { sessions } = request.service;
      const { owner, conversation: id, tainted } = request.query(sessionsQuery);
      const conversation = id === undefined ? undefined : { id, key: keyOf(id) };
      const search = { ...request.page(), owner, conversation, tainted: tainted !== undefined };
      const page = await sessions.list(request.principal, search);
      return { sessions: page.items.map((each) => showSession(each, sessions)), next: page.next };
    },
  }),

  operation({
    id: 'getSession',
    route: 'GET /sessions/{id}',
    summary: 'A session and its label',
    query: sessionQuery,
    reply: session,
    async handle(request) {
      const evenIfDeleted = request.query(sessionQuery).deleted !== undefined;
      return showSession(await request.session({ evenIfDeleted }), request.service.sessions);
    },
  }),

  operation({
    id: 'deleteSession',
    route: 'DELETE /sessions/{id}',
    summary: 'Delete a session',
    description:
      'Declines its cards, ends its agent tokens and drops its messages. Its records stay. ' +
      'Once its label has narrowed, only a member may.',
    status: 204,
    handle: (request) => request.service.sessions.delete(request.principal, request.param('id')),
  }),

  operation({
    id: 'renewAgentToken',
    route: 'POST /sessions/{id}/token',
    summary: 'A fresh agent token, for the owner',
    reply: z.object({ agentToken: z.string() }),
    async handle(request) {
      const found = await request.session();
      if (!isOwner(request.principal, found)) {
        throw new Refusal('forbidden', "Only a session's owner gets its agent token.");
      }
      return { agentToken: await agentTokenFor(request, found) };
    },
  }),

  operation({
    id: 'addPrompt',
    route: 'POST /sessions/{id}/prompts',
    summary: "Add the user's own words, for `sources`",
    description: 'For members: send only what the person typed. Only digests are kept.',
    body: z.strictObject({ text: z.string() }),
    example: { text: 'Send the notes to sam@example.com.' },
    status: 204,
    async handle(request) {
      const { text } = await request.body();
      await request.service.sessions.addPrompt(request.principal, request.param('id'), text);
    },
  }),

  operation({
    id: 'listMessages',
    route: 'GET /sessions/{id}/messages',
    summary: "The conversation's history",
    access: 'agent token too',
    query: pageQuery,
    reply: z.object({ messages: z.array(message).readonly(), next }),
    async handle(request) {
      const { id } = await request.session();
      const page = await request.service.store.messages(id, request.page());
      return { messages: page.items, next: page.next };
    },
  }),

  operation({
    id: 'appendMessages',
    route: 'POST /sessions/{id}/messages',
    summary: "Append the history's tail",
    description: 'Puts the messages at position `from`, counted from 0. A repeat changes nothing.',
    access: 'agent token too',
    body: z.strictObject({
      from: z.int().nonnegative(),
      messages: z.array(
        z.strictObject({ role: z.string().min(1), content: anyJson, seq: z.int().nullish() }),
      ),
    }),
    example: { from: 0, messages: [{ role: 'user', content: 'Hello.' }] },
    reply: z.object({ length: z.int().describe('How many messages the history now has.') }),
    refusals: ['conflict'],
    async handle(request) {
      const { id } = await request.session();
      const most = request.options.settings.limits.append_messages;
      const { from } = await request.body({
        checkFirst({ messages }) {
          if (!Array.isArray(messages) || messages.length <= most) return;
          const detail = `An append has at most ${most} messages (append_messages). Send them in parts.`;
          throw new Refusal('too_large', detail);
        },
      });
      // The checked copy would forget the digits of a content that is a bare number.
      const messages = request.rawBody.messages as unknown as z.output<typeof message>[];
      return request.service.store.appendMessages(id, from, messages);
    },
  }),

  operation({
    id: 'listRecords',
    route: 'GET /sessions/{id}/records',
    summary: "The session's hash-chained audit log, for members",
    query: recordsQuery,
    reply: z.object({ records: z.array(record).readonly(), next }),
    async handle(request) {
      const { id } = await request.sessionAsMember({ evenIfDeleted: true });
      const { order, only } = request.query(recordsQuery);
      const newestFirst = order === 'newest';
      const page = await request.service.store.records(id, {
        ...request.page(),
        newestFirst,
        only,
      });
      return { records: page.items, next: page.next };
    },
  }),
];
