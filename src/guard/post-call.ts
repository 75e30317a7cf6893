import { asRefusal, Refusal } from '../core/errors.js';
import { stringifyJson } from '../core/json.js';
import type { Principal } from '../core/principal.js';
import { admit, outputConsult, rememberResult, sanitizedBody, settle } from '../policy/index.js';
import type { Outcome } from '../policy/types.js';
import type { RecordDraft } from '../store/types.js';
import { consult } from './consults/index.js';
import { withheld } from './refusals.js';
import { requireGuard, type ActiveRules, type GuardOptions } from './rules.js';
import { who } from './sessions/access.js';
import { editSession, isCurrent, SessionEdit } from './sessions/edit.js';
import type { Sessions } from './sessions/index.js';
import { asDocument, MAX_RESULT_LENGTH, remember } from './sessions/memory.js';
import { sparingly } from './sessions/readings.js';
import type { Release, SessionChoice, ToolResult } from './types.js';

/** Decides what may leave of a result, and stores what the session learns before it does. */
export class PostCall {
  readonly #admitPart: ReturnType<typeof sparingly>;

  constructor(
    private readonly options: GuardOptions,
    private readonly sessions: Sessions,
  ) {
    this.#admitPart = sparingly(options.store, (release) => this.#admit(release).catch(ran));
  }

  async after(release: Release, { outcome, parts }: ToolResult): Promise<void> {
    if (release.holdResult) await this.derive(release, { outcome });
    else await this.#end(release, { outcome, parts });
  }

  async derive(release: Release, result: ToolResult): Promise<string> {
    const { outcome } = result;
    const derived = await this.#sanitize(release, result);
    if (derived instanceof Refusal) {
      await this.#settle(release, outcome, derived)?.catch(ran);
      throw derived;
    }
    await this.#end(release, { outcome, parts: [derived] });
    return derived;
  }

  beforeBytes(release: Release): Promise<void> | undefined {
    return release.passage.brings ? this.#admitPart(release) : undefined;
  }

  async resume(principal: Principal, choice: SessionChoice, callId: string): Promise<Release> {
    const { id, epoch } = await this.sessions.forCall(principal, choice);
    const lease = await this.options.store.lease(id, callId);
    if (lease?.kind !== 'call' || lease.epoch !== epoch || !lease.shared) throw noSuchCall();
    const { passage, allowedByPerson = false } = lease;
    return releaseOf(
      { callId, session: { id, epoch }, principal, passage, lease: 'shared', allowedByPerson },
      requireGuard(this.options.rules()),
    );
  }

  async #sanitize(
    { passage, maxHeldBytes }: Release,
    { body }: ToolResult,
  ): Promise<string | Refusal> {
    if (passage.delivery.kind !== 'sanitize') return withheld('it was to run without one');
    if (body === undefined || Buffer.byteLength(body) > maxHeldBytes) {
      return withheld(`it is not text of at most ${maxHeldBytes} bytes (max_body_bytes)`);
    }
    const { sanitizer } = passage.delivery;
    try {
      const { dispatcher, rules } = this.options;
      const { policy } = requireGuard(rules());
      const question = outputConsult(policy, passage, body);
      const derived = sanitizedBody(
        await consult(question, { externals: policy.externals, dispatcher }),
      );
      if (derived !== undefined) return derived;
    } catch (error) {
      this.options.log.warn(
        { sanitizer, reason: asRefusal(error).reason },
        'sanitizer gave no answer',
      );
    }
    return withheld(`the sanitizer ${sanitizer} gave no answer`);
  }

  /** Stores how the call went, and what the session learns from a result that may leave. */
  async #end(release: Release, result: ToolResult): Promise<void> {
    try {
      const settling = this.#settle(release, result.outcome);
      if (settling) await settling;
      if (release.passage.brings) await this.#admit(release);
      if (release.passage.evidence) await this.#remember(release, result);
    } catch (error) {
      ran(error);
    }
  }

  /** Gives a promise only if the outcome must be committed before anybody hears of it. */
  #settle(release: Release, outcome: Outcome, refusal?: Refusal): Promise<unknown> | undefined {
    const { store } = this.options;
    const { callId, passage, lease, session } = release;
    const record: RecordDraft = {
      at: Date.now(),
      by: who(release.principal),
      kind: 'outcome',
      event: outcome,
      tool: passage.tool,
      callId,
      cardId: passage.cardId,
      why: refusal?.message,
    };
    if (lease !== 'shared' && passage.effects.length === 0) {
      store.recordLater(session.id, record, lease === 'own' ? callId : undefined);
      return undefined;
    }
    return store.update(
      session.id,
      (current, held) => {
        if (!current || (lease === 'shared' && !held)) throw noSuchCall();
        const edit = new SessionEdit(current, record.by);
        edit.record(record);
        edit.endLease(callId);
        // Once its lease has lapsed, a call is no longer in flight: only a success adds anything.
        if (isCurrent(current, session) && (held ?? outcome === 'completed')) {
          const flow = settle(edit.session.flow, passage, outcome);
          if (flow !== edit.session.flow) edit.set({ flow });
        }
        return { result: undefined, change: edit.change };
      },
      callId,
    );
  }

  #remember({ session, passage, principal }: Release, { outcome, parts }: ToolResult) {
    if (!passage.evidence || !parts || stringifyJson(parts).length > MAX_RESULT_LENGTH) return;
    // An error echoes the model.
    const evidence = outcome === 'completed' ? passage.evidence : { trusted: false, vouches: [] };
    const documents = parts.map(asDocument);
    return editSession(this.options.store, session, who(principal), (edit) => {
      remember(edit, (memory) => rememberResult(memory, passage.tool, evidence, documents));
    });
  }

  async #admit({ session, passage, principal, callId }: Release): Promise<void> {
    const { store, rules } = this.options;
    const { policy } = requireGuard(rules());
    const current = await store.session(session.id);
    if (!isCurrent(current, session)) throw withheld('its session was deleted');
    if (admit(policy, current.flow, passage) === current.flow) return;
    await editSession(store, session, who(principal), (edit) => {
      const flow = admit(policy, edit.session.flow, passage);
      if (flow !== edit.session.flow) edit.flowTo(policy, flow, passage, callId);
    });
  }
}

function noSuchCall(): Refusal {
  return new Refusal('not_found', 'No call with this id awaits its result in this session.');
}

/** An outage after the tool ran must not read as "try again". */
function ran(error: unknown): never {
  if (!(error instanceof Refusal) || error.code !== 'store_unavailable') throw error;
  const feedback = 'The tool ran, but its result cannot be recorded, so it is not delivered.';
  throw new Refusal(error.code, feedback, {
    fields: { executed: true, feedback },
    reason: error.reason,
    cause: error,
  });
}

export function releaseOf(
  {
    callId,
    session,
    principal,
    passage,
    lease,
    allowedByPerson,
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
    allowedByPerson,
    holdResult: kind !== 'stream',
    maxHeldBytes: kind === 'sanitize' ? policy.externals.maxBodyBytes : 0,
    policyDigest: policy.digest,
  };
}
