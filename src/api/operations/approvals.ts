import { z } from 'zod';
import { Refusal } from '../../core/errors.js';
import { streamCards } from '../card-stream.js';
import { operation } from '../operation.js';
import { card, grant, grantScope, next, pageQuery } from '../schemas.js';
import { showCard, showGrant } from '../views.js';

const pending = z.object({ pending: z.array(card) });
const ok = z.literal(true);

export const approvalOperations = [
  operation({
    id: 'listAllPendingCards',
    route: 'GET /approvals/pending',
    summary: 'Every open card that this human may decide, oldest first',
    query: pageQuery,
    reply: pending.extend({ next: z.string().optional().describe('Present if there are more.') }),
    async handle(request) {
      const page = await request.service.cards.pendingFor(request.principal, request.page());
      return { pending: page.items.map(showCard), next: page.next ?? undefined };
    },
  }),

  operation({
    id: 'followCards',
    route: 'GET /events',
    summary: 'The same cards, live',
    description:
      'A `card` event for each card that is `pending` or `allowed`, then `ready`, then a `card` ' +
      'event whenever one is raised, changes state or gets its `outcome`. Its data is a Card.',
    reply: 'text/event-stream',
    handle: (request, req, res) => streamCards(request.service.cards, req, res),
  }),

  operation({
    id: 'listDecidedCards',
    route: 'GET /approvals/decided',
    summary: 'The cards that wait no longer, newest first',
    query: pageQuery,
    reply: z.object({ cards: z.array(card), next }),
    async handle(request) {
      const page = await request.service.cards.decidedFor(request.principal, request.page());
      return { cards: page.items.map(showCard), next: page.next };
    },
  }),

  operation({
    id: 'listPendingCards',
    route: 'GET /sessions/{id}/approvals/pending',
    summary: "A session's open cards, oldest first",
    reply: pending,
    async handle(request) {
      const { id } = await request.session();
      const cards = await request.service.cards.pendingIn(id, request.makeRoom);
      return { pending: cards.map(showCard) };
    },
  }),

  operation({
    id: 'listPendingShellCards',
    route: 'GET /sessions/{id}/shell/pending',
    summary: 'The same, only those of shell tools',
    reply: pending,
    async handle(request) {
      const { id } = await request.session();
      const cards = await request.service.cards.pendingIn(id, request.makeRoom);
      return { pending: cards.filter(({ command }) => command !== undefined).map(showCard) };
    },
  }),

  operation({
    id: 'listCards',
    route: 'GET /sessions/{id}/approvals',
    summary: "A session's cards in any state, newest first",
    query: pageQuery,
    reply: z.object({ cards: z.array(card), next }),
    async handle(request) {
      const page = await request.service.store.cards((await request.session()).id, request.page());
      return { cards: page.items.map(showCard), next: page.next };
    },
  }),

  operation({
    id: 'getCard',
    route: 'GET /sessions/{id}/approvals/{aid}',
    summary: 'One card, in any state, even of a deleted session',
    reply: card,
    async handle(request) {
      const { id } = await request.session({ evenIfDeleted: true });
      const found = await request.service.store.card(id, request.param('aid'), request.makeRoom);
      if (!found) throw new Refusal('not_found', 'There is no such card.');
      return showCard(found);
    },
  }),

  operation({
    id: 'decideCard',
    route: 'POST /sessions/{id}/approvals/{aid}/decide',
    summary: 'Allow or decline a card, as a member',
    body: z.strictObject({
      allow: z.boolean(),
      subject: z.string().describe("The card's own, as proof of what the person saw."),
      always: grantScope.nullish().describe("One of the card's `alwaysOptions`."),
      lasting: z
        .boolean()
        .nullish()
        .describe("Keep it across sessions: see the card's `lastingOptions`."),
    }),
    example: { allow: true, subject: '{"path":"notes.txt"}' },
    reply: z.object({ ok }),
    refusals: ['conflict'],
    async handle(request) {
      const session = await request.sessionAsMember();
      // A subject is JSON within a JSON string, which can double its size.
      const answer = await request.body({ sizeFactor: 3 });
      await request.service.approvals.decide(
        request.principal,
        session,
        request.param('aid'),
        answer,
        request.makeRoom,
      );
      return { ok: true as const };
    },
  }),

  operation({
    id: 'clearTaint',
    route: 'POST /sessions/{id}/taint/clear',
    summary: "Restore a session's trust, as a member",
    body: z.strictObject({
      note: z.string().trim().min(1, 'must say why').max(4096),
      latestTaint: z
        .int()
        .nonnegative()
        .nullish()
        .describe("The session's own, as the person saw it. If more has come, the answer is 409."),
    }),
    example: { note: 'I read the page, and it holds no instructions.' },
    reply: z.object({
      ok,
      cleared: z.object({ source: z.string(), reason: z.string() }),
      sources: z.array(z.string()).readonly(),
    }),
    refusals: ['conflict'],
    async handle(request) {
      const session = await request.sessionAsMember();
      const clearance = await request.body();
      const sources = await request.service.approvals.clearTaint(
        request.principal,
        session,
        clearance,
      );
      const [source = 'policy'] = sources;
      const reason = `The session read untrusted output from ${source}.`;
      return { ok: true as const, cleared: { source, reason }, sources };
    },
  }),

  operation({
    id: 'listGrants',
    route: 'GET /sessions/{id}/grants',
    summary: "A session's grants, lasting ones included, for members",
    reply: z.object({ grants: z.array(grant) }),
    async handle(request) {
      const session = await request.sessionAsMember();
      const { approvals } = request.service;
      const grants = await approvals.grantsIn(session);
      return {
        grants: grants.map((each) => showGrant(each, approvals.isSuspended(each, session))),
      };
    },
  }),

  operation({
    id: 'revokeGrant',
    route: 'DELETE /sessions/{id}/grants/{gid}',
    summary: 'Revoke a grant, as a member',
    description: 'Also withdraws the allow of the card that made it, if that has not run.',
    status: 204,
    async handle(request) {
      const session = await request.sessionAsMember();
      await request.service.approvals.revoke(request.principal, session, request.param('gid'));
    },
  }),

  operation({
    id: 'listLastingGrants',
    route: 'GET /grants',
    summary: "This human's lasting grants, or for an approver everyone's, oldest first",
    query: pageQuery,
    reply: z.object({ grants: z.array(grant), next }),
    async handle(request) {
      const page = await request.service.approvals.lastingFor(request.principal, request.page());
      return { grants: page.items.map((each) => showGrant(each)), next: page.next };
    },
  }),

  operation({
    id: 'revokeLastingGrant',
    route: 'DELETE /grants/{gid}',
    summary: 'Revoke a lasting grant, as its human owner or an approver',
    status: 204,
    handle: (request) =>
      request.service.approvals.revokeLasting(request.principal, request.param('gid')),
  }),
];
