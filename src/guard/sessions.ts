import { randomUUID } from 'node:crypto';
import { Refusal } from '../core/errors.js';
import { principalKey, type Principal, type SessionEpoch } from '../core/principal.js';
import { hasNarrowed, isTainted, startFlow } from '../policy/index.js';
import type { Page, PageRequest, Session } from '../store/types.js';
import {
  canSee,
  isMember,
  isOwner,
  membersOnly,
  noSuchSession,
  ownerFilter,
  who,
} from './access.js';
import { digest } from './digest.js';
import type { GuardOptions } from './rules.js';
import { editSession, isCurrent } from './session-edit.js';
import type { SessionChoice, SessionOwnership } from './types.js';

type Mode = Pick<Session, 'hicAware' | 'unattended'>;

const DEFAULT = 'default';
const headless: Mode = { hicAware: false, unattended: false };

/** Opens, finds and deletes sessions, and lets nobody find one that is not theirs to see. */
export class Sessions implements SessionOwnership {
  constructor(private readonly options: GuardOptions) {}

  open(owner: Principal, mode: Mode): Promise<Session> {
    return this.#openOnce(`ses_${randomUUID().replaceAll('-', '')}`, owner, null, mode);
  }

  /** The session that a call belongs to. */
  forCall(principal: Principal, { id, name }: SessionChoice): Promise<Session> {
    if (name === undefined || principal.agentOf) {
      return this.find(principal, principal.agentOf?.id ?? id ?? DEFAULT);
    }
    return this.#named(principalKey(principal), name, principal);
  }

  async find(principal: Principal, id: string): Promise<Session> {
    const { agentOf } = principal;
    if (id === DEFAULT && !agentOf) return this.#named(principalKey(principal), DEFAULT, principal);
    const session = await this.options.store.session(id === DEFAULT && agentOf ? agentOf.id : id);
    if (!session || session.closed || !canSee(principal, session)) throw noSuchSession();
    return session;
  }

  async findAsMember(principal: Principal, id: string): Promise<Session> {
    const session = await this.find(principal, id);
    if (!isMember(principal, session)) throw membersOnly();
    return session;
  }

  async owned(principal: Principal, id: string): Promise<SessionEpoch> {
    const session = await this.find(principal, id);
    if (!isOwner(principal, session)) throw noSuchSession();
    return { id: session.id, epoch: session.epoch };
  }

  async claimConversation(principal: Principal, conversationId: string): Promise<SessionEpoch> {
    const session = await this.#named('everyone', `conversation:${conversationId}`, principal);
    if (!isOwner(principal, session))
      throw new Refusal('not_found', 'There is no such conversation.');
    return { id: session.id, epoch: session.epoch };
  }

  isLive = async (target: SessionEpoch): Promise<boolean> =>
    isCurrent(await this.options.store.session(target.id), target);

  list(principal: Principal, page: PageRequest): Promise<Page<Session>> {
    return this.options.store.sessions(ownerFilter(principal), page);
  }

  /** A session that nobody opened explicitly follows the settings of today. */
  isAttended(session: Session): boolean {
    if (session.name === null) return session.hicAware;
    return this.options.rules().settings?.hic_aware ?? false;
  }

  isTainted(session: Session): boolean {
    const { policy } = this.options.rules();
    return policy !== undefined && isTainted(policy, session.flow);
  }

  async delete(principal: Principal, id: string): Promise<void> {
    const found = await this.find(principal, id);
    await editSession(this.options.store, found, who(principal), (edit) => {
      // Else an agent could shed its taint by starting over.
      if (hasNarrowed(edit.session.flow) && !isMember(principal, edit.session)) throw membersOnly();
      for (const card of edit.session.liveCards) {
        const state = card.state === 'allowed' ? 'unused' : 'declined';
        edit.endCard(card, state, 'The session was deleted.');
      }
      edit.set({ closed: true, grants: [], covers: [] });
      edit.record({ kind: 'session', event: 'deleted' });
    });
  }

  /** Its id follows from its name, so racing first callers meet in one row. */
  async #named(scope: string, name: string, principal: Principal): Promise<Session> {
    const id = `ses_${digest(JSON.stringify([scope, name])).slice(0, 32)}`;
    const session = await this.options.store.session(id);
    return session && !session.closed ? session : this.#openOnce(id, principal, name, headless);
  }

  #openOnce(id: string, principal: Principal, name: string | null, mode: Mode): Promise<Session> {
    return this.options.store.update(id, (earlier) => {
      if (earlier && !(earlier.closed && isOwner(principal, earlier))) return { result: earlier };
      const [at, owner] = [Date.now(), who(principal)];
      const session: Session = {
        id,
        owner,
        name,
        ...mode,
        createdAt: at,
        epoch: (earlier?.epoch ?? 0) + 1,
        closed: false,
        flow: startFlow(this.options.rules().policy),
        grants: [],
        covers: [],
        liveCards: [],
        cardsRaised: earlier?.cardsRaised ?? 0,
      };
      const opened = { at, by: owner, kind: 'session', event: 'opened' } as const;
      return { result: session, change: { session, records: [opened] } };
    });
  }
}
