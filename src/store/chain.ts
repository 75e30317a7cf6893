import { hexDigest } from '../core/digest.js';
import type { RecordRow } from './schema.js';
import type { AuditRecord, RecordDraft } from './types.js';

/** What a session's first record follows. */
export const NO_HASH = '';

/** Only `body` can hold a line break, so no two different records give the same text. */
export function hashRecord(previous: string, sessionKey: string, seq: number, body: string) {
  return hexDigest(`${previous}\n${sessionKey}\n${seq}\n${body}`);
}

export function recordOf({ seq, body, hash }: RecordRow): AuditRecord {
  return { seq, ...(JSON.parse(body) as RecordDraft), hash };
}
