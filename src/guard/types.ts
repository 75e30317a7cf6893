import type { Json, JsonObject } from '../core/json.js';
import type { Actor, Principal, SessionEpoch } from '../core/principal.js';
import type { Label, Outcome, ResultPlan } from '../policy/types.js';
import type { RecordDraft } from '../store/types.js';

/**
 * Which session is meant. An agent token always means its own; otherwise `id` names one that
 * exists, `name` one of the principal's that is opened on first use, and neither the default.
 */
export interface SessionChoice {
  readonly id?: string | undefined;
  readonly name?: string;
  /** An absolute path. It becomes the workspace of a session that has none. */
  readonly workspace?: string | undefined;
}

/** Where a fork comes from: the `named` sessions or, if none is known, any with this `prefix`. */
export interface Parents {
  readonly named: readonly string[];
  readonly prefix: string;
}

export interface ToolCall {
  readonly principal: Principal;
  readonly session: SessionChoice;
  /** The principal's own on a tool route; `agent` on every other way in. */
  readonly actor: Actor;
  readonly tool: string;
  /** From `parseJson`, so that numbers keep their digits. */
  readonly arguments: JsonObject;
  /** The folder that the agent is in, if the way in knows. Otherwise the session's workspace. */
  readonly cwd?: string | undefined;
  /** The way in, and whatever else the tool could tell two calls with one subject apart by. */
  readonly via: string;
  readonly canHoldResult: boolean;
  /** The result comes in a later request, which finds the release again by its `callId`. */
  readonly resultComesLater?: boolean;
  /** For a way in whose callers name their own calls. */
  readonly callId?: string;
  readonly caller: Caller;
}

/** The other end of a call that may have to wait for a card. */
export interface Caller {
  /** Counts bytes against its share of memory, until it leaves. Throws if there is no room. */
  hold?(bytes: number): void;
  /** Aborts when the caller leaves. Read only by a call that waits, so it can be made lazily. */
  readonly signal: AbortSignal;
  readonly gone: boolean;
  /** Checks the credential again after a wait. */
  recheck(): Promise<void>;
  /** Wait for the card's whole life, and not just `hold_ms`. */
  readonly patient?: boolean;
}

/** Permission to run a call once. */
export interface Release {
  readonly callId: string;
  readonly session: SessionEpoch;
  readonly principal: Principal;
  readonly passage: ResultPlan;
  /** A result that is held goes whole to `derive`, and none of it leaves. */
  readonly holdResult: boolean;
  /** The most that is worth holding: a longer result is withheld. */
  readonly maxHeldBytes: number;
  /** Of the policy that released it. */
  readonly policyDigest: string;
  /** `shared`: any request may end the call's lease, and only the first to try does. */
  readonly lease: 'none' | 'own' | 'shared';
  /** By a card or a grant, so nobody need ask them again. */
  readonly allowedByPerson: boolean;
}

export interface RunnableRelease extends Release {
  /** What to run the tool with: the call's own object, unless a sanitizer replaced it. */
  readonly arguments: JsonObject;
}

/** Permission to send a released call once more, with the input that its tool asked for. */
export interface Continuation {
  readonly leaseId: string;
  readonly label: Label;
  readonly policyDigest: string;
}

export interface ToolResult {
  readonly outcome: Outcome;
  /** A held result, as text. Absent if it was too large, could not be decoded or never came. */
  readonly body?: string | undefined;
  /** What the model gets of one that is not held: a text or value, or one for each event of a stream. */
  readonly parts?: readonly Json[] | undefined;
}

/** What every way in calls. Each method fails with a `Refusal`; one for a model has `feedback`. */
export interface Guard {
  /** The pre-call check. Waits for a card if it must. */
  before(call: ToolCall): Promise<RunnableRelease>;
  /**
   * The post-call check, once for each release and whatever happened. A streamed result may go
   * ahead of it through `beforeBytes`. A held one that ends here is withheld.
   */
  after(release: Release, result: Omit<ToolResult, 'body'>): Promise<void>;
  /**
   * The same check for a held result. It gives a sanitizer's derivation, which is all that may
   * leave, or fails with `result_withheld`.
   */
  derive(release: Release, result: ToolResult): Promise<string>;
  /**
   * To be awaited before each part of a streamed result leaves, its head included: the session may
   * have been cleared since the last. Undefined when there is nothing to wait for.
   */
  beforeBytes(release: Release): Promise<void> | undefined;
  /** Finds the release of a call whose result comes later, until `after` ends it. */
  resume(principal: Principal, session: SessionChoice, callId: string): Promise<Release>;
  /** Opens a session ahead of its first call. */
  begin(principal: Principal, session: SessionChoice, forkOf?: Parents): Promise<void>;
  /** For a tool that stops to ask its caller for input. */
  openContinuation(release: Release): Promise<Continuation>;
  /** False if the continuation is used or lapsed, or the policy or the label has changed: judge it anew. */
  takeContinuation(release: Release, continuation: Continuation): Promise<boolean>;
  /** Takes an offer, after which the call is to be repeated. */
  takeOffer(
    principal: Principal,
    session: SessionChoice,
    offerId: string,
    caller: Caller,
  ): Promise<void>;
  /** Puts on a session's record what a way in has found out. It never fails. */
  record(
    principal: Principal,
    session: SessionChoice,
    finding: Pick<RecordDraft, 'kind' | 'event' | 'tool' | 'why'>,
  ): Promise<void>;
  /** False only if no call of this tool could be released, whatever its arguments and session. */
  isCallable(tool: string): boolean;
  /** Whether a denial under this policy can carry offers. */
  hasOffers(): boolean;
}

/** What the proxy needs to hand an agent a token for its caller's session. */
export interface SessionOwnership {
  /** The principal's own session by id, or `not_found`. */
  owned(principal: Principal, sessionId: string): Promise<SessionEpoch>;
  /**
   * The session of a conversation that is the principal's, opened if need be. If it is still a
   * former owner's, a new one takes over its taint, and none of its grants.
   */
  ofConversation(principal: Principal, sessionId: string, name: string): Promise<SessionEpoch>;
  /** Deletes the session of a conversation that never began, unless something has come of it. */
  discard(principal: Principal, sessionId: string): Promise<void>;
  /** Whether the policy has `sources`, without which the user's words are not kept. */
  hearsPrompts(): boolean;
  addPrompt(principal: Principal, sessionId: string, text: string): Promise<void>;
  /** Whether an agent token for this session still stands. */
  isLive(session: SessionEpoch): Promise<boolean>;
}
