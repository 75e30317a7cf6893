import { useEffect, useMemo, useState } from 'preact/hooks';
import { PosternError, type Card, type Client } from '../../client/index.js';
import { pause } from '../../client/pause.js';
import { useAccount } from '../account.js';
import { cardLink } from '../route.js';

/** What the list shows of a card. Its subject, which may be megabytes, is fetched when opened. */
export interface Row extends Pick<Card, 'id' | 'sessionId' | 'tool' | 'summary' | 'state'> {
  readonly tainted: boolean;
  readonly deadline: number;
}

export const isLive = ({ state }: Row) => state === 'pending' || state === 'allowed';

export function rowOf(card: Card): Row {
  const { id, sessionId, tool, summary, state } = card;
  const deadline = Date.now() + card.expiresInSecs * 1000;
  return { id, sessionId, tool, summary, state, deadline, tainted: card.taintSources.length > 0 };
}

const RETRY_MS = 2000;

/** The live cards in order of arrival. One that ends keeps its place, so no row moves by itself. */
export class Feed {
  connection: 'connecting' | 'live' | 'offline' | 'failed' = 'connecting';
  error: unknown;
  readonly #rows = new Map<string, Row>();

  constructor(
    private readonly client: Client,
    private readonly changed: () => void,
  ) {}

  get rows(): Row[] {
    return [...this.#rows.values()];
  }

  find(link: string): Row | undefined {
    return this.#rows.get(link);
  }

  readonly clearFinished = () => {
    for (const [link, row] of this.#rows) if (!isLive(row)) this.#rows.delete(link);
    this.changed();
  };

  /** Follows the gateway through any outage, until `signal` aborts or the person is refused. */
  async follow(signal: AbortSignal): Promise<void> {
    for (;;) {
      try {
        await this.#followOnce(signal);
      } catch (error) {
        signal.throwIfAborted();
        const passing = error instanceof PosternError && error.tryLater;
        this.error = error;
        this.connection = passing ? 'offline' : 'failed';
        this.changed();
        if (!passing) throw error;
      }
      await pause(RETRY_MS, signal);
    }
  }

  async #followOnce(signal: AbortSignal): Promise<void> {
    const unconfirmed = new Map([...this.#rows].filter(([, row]) => isLive(row)));
    for await (const event of this.client.followCards({ signal, retries: 0 })) {
      if (event.type === 'card') {
        this.#rows.set(cardLink(event.card), rowOf(event.card));
        unconfirmed.delete(cardLink(event.card));
      } else {
        for (const row of unconfirmed.values()) await this.#catchUp(row, signal);
        this.connection = 'live';
      }
      this.changed();
    }
  }

  /** For a card that ended while the connection was down. */
  async #catchUp(row: Row, signal: AbortSignal): Promise<void> {
    try {
      const card = await this.client.getCard(row.sessionId, row.id, { signal });
      this.#rows.set(cardLink(row), rowOf(card));
    } catch (error) {
      if (!(error instanceof PosternError) || error.code !== 'not_found') throw error;
      this.#rows.delete(cardLink(row));
    }
  }
}

export function useFeed(): Feed {
  const { client, report } = useAccount();
  const [, redraw] = useState({});
  const feed = useMemo(() => {
    let timer: number | undefined;
    // Hundreds of cards come at once on connecting, and need one drawing, not one each.
    return new Feed(client, () => {
      timer ??= setTimeout(() => {
        timer = undefined;
        redraw({});
      }, 30);
    });
  }, [client]);

  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    feed.follow(signal).catch(report);
    // Nobody is pointing at a tab that is out of sight.
    document.addEventListener('visibilitychange', feed.clearFinished, { signal });
    return () => controller.abort();
  }, [feed]);
  return feed;
}
