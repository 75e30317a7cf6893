import { randomUUID } from 'node:crypto';
import { outlineOf } from '../core/json-outline.js';
import { readJson } from '../core/json-reader.js';
import type { JsonObject } from '../core/json.js';
import { inTurns, spaced } from '../core/pacing.js';
import type { Principal } from '../core/principal.js';
import type { Steps } from '../core/steps.js';
import { COPIES, VALUE_BYTES } from '../http/memory.js';
import { sameLabel, takeOffer } from '../policy/index.js';
import type { Lease, Session } from '../store/types.js';
import { Attempt } from './attempt.js';
import { holdBack, type Judge, type Rule } from './judge.js';
import { callerGone, staleOffer } from './refusals.js';
import type { GuardOptions } from './rules.js';
import type { Sessions } from './sessions/index.js';
import type { Caller, SessionChoice } from './types.js';

type OfferLease = Extract<Lease, { kind: 'offer' }>;

/** They live in the session's row, which every call reads. A dropped one is offered again. */
const MAX_WAIVERS = 256;

/** Turns an offer into a waiver, which the repeated call then spends. */
export async function takeRemedy(
  { options, sessions, judge }: { options: GuardOptions; sessions: Sessions; judge: Judge },
  request: { principal: Principal; session: SessionChoice; offerId: string; caller: Caller },
): Promise<void> {
  const { principal, offerId, caller } = request;
  const session = await sessions.forCall(principal, request.session);
  // How long its subject is shows only once it is read.
  const { lease, args } = await spaced(`offers of ${principal.id}`, async () => {
    if (caller.gone) throw callerGone();
    const found = await options.store.lease(session.id, offerId);
    if (!stands(found, session)) throw staleOffer();
    const reading = inTurns(principal.id, argumentsOf(found, caller), () => caller.gone);
    return { lease: found, args: await reading };
  });

  const attempt = new Attempt({
    principal,
    session,
    caller,
    subject: lease.subject,
    offers: judge.offers,
    attended: sessions.isAttended(session),
    callId: randomUUID(),
    call: { ...lease.call, arguments: args },
  });
  await judge.run(attempt, offerRule(attempt), { leaseId: offerId });
  judge.offers.giveBack(session.owner, offerId);
}

function* argumentsOf({ subject }: OfferLease, caller: Caller): Steps<JsonObject> {
  const outline = yield* outlineOf(subject, Infinity);
  caller.hold?.(COPIES * subject.length + VALUE_BYTES * outline.values);
  return (yield* readJson(subject, outline)) as JsonObject;
}

function offerRule(attempt: Attempt): Rule<undefined> {
  return (edit, rules, lease) => {
    // An offer may expire while its card is open. The card's allow is a waiver by itself.
    const allowed =
      attempt.cardId !== undefined && edit.liveCard(attempt.cardId)?.state === 'allowed';
    if (allowed && (!lease || lease.expiresAt <= edit.now)) return { done: undefined };
    if (!stands(lease, edit.session)) return staleOffer();

    const { id, offer } = lease;
    const gapKeys = offer.gaps.map(({ key }) => key);
    const approvedByCard = edit
      .cardsFor(attempt.call.key, 'allowed')
      .some((card) => gapKeys.every((key) => card.gapKeys.includes(key)));

    if (!approvedByCard) {
      const call = attempt.callUnder(rules);
      const remedy = takeOffer(rules.policy, edit.state, call, offer, attempt.answers);
      if (remedy.outcome === 'stale') return staleOffer();
      // An authority is asked once: its refusal uses the offer up, but an outage does not.
      if (remedy.outcome === 'deny') edit.endLease(id);
      if (remedy.outcome !== 'authorized') return holdBack(edit, attempt, remedy, rules);
      const waiver = {
        id,
        gapKeys,
        callKey: attempt.call.key,
        offer: { kind: offer.kind, name: offer.name },
        expiresAt: edit.now + rules.settings.card_ttl_ms,
      };
      edit.set({ covers: [...edit.session.covers, waiver].slice(-MAX_WAIVERS) });
    }
    edit.endLease(id);
    edit.record({
      kind: 'offer',
      event: 'taken',
      why: `${offer.kind} ${offer.name}`,
      ...attempt.facts(),
    });
    return { done: undefined };
  };
}

function stands(lease: Lease | undefined, session: Session): lease is OfferLease {
  return (
    lease?.kind === 'offer' &&
    lease.epoch === session.epoch &&
    lease.expiresAt > Date.now() &&
    sameLabel(lease.label, session.flow.label)
  );
}
