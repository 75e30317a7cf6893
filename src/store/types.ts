import type { Json } from '../core/json.js';
import type { Principal } from '../core/principal.js';
import type {
  Call,
  Flow,
  Grant,
  GrantOption,
  Label,
  Layer,
  Memory,
  Offer,
  Origin,
  Outcome,
  ResultPlan,
  StrictCommand,
  Waiver,
} from '../policy/types.js';

// Everything here is kept on disk: a change of shape needs a migration. Times are epoch ms.

export type Who = Pick<Principal, 'id' | 'verifier' | 'actor'>;

export interface Session {
  readonly id: string;
  readonly owner: Who;
  /** What it was opened for, such as `default` or `conversation:42`; null if opened explicitly. */
  readonly name: string | null;
  readonly createdAt: number;
  readonly epoch: number;
  /** Deleted. The row stays, for its records and its owner. */
  readonly closed: boolean;
  readonly hicAware: boolean;
  readonly unattended: boolean;
  /** The folder that its agent works in, as an absolute path. Once set, it stays. */
  readonly workspace?: string | undefined;
  readonly flow: Flow;
  readonly grants: readonly (Grant & { readonly summary: string })[];
  /** Its waivers. */
  readonly covers: readonly (Waiver & { readonly expiresAt: number })[];
  /** The cards that can still decide a call. Their text, which may be large, is in `Card`. */
  readonly liveCards: readonly LiveCard[];
  readonly cardsRaised: number;
  /** Counts the times that taint has entered, across clears. Absent means 0. */
  readonly latestTaint?: number;
  /** Only under a policy with `sources`. */
  readonly memory?: Memory | undefined;
}

/** A grant that counts in every session of one owner in one workspace. */
export interface LastingGrant extends Grant {
  readonly summary: string;
  readonly owner: Who;
  readonly workspace: string;
  /** Where it was given, and where its records are. */
  readonly sessionId: string;
  readonly grantedAt: number;
}

export interface LiveCard {
  readonly id: string;
  readonly callId: string;
  readonly callKey: string;
  readonly gapKeys: readonly string[];
  /** Of the subject that the card showed, which an input sanitizer may have rewritten. */
  readonly subjectDigest: string;
  readonly state: 'pending' | 'allowed' | 'declined';
  /** While it is pending: a grant that includes one of these makes it needless. */
  readonly grantOptions?: readonly GrantOption[] | undefined;
  /** The grant that came with its allow. Revoking that withdraws the allow. */
  readonly grantId?: string;
  readonly expiresAt: number;
}

/** `allowed` has not run yet; `unused` was allowed and never will. */
export type CardState = LiveCard['state'] | 'run' | 'unused' | 'expired' | 'superseded';

export interface Card {
  readonly id: string;
  readonly sessionId: string;
  readonly state: CardState;
  readonly raisedAt: number;
  readonly expiresAt: number;
  readonly callId: string;
  readonly tool: string;
  readonly subject: string;
  readonly summary: string;
  readonly reason: string;
  readonly taintSources: readonly string[];
  readonly origins?: readonly Origin[];
  readonly grantOptions: readonly GrantOption[];
  readonly command?: string;
  /** Its session's, which a lasting grant would be for. */
  readonly workspace?: string | undefined;
  readonly cwd?: string | undefined;
  readonly strictest?: readonly StrictCommand[];
  /** The id of the principal whose call it is. */
  readonly askedBy?: string;
  readonly decision?: CardDecision;
  /** Why it ended, if not by a decision or by time. */
  readonly endedBecause?: string;
  /** How the call ended, once it has run. */
  readonly outcome?: Outcome;
}

export interface CardDecision {
  readonly by: Who;
  readonly at: number;
  readonly granted?: {
    readonly scope: GrantOption['scope'];
    readonly summary: string;
    readonly lasting: boolean;
  };
}

export type CardUpdate = Pick<Card, 'id' | 'state' | 'expiresAt' | 'decision' | 'endedBecause'>;

/** Something that can be taken once, until it expires: a running call, or an offer. */
export type Lease = { readonly id: string; readonly expiresAt: number; readonly epoch: number } & (
  | {
      readonly kind: 'call';
      readonly passage: ResultPlan;
      readonly shared: boolean;
      readonly allowedByPerson?: boolean;
    }
  | {
      readonly kind: 'offer';
      readonly offer: Offer;
      readonly label: Label;
      readonly call: Omit<Call, 'arguments' | 'external'>;
      readonly subject: string;
    }
);

export interface RecordDraft {
  readonly at: number;
  readonly kind:
    'session' | 'decision' | 'card' | 'grant' | 'offer' | 'taint' | 'clear' | 'outcome' | 'tool';
  /** What happened, within the kind: `allowed`, `denied`, `raised`, `revoked`, an `Outcome`… */
  readonly event: Outcome | (string & {});
  /** Null when time did it, as with an expiry. */
  readonly by: Who | null;
  readonly why?: string;
  readonly tool?: string;
  readonly callId?: string;
  readonly cardId?: string;
  readonly layer?: Layer;
  /** Abridged if long; `callKey` is a digest of the whole. */
  readonly subject?: string;
  readonly callKey?: string;
  /** For a read that tainted: one line that says what was read. */
  readonly summary?: string;
  /** For a call that was allowed and is not safe. */
  readonly mutating?: true;
}

