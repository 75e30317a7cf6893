import { randomUUID } from 'node:crypto';
import { who } from '../../guard/access.js';
import { editSession } from '../../guard/session-edit.js';
import type { Release } from '../../guard/types.js';
import { sameLabel } from '../../policy/index.js';
import type { Label } from '../../policy/types.js';
import type { Store } from '../../store/types.js';

/**
 * Leave to send a released call once more, with the input that its server asked for. It is a lease
 * in the store, since a sealed `requestState` alone could be replayed to run the tool again.
 */
export interface Round {
  readonly leaseId: string;
  readonly label: Label;
}

export function openRound(store: Store, release: Release, ttlMs: number): Promise<Round> {
  const { session, principal, passage, callId } = release;
  const leaseId = `${callId}/${randomUUID()}`;
  return editSession(store, session, who(principal), (edit) => {
    edit.addLease({
      kind: 'call',
      id: leaseId,
      epoch: session.epoch,
      expiresAt: edit.now + ttlMs,
      // The call's own lease answers for its effects.
      passage: { ...passage, effects: [] },
      shared: false,
    });
    return { leaseId, label: edit.session.flow.label };
  });
}

/** False if it is used or lapsed, or if the session has read more since: the input could carry that. */
export function takeRound(store: Store, release: Release, round: Round): Promise<boolean> {
  const { session, principal, passage, callId } = release;
  return editSession(
    store,
    session,
    who(principal),
    (edit, lease) => {
      if (!lease) return false;
      edit.endLease(lease.id);
      if (lease.expiresAt <= edit.now || !sameLabel(round.label, edit.session.flow.label)) {
        return false;
      }
      const why = 'It goes on with the input that the server asked for.';
      edit.record({ kind: 'decision', event: 'continued', tool: passage.tool, callId, why });
      return true;
    },
    round.leaseId,
  );
}
