import type { ActiveRules } from './rules.js';
import type { Release } from './types.js';

export function releaseOf(
  facts: Omit<Release, 'holdResult' | 'maxHeldBytes'>,
  { policy }: ActiveRules,
): Release {
  const { kind } = facts.passage.delivery;
  return {
    ...facts,
    holdResult: kind !== 'stream',
    maxHeldBytes: kind === 'sanitize' ? policy.externals.maxBodyBytes : 0,
  };
}