export type Topic = 'denials' | 'cards' | 'taint' | 'changes';

export interface SessionSearch {
  /** The owner's id, under any verifier. */
  readonly owner?: string;
  /** The app's own id, and its key if it can have one. Also finds a session that was deleted. */
  readonly conversation?: { readonly id: string; readonly key: string | undefined };
  readonly tainted?: boolean;
}

/** `seq` counts from 1, and `hash` covers the session's id, the record and the hash before it. */
export type AuditRecord = RecordDraft & { readonly seq: number; readonly hash: string };

export interface Message {
  readonly role: string;
  readonly content: Json;
}

/** Applied whole or not at all. */
export interface Change {
  /** Creates the session or replaces it. If absent, the session must exist. */
  readonly session?: Session;
  readonly records?: readonly RecordDraft[];
  readonly newCards?: readonly Card[];
  readonly cardStates?: readonly CardUpdate[];
  readonly newLeases?: readonly Lease[];
  readonly endedLeases?: readonly string[];
  readonly newLastingGrants?: readonly LastingGrant[];
  readonly endedLastingGrants?: readonly string[];
  readonly dropMessages?: boolean;
}

/** Pure, for its transaction may be undone and run again. A throw fails it alone. */
type Step<T> = (
  session: Session | undefined,
  lease: Lease | undefined,
) => { readonly result: T; readonly change?: Change };

export interface PageRequest {
  /** The `next` of the page before. */
  readonly after?: string;
  readonly limit: number;
  readonly makeRoom?: MakeRoom | undefined;
}

/** Is told how many bytes a read will bring. It may refuse them, or have the read wait. */
export type MakeRoom = (bytes: number) => Promise<void> | undefined;

export interface Page<T> {
  readonly items: readonly T[];
  readonly next: string | null;
}

/** Every method fails with a `store_unavailable` refusal, in bounded time, when it cannot finish. */
export interface Store {
  /** Whether other processes may write to it, so that each read of a session is a query. */
  readonly isShared: boolean;
  /** The last committed state, whoever committed it. */
  session(id: string): Promise<Session | undefined>;
  /**
   * Runs `step` on the session's latest state, and resolves once its change is durable. Steps on
   * one session run in order, each seeing the one before. `leaseId` names a lease to show it.
   */
  update<T>(sessionId: string, step: Step<T>, leaseId?: string): Promise<T>;
  /** For what changed nothing, in a session that exists. Written in order, within 100 ms. */
  recordLater(sessionId: string, record: RecordDraft, endedLease?: string): void;

  /** Open sessions, newest first; of one owner, or of all. */
  sessions(owner: Who | undefined, page: PageRequest & SessionSearch): Promise<Page<Session>>;
  card(sessionId: string, cardId: string, makeRoom?: MakeRoom): Promise<Card | undefined>;
  /** One session's cards in any state, newest first. */
  cards(sessionId: string, page: PageRequest): Promise<Page<Card>>;
  /** Unexpired cards in one of these states, oldest first. Indexed for `pending` and `allowed`. */
  liveCards(
    filter: { states: readonly CardState[]; now: number; sessionId?: string; owner?: Who },
    page: PageRequest,
  ): Promise<Page<Card>>;
  /** Oldest first. */
  lastingGrants(
    filter: { id?: string; owner?: Who | undefined; workspace?: string },
    page: PageRequest,
  ): Promise<Page<LastingGrant>>;
  /** Cards that wait no longer, newest first; of one owner, or of all. */
  decidedCards(owner: Who | undefined, page: PageRequest): Promise<Page<Card>>;
  countPendingCards(now: number, owner?: Who): Promise<number>;
  lease(sessionId: string, leaseId: string): Promise<Lease | undefined>;
  /** Expired leases, and sessions with an expired card that is still `pending` or `allowed`: one page. */
  lapsed(now: number, limit: number): Promise<{ sessionId: string; leaseId?: string }[]>;
  /** Includes what `recordLater` was given before this call. */
  records(
    sessionId: string,
    page: PageRequest & { newestFirst?: boolean; only?: Topic },
  ): Promise<Page<AuditRecord>>;

  messages(sessionId: string, page: PageRequest): Promise<Page<Message & { seq: number }>>;
  /** Durable. Fails with `conflict` if it would leave a hole or differs from what is there. */
  appendMessages(
    sessionId: string,
    from: number,
    messages: readonly Message[],
  ): Promise<{ length: number }>;

  /** The value kept under `name`; of racing first callers, one's `make` wins for all. */
  secret(name: string, make: () => Promise<string>): Promise<string>;
  /**
   * Tells of sessions whose cards changed, on any replica. Only a hint to read again: with no id,
   * hints may have been missed. Returns the way to stop.
   */
  watch(listener: (sessionId?: string) => void): () => void;
  /** Says a short word to the other replicas, if any. One that has lost the store misses it. */
  tell(word: string): Promise<void>;
  hear(listener: (word: string) => void): void;
  ping(): Promise<void>;
  /** Writes what is queued first. */
  close(): Promise<void>;
}
