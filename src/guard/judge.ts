import { hexDigest } from '../core/digest.js';
import { Refusal } from '../core/errors.js';
import { LONG_COMMIT, spaced } from '../core/pacing.js';
import { principalKey } from '../core/principal.js';
import type { Consult, Decision, Denied, Layer, Released } from '../policy/types.js';
import type { Lease, Session, Who } from '../store/types.js';
import { traced } from '../telemetry/spans.js';
import { askPerson, type Asked } from './approvals/cards.js';
import { lastingGrantsOf } from './approvals/grants.js';
import type { Wakeups } from './approvals/wakeups.js';
import { announceCard } from './approvals/webhook.js';
import type { Attempt } from './attempt.js';
import { consult } from './consults/index.js';
import { Quota } from './quota.js';
import {
  callerGone,
  cardEnded,
  denied,
  stillPending,
  tooManyOffers,
  unanswered,
  unfit,
} from './refusals.js';
import { requireGuard, type ActiveRules, type GuardOptions } from './rules.js';
import { editSession, isCurrent, SessionEdit } from './sessions/edit.js';

/** Where one judgement leaves an attempt. */
export type Ruling<T> =
  | { readonly done: T }
  | { readonly consult: Consult }
  | { readonly grantsOf: Session }
  | { readonly cardsOf: Who }
  | Asked
  | Refusal;

export type Rule<T> = (edit: SessionEdit, rules: ActiveRules, lease?: Lease) => Ruling<T>;

type Start = { readonly known: Session } | { readonly leaseId: string };

/** So that a patient caller hears that its card has expired, and not that it is pending. */
const EXPIRY_SLACK_MS = 250;

/** The card that the attempt waited on was ended by somebody else. */
const CARD_GONE = Symbol('card gone');

/**
 * Judges an attempt until it is done or refused, asking services and people in between.
 * Each judgement is committed before it is acted on, and no lock is held from one to the next.
 */
export class Judge {
  readonly offers = new Quota();
  /** The calls whose cards the store may not count yet, with their owners' and their own keys. */
  readonly #raising = new Map<Attempt, { owner: string; call: string }>();

  constructor(
    private readonly options: GuardOptions,
    private readonly wakeups: Wakeups,
  ) {}

  /** `known` is the session as just read; a rule that needs `leaseId` always goes to the store. */
  async run<T>(attempt: Attempt, rule: Rule<T>, start: Start) {
    try {
      return await this.#run(attempt, rule, start);
    } finally {
      this.#raising.delete(attempt);
    }
  }

  async #run<T>(attempt: Attempt, rule: Rule<T>, start: Start) {
    const leaseId = 'leaseId' in start ? start.leaseId : undefined;
    let known = 'known' in start ? start.known : undefined;
    for (;;) {
      let rules = requireGuard(this.options.rules());
      const step = (edit: SessionEdit, lease?: Lease) =>
        judgeOnce(edit, attempt, rules, rule, lease);
      const commit = () => {
        // A long call may have waited through a reload.
        rules = requireGuard(this.options.rules());
        return editSession(this.options.store, attempt.session, attempt.by, step, leaseId);
      };
      const ruling =
        (known && this.#withoutCommit(known, attempt, step)) ??
        (await (attempt.subject.length > LONG_COMMIT ? spaced('commit', commit) : commit()));
      this.#raising.delete(attempt);

      if (ruling instanceof Refusal) throw ruling;
      if (ruling === CARD_GONE) await this.#learnFate(attempt);
      else if ('done' in ruling) return ruling.done;
      else if ('consult' in ruling) await this.#consult(attempt, ruling.consult, rules);
      else if ('grantsOf' in ruling)
        attempt.lastingGrants = await lastingGrantsOf(this.options.store, ruling.grantsOf);
      else if ('cardsOf' in ruling) await this.#countCards(attempt, ruling.cardsOf);
      else await traced('postern.card', () => this.#waitForCard(attempt, ruling, rules));

      if (known) {
        const latest = await this.options.store.session(attempt.session.id);
        known = isCurrent(latest, attempt.session) ? latest : undefined;
      }
    }
  }

  /** A judgement that changes nothing stands as it is, and its records follow. */
  #withoutCommit<T>(session: Session, attempt: Attempt, step: (edit: SessionEdit) => T) {
    const edit = new SessionEdit(session, attempt.by);
    const ruling = step(edit);
    if (edit.changesState) return undefined;
    for (const record of edit.records) this.options.store.recordLater(session.id, record);
    return ruling;
  }

  async #countCards(attempt: Attempt, of: Who): Promise<void> {
    const owner = principalKey(of);
    const others = [...this.#raising.values()].filter((other) => other.owner === owner);
    this.#raising.set(attempt, { owner, call: attempt.session.id + attempt.call.key });
    const stored = await this.options.store.countPendingCards(Date.now(), of);
    attempt.ownersCards = stored + new Set(others.map(({ call }) => call)).size;
  }

