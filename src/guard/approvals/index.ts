import { Refusal } from '../../core/errors.js';
import type { Principal } from '../../core/principal.js';
import { clearTaint, describeGrant, isTainted, yieldsToTaint } from '../../policy/index.js';
import type { GrantOption, GrantScope } from '../../policy/types.js';
import type {
  Card,
  LastingGrant,
  MakeRoom,
  Page,
  PageRequest,
  Session,
} from '../../store/types.js';
import { requireGuard, type GuardOptions } from '../rules.js';
import {
  isMember,
  isPerson,
  membersOnly,
  noSuchSession,
  ownerFilter,
  who,
} from '../sessions/access.js';
import { editSession, SessionEdit } from '../sessions/edit.js';
import { outlastReadings } from '../sessions/readings.js';
import { addGrant, endCoveredCards, endGrant, lastingGrantsOf } from './grants.js';

const CARDS_AT_ONCE = 100;

export interface CardAnswer {
  readonly allow: boolean;
  /** What the person saw. */
  readonly subject: string;
  readonly always?: GrantScope | null | undefined;
  readonly lasting?: boolean | null | undefined;
}

export interface Clearance {
  readonly note: string;
  /** What the person saw. */
  readonly latestTaint?: number | null | undefined;
}

/** What only a session's members may do. Each takes effect only once it is recorded. */
export class Approvals {
  constructor(private readonly options: GuardOptions) {}

