import { asRefusal } from '../core/errors.js';
import { RECHECKS, Slots } from './slots.js';
import { TokenCache } from './token-cache.js';
import { authUnavailable, type RequestFacts, type Verified } from './verifier.js';

const MAX_WAITING = 4096;
const CALLS_A_MAP = 1024;

export interface RemoteSettings {
  readonly timeout_ms: number;
  readonly cache_ms: number;
  readonly max_in_flight: number;
}

export interface RemoteService<Answer extends Verified> {
  /** For the log, such as "the validate service". */
  readonly name: string;
  /** Asks once. Fails with `invalid_token` for a rejection, and `auth_unavailable` otherwise. */
  ask(token: string, request: RequestFacts, timeoutMs: number): Promise<Answer>;
}

export interface RemoteMetrics {
  validateCall(outcome: 'admitted' | 'rejected' | 'unavailable', seconds: number): void;
}

/** Makes a verifier of a service: bounds the calls to it, joins equal ones, and keeps admissions. */
export function remoteVerifier<Answer extends Verified>(
  service: RemoteService<Answer>,
  settings: RemoteSettings,
  metrics: RemoteMetrics | undefined,
): (token: string, request: RequestFacts) => Answer | Promise<Answer> {
  const slots = new Slots(settings.max_in_flight, MAX_WAITING);
  let inFlight = new Map<string, Promise<Answer>>();
  let calls = 0;
  const admitted = new TokenCache<{ verified: Answer; checkedAt: number; expiresAt: number }>();

  async function waitForSlot({ maxAgeMs, sender }: RequestFacts): Promise<void> {
    if (await slots.wait(maxAgeMs === undefined ? (sender?.ip ?? '') : RECHECKS)) return;
    throw authUnavailable(`${MAX_WAITING} checks wait for ${service.name} (max_in_flight)`);
  }

  /** The wait for a slot and the call share one time-out. */
  function timeLeft(startedAt: number): number {
    const leftMs = Math.ceil(startedAt + settings.timeout_ms - performance.now());
    // Under overload, calls with hardly any time left would take every slot and all time out.
    if (leftMs >= settings.timeout_ms / 2) return leftMs;
    throw authUnavailable(`${service.name} had max_in_flight calls open for too long`);
  }

  async function verify(check: string, token: string, request: RequestFacts): Promise<Answer> {
    const checkedAt = performance.now();
    const seconds = () => (performance.now() - checkedAt) / 1000;
    let hasSlot = false;
    try {
      const mustWait = !slots.takeIfFree();
      if (mustWait) await waitForSlot(request);
      hasSlot = true;
      const timeoutMs = mustWait ? timeLeft(checkedAt) : settings.timeout_ms;
      const verified = Object.assign(await service.ask(token, request, timeoutMs), { checkedAt });
      metrics?.validateCall('admitted', seconds());
      const keepMs = Math.max(settings.cache_ms, request.maxAgeMs ?? 0);
      if (keepMs > 0) {
        const expiresAt = Math.min(Date.now() + keepMs, verified.expiresAt ?? Infinity);
        admitted.set(check, { verified, checkedAt, expiresAt });
      }
      return verified;
    } catch (error) {
      const isRejected = asRefusal(error).code === 'invalid_token';
      metrics?.validateCall(isRejected ? 'rejected' : 'unavailable', seconds());
      if (isRejected) admitted.delete(check);
      throw error;
    } finally {
      if (hasSlot) slots.giveBack();
      inFlight.delete(check);
      // Once one of a Map's tables is old, each that follows it outlives the young collections, with
      // all that it held. A copy ends that line.
      if (++calls % CALLS_A_MAP === 0) inFlight = new Map(inFlight);
    }
  }

  return (token, request) => {
    // A token comes from a header, so it holds no line break.
    const check = request.resourceId === undefined ? token : `${token}\n${request.resourceId}`;
    const { maxAgeMs = settings.cache_ms } = request;
    const cached = maxAgeMs > 0 ? admitted.get(check) : undefined;
    if (cached && performance.now() - cached.checkedAt < maxAgeMs) return cached.verified;
    const asked = inFlight.get(check);
    if (asked) return asked;
    const verifying = verify(check, token, request);
    inFlight.set(check, verifying);
    return verifying;
  };
}
