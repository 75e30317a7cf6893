import { Refusal } from '../core/errors.js';
import type { Json } from '../core/json.js';
import { inTurns } from '../core/pacing.js';
import { isEncoded } from '../http/headers.js';
import { hold, type Answer } from '../proxy/answer.js';
import { eventText, formatOf, messagesOf, TooLong, type StreamPart } from '../proxy/messages.js';
import type { Lists } from '../routes/ownership.js';
import type { Place } from '../routes/places.js';
import type { Holding } from '../store/conversations.js';
import { announcedIn, placesIn, record, type Listener } from './announcements.js';
import { own } from './claims.js';
import { isSpelled, noSuch } from './ids.js';
import { itemsIn, parseMessage, prune, recount, type Item } from './items.js';
import { earlyFor, type Early } from './starts.js';

export interface Listing extends Lists {
  readonly creates: readonly Place[];
}

/** What may leave of a message, or why nothing may. */
type Sifted = { readonly text: string } | 'anothers' | 'unknown';

/** These describe the bytes that the upstream sent. */
const stale = /^(content-(length|md5|digest)|(repr-)?digest|etag|last-modified|accept-ranges)$/;

/** An answer with only the caller's own in it. */
export async function filtered(
  answer: Answer,
  listing: Listing,
  listener: Listener,
): Promise<Answer> {
  if (isEncoded(answer.headers['content-encoding'])) throw withheld('is compressed');
  const format = formatOf(answer);
  const inBody = {
    ids: placesIn(answer, listing.ids),
    shared: listing.shared,
    totals: placesIn(answer, listing.totals),
    creates: placesIn(answer, listing.creates),
  };

  if (format === 'whole') {
    const text = await hold(answer, listener.maxBytes, listener.meter);
    if (text === undefined) throw withheld('is not UTF-8, or is over the limit (chat_bytes)');
    const [sifted = 'unknown'] = text === '' ? [{ text }] : await sift([text], inBody, listener);
    if (sifted === 'anothers') throw noSuch();
    if (sifted === 'unknown' && answer.status < 300) throw withheld('does not hold that list');
    // An error or a redirect has no list to hide.
    const body = sifted === 'unknown' ? text : sifted.text;
    return withBody(answer, answer, () => Promise.resolve(Buffer.from(body)));
  }

  return filteredStream(answer, inBody, listener);
}

function filteredStream(answer: Answer, listing: Listing, listener: Listener): Answer {
  const messages = messagesOf(answer, listener.maxBytes, listener.meter);
  const isEvents = formatOf(answer) === 'events';
  let reading: Promise<StreamPart[] | undefined> | undefined;
  let early: Early | undefined;

  /** What is new, or what came early, when it is time to look at that again. */
  async function nextParts(): Promise<StreamPart[] | undefined> {
    reading ??= messages.read().catch((error: unknown) => {
      throw error instanceof TooLong
        ? withheld('has a message over the limit (chat_bytes)')
        : error;
    });
    const parts = await (early ? Promise.race([early.due, reading]) : reading);
    if (parts && parts === early?.messages) early = undefined;
    else reading = undefined;
    return parts;
  }

  const progress = {
    get ready() {
      return messages.ready;
    },
    get finished() {
      return !reading && messages.finished;
    },
  };
  return withBody(answer, progress, async () => {
    const parts = await nextParts();
    if (!parts) return undefined;
    // Before the store is asked, so that no start ends unnoticed in between.
    early ??= earlyFor(listener.owner);
    const texts = parts.map((part) => (typeof part === 'string' ? '' : part.data));
    const sifted = await sift(texts, listing, listener, early?.keys);
    const kept = parts.map((part, index) => {
      const verdict = sifted[index];
      if (typeof part === 'string') return part;
      if (verdict === 'anothers') early?.keep(part);
      if (typeof verdict !== 'object') return '';
      return isEvents ? eventText(verdict.text, part.id, part.event) : `${verdict.text}\n`;
    });
    return Buffer.from(kept.join(''));
  });
}