  async decide(
    member: Principal,
    session: Session,
    cardId: string,
    answer: CardAnswer,
    makeRoom?: MakeRoom,
  ) {
    const { store, rules } = this.options;
    const card = await store.card(session.id, cardId, makeRoom);
    if (card?.state !== 'pending') throw notOpen();
    if (card.subject !== answer.subject) {
      throw new Refusal('conflict', 'The subject differs from the one on the card.');
    }
    const grant = answer.always && chosenGrant(card, answer);
    if (answer.lasting && !(grant && card.workspace)) {
      throw new Refusal(
        'bad_request',
        "`lasting` needs an `always` from the card's `lastingOptions`.",
      );
    }
    const lasting = answer.lasting ? await lastingGrantsOf(store, session) : undefined;

    await this.#editAs(member, session, (edit) => {
      const live = edit.liveCard(cardId);
      if (live?.state !== 'pending') throw notOpen();
      const state = answer.allow ? 'allowed' : 'declined';
      const { tool, callId, summary } = card;
      edit.record({ kind: 'card', event: state, cardId, tool, callId, why: summary });
      const decided = grant ? { ...live, grantId: addGrant(edit, grant, card, lasting) } : live;
      const granted = grant
        ? { scope: grant.scope, summary: describeGrant(grant, !!lasting), lasting: !!lasting }
        : undefined;
      const expiresAt = edit.now + requireGuard(rules()).settings.card_ttl_ms;
      edit.decideCard(decided, state, expiresAt, { by: who(member), at: edit.now, granted });
      if (grant) endCoveredCards(edit, grant);
      if (answer.allow) return;
      // The last word on a call stands, whatever was allowed for it before.
      for (const earlier of edit.cardsFor(live.callKey, 'allowed')) {
        edit.endCard(earlier, 'unused', 'A later card for the same call was declined.');
      }
      edit.set({ covers: edit.session.covers.filter(({ callKey }) => callKey !== live.callKey) });
    });
    if (grant && lasting) await this.#answerElsewhere(member, session, grant);
  }

  /** A lasting grant also answers what waits in the owner's other sessions in that workspace. */
  async #answerElsewhere(member: Principal, { owner, workspace }: Session, grant: GrantOption) {
    const { store } = this.options;
    const filter = { states: ['pending'], now: Date.now(), owner } as const;
    const { items } = await store.liveCards(filter, { limit: CARDS_AT_ONCE });
    const waiting = items.filter((card) => card.workspace === workspace);
    for (const id of new Set(waiting.map(({ sessionId }) => sessionId))) {
      await this.#editEvenIfDeleted(member, id, (edit) => endCoveredCards(edit, grant));
    }
  }

  async grantsIn(session: Session) {
    return [...(await lastingGrantsOf(this.options.store, session)), ...session.grants];
  }

  isSuspended(grant: GrantOption, { flow }: Session): boolean {
    const { policy } = this.options.rules();
    return policy !== undefined && isTainted(policy, flow) && yieldsToTaint(policy, grant);
  }

  lastingFor(member: Principal, page: PageRequest): Promise<Page<LastingGrant>> {
    if (!isPerson(member)) throw membersOnly();
    return this.options.store.lastingGrants({ owner: ownerFilter(member) }, page);
  }

  async revoke(member: Principal, session: Session, grantId: string): Promise<void> {
    const lasting = await lastingGrantsOf(this.options.store, session);
    if (lasting.some(({ id }) => id === grantId)) return this.revokeLasting(member, grantId);
    await this.#editAs(member, session, (edit) => {
      const grant = edit.session.grants.find(({ id }) => id === grantId);
      if (!grant) throw noSuchGrant();
      endGrant(edit, grant);
    });
  }

  async revokeLasting(member: Principal, id: string): Promise<void> {
    if (!isPerson(member)) throw membersOnly();
    const filter = { id, owner: ownerFilter(member) };
    const [grant] = (await this.options.store.lastingGrants(filter, { limit: 1 })).items;
    if (!grant) throw noSuchGrant();
    await this.#editEvenIfDeleted(member, grant.sessionId, (edit) => endGrant(edit, grant));
  }

  /** Gives the sources of the taint that it cleared. */
  async clearTaint(
    member: Principal,
    session: Session,
    clearance: Clearance,
  ): Promise<readonly string[]> {
    const { policy } = requireGuard(this.options.rules());
    const sources = await this.#editAs(member, session, (edit) => {
      const { flow, unattended, latestTaint = 0 } = edit.session;
      if (unattended) throw new Refusal('conflict', 'The taint of an unattended session stays.');
      if (!isTainted(policy, flow)) throw new Refusal('conflict', 'The session is not tainted.');
      if ((clearance.latestTaint ?? latestTaint) !== latestTaint) {
        throw new Refusal(
          'conflict',
          'The session has read more untrusted output since you looked. Review that, then clear again.',
        );
      }
      edit.set({ flow: clearTaint(policy, flow) });
      edit.record({
        kind: 'clear',
        event: 'cleared',
        why: clearance.note,
        tool: flow.taintSources.join(', '),
      });
      return flow.taintSources;
    });
    await outlastReadings(this.options.store);
    return sources;
  }

  #editEvenIfDeleted(member: Principal, id: string, step: (edit: SessionEdit) => void) {
    return this.options.store.update(id, (session) => {
      if (!session) throw noSuchSession();
      const edit = new SessionEdit(session, who(member));
      step(edit);
      return { result: undefined, change: edit.change };
    });
  }

  async #editAs<T>(
    member: Principal,
    session: Session,
    step: (edit: SessionEdit) => T,
  ): Promise<T> {
    if (!isMember(member, session)) throw membersOnly();
    return editSession(this.options.store, session, who(member), step);
  }
}

function chosenGrant({ grantOptions }: Card, { allow, always }: CardAnswer): GrantOption {
  if (!allow) throw new Refusal('bad_request', '`always` goes only with `allow: true`.');
  const option = grantOptions.find(({ scope }) => scope === always);
  if (option) return option;
  const offered = grantOptions.map(({ scope }) => scope).join(', ') || 'none';
  throw new Refusal('bad_request', `\`always\` must be among this card's options: ${offered}.`);
}

function noSuchGrant(): Refusal {
  return new Refusal('not_found', 'There is no such grant.');
}

function notOpen(): Refusal {
  return new Refusal('conflict', 'The card is unknown, expired or already decided.');
}
