import { randomUUID } from 'node:crypto';
import { hexDigest } from '../../core/digest.js';
import { principalKey, type Principal, type SessionEpoch } from '../../core/principal.js';
import { hasNarrowed, isTainted, rememberPrompt, startFlow } from '../../policy/index.js';
import { asWorkspace } from '../../shell/places.js';
import type { Page, PageRequest, Session, SessionSearch } from '../../store/types.js';
import { Quota } from '../quota.js';
import { tooManySessions } from '../refusals.js';
import type { GuardOptions } from '../rules.js';
import type { SessionChoice, SessionOwnership } from '../types.js';
import {
  canSee,
  isMember,
  isOwner,
  membersOnly,
  noSuchSession,
  ownerFilter,
  who,
} from './access.js';
import { editSession, isCurrent } from './edit.js';
import { remember } from './memory.js';
import { outlastReadings } from './readings.js';

type Mode = Pick<Session, 'hicAware' | 'unattended' | 'workspace'>;

type Opening = Mode & Pick<Session, 'name'> & Partial<Pick<Session, 'flow' | 'latestTaint'>>;

export interface Search {
  readonly evenIfDeleted?: boolean;
}

const HOUR_MS = 3_600_000;
const DEFAULT = 'default';
const headless: Mode = { hicAware: false, unattended: false };
const asDefault: Opening = { ...headless, name: DEFAULT };

/** Opens, finds and deletes sessions, and lets nobody find one that is not theirs to see. */
export class Sessions implements SessionOwnership {
  readonly #opened = new Quota();

  constructor(private readonly options: GuardOptions) {}

  open(owner: Principal, mode: Mode): Promise<Session> {
    return this.#openAt(`ses_${randomUUID().replaceAll('-', '')}`, owner, { ...mode, name: null });
  }

  /** The session that a call belongs to. */
  forCall(principal: Principal, { id, name, workspace }: SessionChoice): Promise<Session> {
    const found =
      name === undefined || principal.agentOf
        ? this.find(principal, principal.agentOf?.id ?? id ?? DEFAULT)
        : this.#openAt(idOf(principalKey(principal), name), principal, { ...headless, name });
    return workspace ? found.then((session) => this.#settle(principal, session, workspace)) : found;
  }

  /** The first folder that a session names stays its workspace. */
  #settle(principal: Principal, session: Session, folder: string): Session | Promise<Session> {
    const workspace = session.workspace ? undefined : asWorkspace(folder);
    if (!workspace) return session;
    return editSession(this.options.store, session, who(principal), (edit) => {
      if (!edit.session.workspace) edit.set({ workspace });
      return edit.session;
    });
  }

  async find(principal: Principal, id: string, { evenIfDeleted }: Search = {}): Promise<Session> {
    const { agentOf } = principal;
    if (id === DEFAULT && !agentOf)
      return this.#openAt(defaultIdOf(principal), principal, asDefault);
    const session = await this.options.store.session(id === DEFAULT && agentOf ? agentOf.id : id);
    if (!session || !canSee(principal, session)) throw noSuchSession();
    if (session.closed && !evenIfDeleted) throw noSuchSession();
    return session;
  }

  async findAsMember(principal: Principal, id: string, search?: Search): Promise<Session> {
    const session = await this.find(principal, id, search);
    if (!isMember(principal, session)) throw membersOnly();
    return session;
  }

  async owned(principal: Principal, id: string): Promise<SessionEpoch> {
    const session = await this.find(principal, id);
    if (!isOwner(principal, session)) throw noSuchSession();
    return { id: session.id, epoch: session.epoch };
  }

  async ofConversation(principal: Principal, id: string, name: string): Promise<SessionEpoch> {
    let session = await this.#openAt(id, principal, { ...headless, name });
    if (!isOwner(principal, session)) {
      const { flow, latestTaint } = session;
      const opening = { ...headless, name, flow, latestTaint };
      session = await this.#openAt(idOf(principalKey(principal), id), principal, opening);
    }
    return { id: session.id, epoch: session.epoch };
  }

  isLive = async (target: SessionEpoch): Promise<boolean> =>
    isCurrent(await this.options.store.session(target.id), target);

  list(principal: Principal, page: PageRequest & SessionSearch): Promise<Page<Session>> {
    return this.options.store.sessions(ownerFilter(principal), page);
  }

  /** A session that nobody opened explicitly follows the settings now in force. */
  isAttended(session: Session): boolean {
    if (session.name === null) return session.hicAware;
    return this.options.rules().settings?.hic_aware ?? false;
  }

  isTainted(session: Session): boolean {
    const { policy } = this.options.rules();
    return policy !== undefined && isTainted(policy, session.flow);
  }

  hearsPrompts(): boolean {
    return this.options.rules().policy?.hasSources === true;
  }

  /** Takes in the user's words. Whoever is no human member of the session has none. */
  async addPrompt(principal: Principal, id: string, text: string): Promise<void> {
    const session = await this.findAsMember(principal, id);
    if (!this.hearsPrompts()) return;
    await editSession(this.options.store, session, who(principal), (edit) => {
      remember(edit, (memory) => rememberPrompt(memory, text));
      if (edit.changesState) edit.record({ kind: 'session', event: 'prompted' });
    });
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
      edit.set({ closed: true, grants: [], covers: [], memory: undefined });
      edit.record({ kind: 'session', event: 'deleted' });
    });
    if (hasNarrowed(found.flow)) await outlastReadings(this.options.store);
  }

  async discard(principal: Principal, id: string): Promise<void> {
    const found = await this.find(principal, id);
    await editSession(this.options.store, found, who(principal), (edit) => {
      if (hasNarrowed(edit.session.flow) || edit.session.cardsRaised > 0) return;
      edit.set({ closed: true, memory: undefined });
      edit.record({ kind: 'session', event: 'deleted' });
    });
  }

  /** The session at `id`, opened first if there is none or its owner has deleted it. */
  async #openAt(id: string, principal: Principal, opening: Opening): Promise<Session> {
    const stands = (session: Session) => !session.closed || !isOwner(principal, session);
    const found = await this.options.store.session(id);
    if (found && stands(found)) return found;

    const limit = this.options.rules().limits.principal_sessions_per_hour;
    if (opening !== asDefault && !this.#opened.take(principal, id, HOUR_MS, limit)) {
      throw tooManySessions(limit);
    }

    return this.options.store.update(id, (earlier) => {
      if (earlier && stands(earlier)) return { result: earlier };
      const [at, owner] = [Date.now(), who(principal)];
      const session: Session = {
        id,
        owner,
        ...opening,
        createdAt: at,
        epoch: (earlier?.epoch ?? 0) + 1,
        closed: false,
        flow: opening.flow ?? startFlow(this.options.rules().policy),
        grants: [],
        covers: [],
        liveCards: [],
        cardsRaised: earlier?.cardsRaised ?? 0,
        latestTaint: earlier?.latestTaint ?? opening.latestTaint,
      };
      const opened = { at, by: owner, kind: 'session', event: 'opened' } as const;
      return { result: session, change: { session, records: [opened] } };
    });
  }
}

/** A named session's id follows from its name, so racing first callers meet in one row. */
function idOf(scope: string, name: string): string {
  return `ses_${hexDigest(JSON.stringify([scope, name])).slice(0, 32)}`;
}

const defaultIds = new WeakMap<Principal, string>();

function defaultIdOf(principal: Principal): string {
  let id = defaultIds.get(principal);
  if (id === undefined) defaultIds.set(principal, (id = idOf(principalKey(principal), DEFAULT)));
  return id;
}