/**
 * What may leave of each message. What those announce is recorded first. `waiting` gathers the keys
 * of withheld messages that will be sifted again, so that no later one overtakes them.
 */
async function sift(
  texts: readonly string[],
  listing: Listing,
  { store, owner }: Listener,
  waiting?: Set<string>,
) {
  const messages = [];
  for (const text of texts) {
    const parsed = text === '' ? undefined : await inTurns(owner.id, parseMessage(text));
    messages.push(parsed && { ...parsed, text, lists: itemsIn(parsed.value, listing.ids) });
  }
  const items = messages.flatMap((message) => [...(message?.lists.values() ?? [])].flat());
  const owned = await store.owned(owner, keysOf(items));
  if (waiting) for (const key of owned.keys()) if (waiting.has(key)) owned.delete(key);
  const isOwned = ({ id, key }: Item['ids'][number]) =>
    owned.has(key) && isSpelled(id, owned.get(key));

  // That settles most lists. More must be known of what announces, or is only partly the caller's.
  const announces = listing.creates.length > 0 && owned.size > 0;
  const doubtful = items.filter(
    ({ ids }) => announces || (ids.some(isOwned) && !ids.every(isOwned)),
  );
  const found = await store.find(owner, keysOf(doubtful));
  const stays = ({ ids }: Item) =>
    ids.some(isOwned) && !ids.some(({ key }) => found.get(key) === 'anothers');

  const announced: Holding[] = [];
  function noteAnnounced(message: Json, among: readonly Item[]): void {
    const byValue = new Map(among.map((item) => [item.value, item]));
    for (const { value, ids } of announcedIn(message, listing.creates)) {
      const item = byValue.get(value) ?? byValue.get(message);
      const parent = own(found, item?.ids.find(isOwned)?.key);
      if (!parent) continue;
      for (const { id, key } of ids.filter(({ key }) => !found.has(key))) {
        const holding = { ...parent, id, key, exact: undefined };
        announced.push(holding);
        // The next message may be about it.
        found.set(key, holding);
        owned.set(key, undefined);
      }
    }
  }

  const sifted = messages.map((message): Sifted => {
    if (!message) return 'unknown';
    const { value, lists, text, write } = message;
    const [itself] = lists.get(undefined) ?? [];
    const hasId = itself !== undefined && itself.ids.length > 0;
    if (hasId && !stays(itself)) {
      for (const { key } of itself.ids) if (!owned.has(key)) waiting?.add(key);
      return 'anothers';
    }
    const held = [...lists].filter(([holder]) => holder !== undefined) as [Json, Item[]][];
    if (!hasId && held.length === 0) {
      return listing.shared.some((test) => test(value)) ? { text } : 'unknown';
    }
    const pruned = held.filter(([holder, members]) => prune(holder, members, stays));
    if (announces) noteAnnounced(value, [...lists.values()].flat());
    const { totals } = listing;
    const kept = totals.length > 0 ? held.flatMap(([, members]) => members.filter(stays)) : [];
    const isRecounted = recount(value, totals, kept.length);
    return { text: isRecounted || pruned.length > 0 ? write(value) : text };
  });
  await record(store, owner, announced);
  return sifted;
}

function keysOf(items: readonly Item[]): string[] {
  return items.flatMap(({ ids }) => ids.map(({ key }) => key));
}

function withBody(
  { status, statusText, headers }: Answer,
  progress: Pick<Answer, 'ready' | 'finished'>,
  read: Answer['read'],
): Answer {
  const kept = Object.entries(headers).filter(([name]) => !stale.test(name));
  return {
    status,
    statusText,
    // What one caller may see must not reach the next from a cache.
    headers: { ...Object.fromEntries(kept), 'cache-control': 'no-store, no-transform' },
    get ready() {
      return progress.ready;
    },
    get finished() {
      return progress.finished;
    },
    read,
  };
}

function withheld(fault: string): Refusal {
  return new Refusal(
    'upstream_unavailable',
    `The upstream's answer cannot be cut down to the caller's own: it ${fault}.`,
  );
}