  async #consult(attempt: Attempt, question: Consult, rules: ActiveRules): Promise<void> {
    const { principal, session } = attempt;
    const { authzen_url: url, authzen_token: token } = rules.settings;
    try {
      const answer = await consult(question, {
        externals: rules.policy.externals,
        dispatcher: this.options.dispatcher,
        authzen: url === undefined ? undefined : { url, token, principal, sessionId: session.id },
      });
      attempt.learn(question, answer);
    } catch (error) {
      if (error instanceof Refusal) {
        const record = { at: Date.now(), by: attempt.by, ...refusalRecord(attempt, error) };
        this.options.store.recordLater(session.id, record);
      }
      throw error;
    }
  }

  async #waitForCard(attempt: Attempt, { cardId, raised }: Asked, rules: ActiveRules) {
    const { store, log } = this.options;
    const { webhook, hold_ms, card_ttl_ms } = rules.settings;
    if (raised && webhook) {
      announceCard(raised, {
        webhook,
        consoleUrl: rules.consoleUrl(),
        askedBy: attempt.by.id,
        dispatcher: this.options.dispatcher,
        log,
      });
    }
    attempt.cardId = cardId;

    const { caller, session } = attempt;
    // A clock that is set back keeps a card open for longer, and a hook that times out runs its tool.
    const deadline = caller.patient
      ? performance.now() + card_ttl_ms + EXPIRY_SLACK_MS
      : attempt.startedAt + hold_ms;
    const state = await this.wakeups.until(
      session.id,
      { deadline, signal: caller.signal },
      async () => {
        const card = (await store.session(session.id))?.liveCards.find(({ id }) => id === cardId);
        if (card?.state !== 'pending') return { answer: card?.state ?? 'ended' };
        const leftMs = card.expiresAt - Date.now();
        return leftMs > 0 ? { askAgainInMs: leftMs } : { answer: 'expired' };
      },
    );

    if (caller.gone) throw callerGone();
    if (state === undefined) throw stillPending(cardId, session.id);
    if (state === 'ended') await this.#learnFate(attempt);
    if (state === 'allowed' || state === 'ended') await caller.recheck();
    attempt.forgetAnswers();
  }

  async #learnFate(attempt: Attempt): Promise<void> {
    const { cardId = '', session } = attempt;
    const card = await this.options.store.card(session.id, cardId);
    if (card?.state !== 'superseded') throw cardEnded(cardId, card?.state, card?.endedBecause);
    attempt.cardId = undefined;
  }
}

/** What holds for every rule: one allow serves one waiter, a decline is heard, a refusal recorded. */
function judgeOnce<T>(
  edit: SessionEdit,
  attempt: Attempt,
  rules: ActiveRules,
  rule: Rule<T>,
  lease: Lease | undefined,
): Ruling<T> | typeof CARD_GONE {
  if (attempt.caller.gone) return callerGone();
  if (attempt.cardId !== undefined && !edit.liveCard(attempt.cardId)) return CARD_GONE;

  const [declined] = edit.cardsFor(attempt.call.key, 'declined');
  if (declined) edit.endCard(declined, 'declined');
  const ruling = declined ? cardEnded(declined.id, 'declined') : rule(edit, rules, lease);
  if (ruling instanceof Refusal) edit.record(refusalRecord(attempt, ruling));
  return ruling;
}

function refusalRecord(attempt: Attempt, refusal: Refusal) {
  return {
    kind: 'decision',
    event: refusal.code,
    layer: refusal.fields.layer as Layer | undefined,
    why: refusal.message,
    ...attempt.facts(),
  } as const;
}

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
      return denyWithOffers(edit, attempt, decision, rules);
    default:
      return unfit(decision.outcome, decision.feedback);
  }
}

/** Each offer is a lease, named for its session, call and label: a repeated call renews it. */
function denyWithOffers(edit: SessionEdit, attempt: Attempt, denial: Denied, rules: ActiveRules) {
  const { arguments: _, ...call } = attempt.call;
  const { id: sessionId, owner, epoch, flow } = edit.session;
  const [ttlMs, limit] = [rules.settings.card_ttl_ms, rules.limits.principal_offers];
  const made = denial.offers.map((offer) => {
    const name = hexDigest(JSON.stringify([sessionId, epoch, flow.label, call, offer]));
    return { id: `offer_${name.slice(0, 32)}`, offer };
  });
  if (!made.every(({ id }) => attempt.offers.take(owner, id, ttlMs, limit))) {
    return tooManyOffers(denial, limit);
  }
  const terms = { epoch, expiresAt: edit.now + ttlMs, label: flow.label, call };
  for (const each of made) {
    edit.addLease({ kind: 'offer', ...each, ...terms, subject: attempt.subject });
  }
  return denied(
    denial,
    made.map(({ id, offer }) => ({ ...offer, id })),
  );
}
