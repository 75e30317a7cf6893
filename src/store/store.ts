import type { RateLimiterAbstract } from 'rate-limiter-flexible';
import { messageOf } from '../core/errors.js';
import { inTurns, LONG_COMMIT, spaced } from '../core/pacing.js';
import { CommitQueue } from './commit/queue.js';
import type { SessionDraft } from './commit/session-draft.js';
import { credentialStore, type CredentialStore } from './credentials.js';
import { ConversationStore } from './conversations.js';
import {
  orUnavailable,
  unavailable,
  type Database,
  type Hint,
  type Rate,
  type StoreLog,
  type Work,
} from './database.js';
import { encodeMessages } from './messages.js';
import * as reads from './reads.js';
import { startRetention } from './retention.js';
import { keyOf, leaseKey } from './schema.js';
import { SessionReader } from './session-reader.js';
import type { AuditRecord, Store } from './types.js';

export interface OpenedStore extends Store {
  readonly credentials: CredentialStore;
  readonly conversations: ConversationStore;
  /** Shared between replicas. Undefined on SQLite, where there are none. */
  rateLimiter(rate: Rate): RateLimiterAbstract | undefined;
  /** Reads rows as they come, holding nothing open between queries. */
  inspect<T>(work: Work<T>): Promise<T>;
  /** Reads one moment's rows. Until it ends, the database cannot reclaim space. */
  snapshot<T>(work: Work<T>): Promise<T>;
}

/** Called as a change is asked for. What it returns is told of that change's committed records. */
export type RecordWatcher = (sessionId: string) => (record: AuditRecord) => void;

interface Options {
  readonly isSoleWriter: boolean;
  readonly log?: StoreLog;
  readonly retentionDays?: number;
  readonly watchRecords?: RecordWatcher;
}

export function createStore(database: Database, options: Options): OpenedStore {
  const { db, replicas } = database;
  const { isSoleWriter, log, retentionDays, watchRecords } = options;
  const reader = new SessionReader(database, isSoleWriter);
  const queue = new CommitQueue(database, onCommit, log);
  const stopRetention = retentionDays ? startRetention(database, retentionDays, log) : undefined;
  const watchers = new Set<Hint>();
  /** Ended by `recordLater`, though their rows are still there. */
  const endingLeases = new Set<string>();
  let closing: Promise<void> | undefined;

  function hint(sessionId?: string): void {
    for (const watcher of watchers) {
      try {
        watcher(sessionId);
      } catch (error) {
        log?.error({ reason: messageOf(error) }, 'A watcher of the store failed.');
      }
    }
  }

  function onCommit(changed?: readonly SessionDraft[]): void {
    reader.committed(changed);
    if (!changed) hint();
    else for (const draft of changed) if (draft.changesCards) hint(draft.id);
  }

  async function inspect<T>(work: Work<T>): Promise<T> {
    await queue.flush();
    return orUnavailable(work(db));
  }

  async function close(): Promise<void> {
    try {
      await stopRetention?.();
      await queue.close();
    } finally {
      await database.close();
    }
  }

  return {
    isShared: replicas !== undefined,

    async session(id) {
      // A safe call needs only this read, and must not run while its record cannot be written.
      if (queue.isBehind) await queue.flush();
      return reader.read(id);
    },

    update: (sessionId, step, leaseId) =>
      queue.run({
        sessionId,
        leaseId,
        onRecord: watchRecords?.(sessionId),
        run(draft) {
          const lease = leaseId === undefined ? undefined : draft.lease(leaseId);
          const { result, change } = step(draft.session, lease);
          if (change) draft.apply(change);
          return result;
        },
      }),

    recordLater(sessionId, record, endedLease) {
      const ending = endedLease === undefined ? undefined : leaseKey(sessionId, endedLease);
      if (ending) endingLeases.add(ending);
      const run = (draft: SessionDraft) => draft.record(record, ending);
      queue.defer({ sessionId, run, onRecord: watchRecords?.(sessionId) }, (error) => {
        if (ending) endingLeases.delete(ending);
        if (!error) return;
        const { message, reason = message } = unavailable(error);
        const { kind, event, callId } = record;
        log?.error({ sessionId, kind, event, callId, reason }, 'A record cannot be written.');
      });
    },

    async appendMessages(sessionId, from, messages) {
      const encoding = inTurns(sessionId, encodeMessages(messages));
      const encoded = encoding instanceof Promise ? await encoding : encoding;
      const commit = () =>
        queue.run({
          sessionId,
          messageRange: { from, to: from + encoded.length },
          run: (draft) => draft.appendMessages(from, encoded),
        });
      const length = encoded.reduce(
        (sum, { digest, body }) => sum + digest.length + body.length,
        0,
      );
      return length > LONG_COMMIT ? spaced('commit', commit) : commit();
    },

    sessions: (owner, page) => orUnavailable(reads.sessions(db, owner, page)),
    card: (sessionId, cardId, makeRoom) =>
      orUnavailable(reads.card(db, sessionId, cardId, makeRoom)),
    cards: (sessionId, page) => orUnavailable(reads.cards(db, sessionId, page)),
    liveCards: (filter, page) => orUnavailable(reads.liveCards(db, filter, page)),
    lastingGrants: (filter, page) => orUnavailable(reads.lastingGrants(db, filter, page)),
    decidedCards: (owner, page) => orUnavailable(reads.decidedCards(db, owner, page)),
    countPendingCards: (now, owner) => orUnavailable(reads.countPendingCards(db, now, owner)),
    lapsed: (now, limit) => orUnavailable(reads.lapsed(db, now, limit)),
    messages: (sessionId, page) => orUnavailable(reads.messages(db, sessionId, page)),

    async lease(sessionId, leaseId) {
      if (endingLeases.has(leaseKey(sessionId, leaseId))) return undefined;
      return orUnavailable(reads.lease(db, sessionId, leaseId));
    },

    records: (sessionId, page) => inspect(() => reads.records(db, sessionId, page)),

    async secret(name, make) {
      const kept = await orUnavailable(reads.secret(db, name));
      if (kept !== undefined) return kept;
      const made = await make();
      return orUnavailable(
        database.write([name], async (tx) => {
          const first = await reads.secret(tx, name);
          if (first !== undefined) return first;
          const row = { name: keyOf(name), body: JSON.stringify(made) };
          await tx.insertInto('secrets').values(row).execute();
          return made;
        }),
      );
    },

    watch(listener) {
      watchers.add(listener);
      replicas?.listen(hint);
      return () => watchers.delete(listener);
    },

    async tell(word) {
      if (replicas) await orUnavailable(replicas.tell(db, word));
    },

    hear(listener) {
      replicas?.hear(listener);
      replicas?.listen(hint);
    },

    async ping() {
      if (queue.isBehind) await queue.flush();
      await orUnavailable(db.selectFrom('postern_format').selectAll().execute());
    },

    credentials: credentialStore(database),
    conversations: new ConversationStore(database),
    inspect,
    snapshot: (work) => inspect(() => database.snapshot(work)),
    rateLimiter: (rate) => replicas?.rateLimiter(rate),
    close: () => (closing ??= close()),
  };
}
