import { messageOf, Refusal } from '../../core/errors.js';
import type { Finding } from '../../testing/index.js';

/** A check that passes with what `attempt` says, and fails with what it throws. */
export async function probe(
  check: string,
  attempt: () => string | Promise<string>,
): Promise<Finding> {
  try {
    return { check, result: 'ok', detail: await attempt() };
  } catch (error) {
    const reason = error instanceof Refusal ? error.reason : undefined;
    return { check, result: 'fail', detail: reason ?? messageOf(error) };
  }
}
