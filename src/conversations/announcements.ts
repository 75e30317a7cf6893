import type { Json } from '../core/json.js';
import { inTurns } from '../core/pacing.js';
import { beforeQuery, decode } from '../core/url.js';
import { countAnswer, type Answer, type RelayHooks } from '../proxy/answer.js';
import type { Meter } from '../http/memory.js';
import { formatOf, readerFor, TooLong, type StreamPart } from '../proxy/messages.js';
import type { Place } from '../routes/places.js';
import type { ConversationStore, Holding, Owner } from '../store/conversations.js';
import { own, type Subject } from './claims.js';
import { isSpelled, keyOf, noSuch } from './ids.js';
import { itemsIn, parseMessage, type Item } from './items.js';

// The ids that an upstream makes up. Each is the caller's before the message that names it is whole.

export interface Listener {
  readonly store: ConversationStore;
  readonly owner: Owner;
  readonly subject: Subject;
  readonly maxBytes: number;
  /** Called when the answer has made a conversation the caller's. */
  readonly started?: (() => void) | undefined;
  readonly meter: Meter;
}

/** Those that apply to this answer's body. */
export function placesIn(answer: Answer, places: readonly Place[]): Place[] {
  const wanted = formatOf(answer) === 'whole' ? 'response' : 'event';
  return places.filter(({ where }) => where === wanted);
}

export function announcedIn(message: Json, places: readonly Place[]): Item[] {
  return [...itemsIn(message, places).values()].flat().filter(({ ids }) => ids.length > 0);
}

/** Records what an answer announces while it passes unchanged. */
export function listenTo(
  answer: Answer,
  creates: readonly Place[],
  listener: Listener,
): RelayHooks {
  const { store, owner, subject, maxBytes, meter } = listener;
  const places = placesIn(answer, creates);
  let read = places.length > 0 ? readerFor(answer, maxBytes) : undefined;
  let inHeaders = creates.flatMap((place) => idInHeader(answer, place));
  let root = subject.main?.root;
  let held = 0;

  async function inBody(bytes: Buffer | undefined): Promise<Item['ids'][]> {
    let parts: StreamPart[] = [];
    try {
      countAnswer(meter, (held += bytes?.length ?? 0));
      parts = read?.(bytes, answer.finished) ?? [];
    } catch (error) {
      if (!(error instanceof TooLong)) throw error;
      read = undefined;
    }
    const found: Item[][] = [];
    for (const part of parts) {
      const message =
        typeof part === 'object' && (await inTurns(owner.id, parseMessage(part.data)));
      if (message) found.push(announcedIn(message.value, places));
    }
    if (parts.length > 0 || !read) meter((held = 0));
    return found.flat().map(({ ids }) => ids);
  }

  /** A copy of a conversation keeps its session, and so its taint. */
  function holdingsOf(ids: Item['ids']): Holding[] {
    root = ids.find(({ place }) => place.kind === undefined)?.key ?? root;
    return ids.map(({ id, key, place }) => {
      const { session } = subject;
      return { key, id, root: place.kind ? (root ?? key) : key, session, isPending: false };
    });
  }

  async function keep(holdings: readonly Holding[]): Promise<void> {
    if (!(await record(store, owner, holdings))) throw noSuch();
    // An upstream that answers a claim in another spelling takes the two for one.
    const respelled = subject.pending.flatMap(({ key, exact }) =>
      holdings.some((it) => it.key === key && !isSpelled(it.id ?? key, exact)) ? key : [],
    );
    if (respelled.length > 0) await store.loosen(owner, respelled);
    if (holdings.some(({ key }) => key === root)) listener.started?.();
  }

  return {
    async beforeBytes(part) {
      const holdings = [inHeaders, ...(read ? await inBody(part) : [])].flatMap(holdingsOf);
      inHeaders = [];
      if (holdings.length > 0) await keep(holdings);
    },
  };
}

/** Writes those that are new. Tells whether all are then the owner's. */
export async function record(
  store: ConversationStore,
  owner: Owner,
  holdings: readonly Holding[],
): Promise<boolean> {
  const keys = holdings.map(({ key }) => key);
  const found = await store.find(owner, keys);
  const fresh = holdings.filter(({ key }) => !found.has(key) || own(found, key)?.isPending);
  const added = fresh.length > 0 ? await store.add(owner, fresh) : [];
  return [...found, ...added].every(([, holding]) => holding !== 'anothers');
}

/** The last segment of an address, as in `Location: /runs/ID`. */
function idInHeader({ headers }: Answer, place: Place): Item['ids'] {
  const value = place.where === 'header' ? headers[place.name.toLowerCase()] : undefined;
  if (typeof value !== 'string') return [];
  const id = decode(beforeQuery(value).split('/').findLast(Boolean) ?? '');
  const key = keyOf(id, place.kind);
  return key === undefined ? [] : [{ id, key, place }];
}
