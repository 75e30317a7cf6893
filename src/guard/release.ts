import type { ActiveRules } from './rules.js';
import type { Release } from './types.js';

export function releaseOf(
  {
    callId,
    session,
    principal,
    passage,
    lease,
  }: Omit<Release, 'holdResult' | 'maxHeldBytes' | 'policyDigest'>,
  { policy }: ActiveRules,
): Release {
  const { kind } = passage.delivery;
  return {
    callId,
    session,
    principal,
    passage,
    lease,
    holdResult: kind !== 'stream',
    maxHeldBytes: kind === 'sanitize' ? policy.externals.maxBodyBytes : 0,
    policyDigest: policy.digest,
  };
}
