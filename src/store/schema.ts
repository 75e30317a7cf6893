import type { Kysely } from 'kysely';
import { hexDigest } from '../core/digest.js';
import { principalKey } from '../core/principal.js';
import type { Outcome } from '../policy/types.js';
import type { CardState, Topic, Who } from './types.js';

// A `body` is JSON, whose escapes carry NUL and lone surrogates through both databases.
// The other columns are for finding it.

export interface SessionRow {
  id: string;
  owner: string;
  closed: number;
  created_at: number;
  owner_id: string;
  conversation: string | null;
  tainted: number;
  /** The last record written. */
  head_seq: number;
  head_hash: string;
  /** The last record that retention removed, where the rest of the chain hangs from. */
  base_seq: number;
  base_hash: string;
  card_count: number;
  message_count: number;
  body: string;
}

export interface RecordRow {
  session_id: string;
  seq: number;
  hash: string;
  topic: Topic | null;
  body: string;
}

export interface CardRow {
  session_id: string;
  id: string;
  seq: number;
  owner: string;
  state: CardState;
  raised_at: number;
  expires_at: number;
  /** JSON, as is `ended_because`. They come later than `body`, which is large and never rewritten. */
  decision: string | null;
  ended_because: string | null;
  outcome: Outcome | null;
  body: string;
}

export interface LeaseRow {
  key: string;
  expires_at: number;
  body: string;
}

export interface LastingGrantRow {
  id: string;
  owner: string;
  /** A digest of the path. */
  workspace: string;
  granted_at: number;
  body: string;
}

export interface MessageRow {
  session_id: string;
  seq: number;
  /** Tells a repeat from a conflict without reading the body. */
  digest: string;
  body: string;
}

/** A browser's sign-in. Its first three columns are digests, and its body is encrypted. */
export interface LoginRow {
  id: string;
  subject: string;
  provider_session: string;
  expires_at: number;
  /** Counts the bodies that it has had. */
  version: number;
  /** Until then, one replica is refreshing it. */
  locked_until: number;
  body: string;
}

export interface ConversationRow {
  id: string;
  owner: string;
  /** As the upstream spells it. */
  spelled: string;
  /** Null for a conversation of its own. */
  root: string | null;
  session: string;
  pending: number;
  /** The one spelling that is the owner's, or null for all. */
  exact: string | null;
}

export interface Tables {
  postern_format: { version: number };
  sessions: SessionRow;
  conversations: ConversationRow;
  records: RecordRow;
  cards: CardRow;
  leases: LeaseRow;
  lasting_grants: LastingGrantRow;
  messages: MessageRow;
  secrets: { name: string; body: string };
  service_keys: { sha256: string; body: string };
  logins: LoginRow;
  /** Each process's last commit, by which it learns the fate of one whose answer was lost. */
  commits: { writer: string; number: number };
  /** Laid out by rate-limiter-flexible. */
  rate_limits: { key: string; points: number; expire: number };
}

export type Db = Kysely<Tables>;

/** An id as its column holds it: escaped as in JSON, so that no two ids are stored alike. */
export const keyOf = (id: string): string =>
  /^[\w-]*$/.test(id) ? id : JSON.stringify(id).slice(1, -1);
export const idOf = (key: string): string => JSON.parse(`"${key}"`) as string;

/** A digest, for an issuer and a subject together may be longer than an index allows. */
export const ownerKey = (owner: Pick<Who, 'id' | 'verifier'>): string =>
  hexDigest(principalKey(owner));

/** A conversation's key must fit an index. No id holds a line break. */
export const shortened = (key: string): string => (key.length > 200 ? `\n${hexDigest(key)}` : key);

/** One column, so that the leases of many sessions go in one statement. No key holds a tab. */
export const leaseKey = (sessionId: string, leaseId: string): string =>
  `${keyOf(sessionId)}\t${keyOf(leaseId)}`;

export function idsOfLease(key: string): { sessionId: string; leaseId: string } {
  const [sessionId = '', leaseId = ''] = key.split('\t').map(idOf);
  return { sessionId, leaseId };
}
