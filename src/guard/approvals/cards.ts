import { digest } from '../../core/digest.js';
import type { Refusal } from '../../core/errors.js';
import { onceIfLong } from '../../core/json-writer.js';
import { canonicalJson } from '../../core/json.js';
import type { NeedsPerson } from '../../policy/types.js';
import type { Card, LiveCard, Who } from '../../store/types.js';
import type { Attempt } from '../attempt.js';
import { cannotAsk, ownerHasTooManyCards, tooManyCards } from '../refusals.js';
import type { ActiveRules } from '../rules.js';
import type { SessionEdit } from '../sessions/edit.js';
import { summarize } from './summary.js';

export interface Asked {
  readonly cardId: string;
  /** Present when this call raised it, and did not join it. */
  readonly raised?: Card;
}

export const subjectDigestOf = onceIfLong((args) => digest(canonicalJson(args)));

/** Joins the call's open card, or raises one. */
export function askPerson(
  edit: SessionEdit,
  attempt: Attempt,
  ask: NeedsPerson,
  { limits, settings }: ActiveRules,
): Asked | { readonly cardsOf: Who } | Refusal {
  const { id: sessionId, flow, liveCards, cardsRaised } = edit.session;
  const reason = ask.gaps.map((gap) => gap.reason).join(' ');
  if (!attempt.attended) return cannotAsk(reason, flow.taintSources);

  const [open] = edit.cardsFor(attempt.call.key, 'pending');
  if (open) return { cardId: open.id };
  if (liveCards.filter(({ state }) => state === 'pending').length >= limits.open_cards) {
    return tooManyCards(limits.open_cards);
  }
  if (attempt.ownersCards === undefined) return { cardsOf: edit.session.owner };
  if (attempt.ownersCards >= limits.principal_cards) {
    return ownerHasTooManyCards(limits.principal_cards);
  }

  const { tool, key: callKey } = attempt.call;
  const subject = canonicalJson(ask.arguments);
  const shared = {
    id: `act-${cardsRaised + 1}`,
    callId: attempt.callId,
    state: 'pending',
    expiresAt: edit.now + (ask.timeoutMs ?? settings.card_ttl_ms),
  } as const;
  const live: LiveCard = {
    ...shared,
    callKey,
    gapKeys: ask.gaps.map(({ key }) => key),
    subjectDigest: subjectDigestOf(ask.arguments),
    grantOptions: ask.grantOptions,
  };
  const raised: Card = {
    ...shared,
    sessionId,
    raisedAt: edit.now,
    tool,
    subject,
    summary: summarize(tool, ask),
    reason,
    taintSources: flow.taintSources,
    origins: ask.origins,
    grantOptions: ask.grantOptions,
    command: ask.command,
    strictest: ask.strictest,
    askedBy: attempt.by.id,
    workspace: edit.session.workspace,
    cwd: attempt.call.cwd,
  };
  edit.addCard(live, raised);
  edit.record({
    kind: 'card',
    event: 'raised',
    cardId: live.id,
    why: reason,
    ...attempt.facts(subject),
  });
  return { cardId: live.id, raised };
}
