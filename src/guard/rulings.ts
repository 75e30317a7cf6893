import { randomUUID } from 'node:crypto';
import type { Decision, Denied, Released } from '../policy/types.js';
import type { Attempt } from './attempt.js';
import { askPerson } from './cards.js';
import type { Ruling } from './judge.js';
import { denied, unanswered, unfit } from './refusals.js';
import type { ActiveRules } from './rules.js';
import type { SessionEdit } from './session-edit.js';

/** Carries out a decision that does not let the call through. */
export function holdBack(
  edit: SessionEdit,
  attempt: Attempt,
  decision: Exclude<Decision, Released>,
  rules: ActiveRules,
): Ruling<never> {
  switch (decision.outcome) {
    case 'consult':
      return { consult: decision.consult };
    case 'unanswered':
      return unanswered(decision.reason);
    case 'ask':
      return askPerson(edit, attempt, decision, rules);
    case 'deny':
      return denied(decision, makeOffers(edit, attempt, decision, rules));
    default:
      return unfit(decision.outcome, decision.feedback);
  }
}

/** Each offer is a lease, bound to this session, call and label. */
function makeOffers(edit: SessionEdit, attempt: Attempt, { offers }: Denied, rules: ActiveRules) {
  const { arguments: _, ...call } = attempt.call;
  return offers.map((offer) => {
    const id = `offer_${randomUUID()}`;
    edit.addLease({
      kind: 'offer',
      id,
      epoch: edit.session.epoch,
      expiresAt: edit.now + rules.settings.card_ttl_ms,
      label: edit.session.flow.label,
      offer,
      call,
      subject: attempt.subject,
    });
    return { ...offer, id };
  });
}
