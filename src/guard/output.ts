import { parseJson, stringifyJson, type Json } from '../core/json.js';
import type { Guard, Release } from './types.js';

const MAX_DEPTH = 256;

/**
 * The post-call check for a result that is a value and not a stream of bytes. A sanitizer reads a
 * string as it is and anything else as JSON, and its derivation comes back in the same form.
 */
export async function checkOutput(
  guard: Guard,
  release: Release,
  { ok, output }: { ok: boolean; output: Json },
): Promise<Json> {
  const isText = typeof output === 'string';
  const body = !release.holdResult ? undefined : isText ? output : stringifyJson(output);
  const verdict = await guard.after(release, { outcome: ok ? 'completed' : 'failed', body });
  if (verdict.action === 'pass') return output;
  try {
    return isText ? verdict.body : parseJson(verdict.body, MAX_DEPTH);
  } catch {
    // A sanitizer may answer JSON with prose.
    return verdict.body;
  }
}
