import { EventEmitter, on } from 'node:events';
import type { Principal } from '../../core/principal.js';
import type { Card, CardState, MakeRoom, Page, PageRequest, Store } from '../../store/types.js';
import { isPerson, membersOnly, ownerFilter } from '../sessions/access.js';

const PAGE_ROWS = 100;

type CardFilter = Omit<Parameters<Store['liveCards']>[0], 'now'>;

/** What one read brought that is new, if anything. No more than a page, for a card may be megabytes. */
export interface CardNews {
  readonly cards: readonly Card[];
  /** Said once, after the cards that were open at the start. */
  readonly isCaughtUp?: true;
}

/** Reads cards for the people who decide them. */
export class CardFeed {
  constructor(private readonly store: Store) {}

  async pendingIn(sessionId: string, makeRoom?: MakeRoom): Promise<Card[]> {
    const cards: Card[] = [];
    for await (const page of this.#pages({ states: ['pending'], sessionId }, makeRoom))
      cards.push(...page);
    return cards;
  }

  /** Every open card that this human may decide. */
  pendingFor(human: Principal, page: PageRequest): Promise<Page<Card>> {
    requireHuman(human);
    const filter = { states: ['pending' as const], now: Date.now(), owner: ownerFilter(human) };
    return this.store.liveCards(filter, page);
  }

  decidedFor(human: Principal, page: PageRequest): Promise<Page<Card>> {
    requireHuman(human);
    return this.store.decidedCards(ownerFilter(human), page);
  }

  /**
   * First the cards that are open, or allowed and not yet run; then each card that changes, up to
   * the outcome of its call.
   * Ends when `signal` aborts.
   */
  follow(
    human: Principal,
    signal: AbortSignal,
    makeRoom?: MakeRoom,
  ): AsyncGenerator<CardNews, void> {
    requireHuman(human);
    return this.#follow(human, signal, makeRoom);
  }

  async *#follow(
    human: Principal,
    signal: AbortSignal,
    makeRoom?: MakeRoom,
  ): AsyncGenerator<CardNews, void> {
    const shown = new Map<string, Map<string, CardState>>();
    // A set, so that a slow reader costs one read a session, however many hints it missed.
    const hinted = new Set<string | undefined>();
    const hints = new EventEmitter();
    const unwatch = this.store.watch((sessionId) => {
      if (hinted.has(sessionId)) return;
      hinted.add(sessionId);
      hints.emit('hint', sessionId);
    });
    try {
      const queue = on(hints, 'hint', { signal }) as AsyncIterable<[string | undefined]>;
      yield* this.#changes(human, undefined, shown, makeRoom);
      yield { cards: [], isCaughtUp: true };
      for await (const [sessionId] of queue) {
        hinted.delete(sessionId);
        yield* this.#changes(human, sessionId, shown, makeRoom);
      }
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      unwatch();
    }
  }

  /** Brings `shown` up to date for one session, or for all, and gives the cards that differed. */
  async *#changes(
    human: Principal,
    sessionId: string | undefined,
    shown: Map<string, Map<string, CardState>>,
    makeRoom?: MakeRoom,
  ): AsyncGenerator<CardNews, void> {
    /** What was shown, less what is found to be live. */
    const gone = new Map<string, Map<string, CardState> | undefined>();
    for (const session of sessionId === undefined ? [...shown.keys()] : [sessionId]) {
      gone.set(session, shown.get(session));
      shown.delete(session);
    }
    const show = ({ sessionId: session, id, state }: Card) =>
      shown.set(session, (shown.get(session) ?? new Map<string, CardState>()).set(id, state));

    const owner = ownerFilter(human);
    for await (const live of this.#pages(
      { states: ['pending', 'allowed'], sessionId, owner },
      makeRoom,
    )) {
      const cards = live.filter((card) => gone.get(card.sessionId)?.get(card.id) !== card.state);
      for (const card of live) {
        gone.get(card.sessionId)?.delete(card.id);
        show(card);
      }
      yield { cards };
    }

    for (const [session, states] of gone) {
      for (const [id, state] of states ?? []) {
        const card = await this.store.card(session, id, makeRoom);
        if (!card) continue;
        const isRunning = card.state === 'run' && card.outcome === undefined;
        if (isRunning) show(card);
        yield { cards: isRunning && state === 'run' ? [] : [card] };
      }
    }
  }

  async *#pages(filter: CardFilter, makeRoom?: MakeRoom): AsyncGenerator<readonly Card[], void> {
    const now = Date.now();
    let after: string | undefined;
    do {
      const page = await this.store.liveCards(
        { ...filter, now },
        { after, limit: PAGE_ROWS, makeRoom },
      );
      yield page.items;
      after = page.next ?? undefined;
    } while (after !== undefined);
  }
}

function requireHuman(principal: Principal): void {
  if (!isPerson(principal)) throw membersOnly();
}
