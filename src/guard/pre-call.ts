import { randomUUID } from 'node:crypto';
import { digestInSteps } from '../core/digest.js';
import { writeJson } from '../core/json-writer.js';
import { canonicalJson } from '../core/json.js';
import { inTurns } from '../core/pacing.js';
import { decide, isTainted, rememberArguments } from '../policy/index.js';
import type { Decision, Released } from '../policy/types.js';
import type { Session } from '../store/types.js';
import { subjectDigestOf } from './approvals/cards.js';
import { summarize } from './approvals/summary.js';
import { Attempt } from './attempt.js';
import { holdBack, type Judge, type Rule } from './judge.js';
import { releaseOf } from './post-call.js';
import { requireGuard, type ActiveRules, type GuardOptions } from './rules.js';
import type { SessionEdit } from './sessions/edit.js';
import type { Sessions } from './sessions/index.js';
import { remember } from './sessions/memory.js';
import type { RunnableRelease, ToolCall } from './types.js';

export async function preCall(
  { options, sessions, judge }: { options: GuardOptions; sessions: Sessions; judge: Judge },
  toolCall: ToolCall,
): Promise<RunnableRelease> {
  const { principal, tool, actor, cwd, canHoldResult, caller } = toolCall;
  requireGuard(options.rules());
  const naming = inTurns(principal.id, namesOf(toolCall), () => caller.gone);
  const { subject, key } = naming instanceof Promise ? await naming : naming;
  const session = await sessions.forCall(principal, toolCall.session);
  const attempt = new Attempt({
    principal,
    session,
    caller,
    subject,
    offers: judge.offers,
    attended: sessions.isAttended(session),
    callId: toolCall.callId ?? randomUUID(),
    call: { tool, arguments: toolCall.arguments, key, actor, cwd, canHoldResult },
  });
  return judge.run(attempt, callRule(attempt, toolCall), { known: session });
}

function* namesOf({ tool, via, cwd, arguments: args }: ToolCall) {
  const subject = yield* writeJson(args, true);
  const key = yield* digestInSteps(JSON.stringify([tool, via, ...(cwd ? [cwd] : [])]), subject);
  return { subject, key };
}

function callRule(attempt: Attempt, toolCall: ToolCall): Rule<RunnableRelease> {
  // A trial and its commit mostly see one state, and a decision may have parsed a long script.
  let last: { session: Session; rules: ActiveRules; decision: Decision } | undefined;

  const rule: Rule<RunnableRelease> = (edit, rules) => {
    const { state, session } = edit;
    const grants = attempt.lastingGrants?.concat(state.grants);
    const decision =
      last?.session === edit.session && last.rules === rules
        ? last.decision
        : decide(
            rules.policy,
            grants ? { ...state, grants } : state,
            attempt.callUnder(rules),
            attempt.answers,
          );
    last = decision.outcome === 'release' ? { session: edit.session, rules, decision } : undefined;

    if (decision.outcome === 'ask' && session.workspace && !attempt.lastingGrants) {
      return { grantsOf: session };
    }
    if (decision.outcome !== 'release') return holdBack(edit, attempt, decision, rules);
    if (dropMisleadingCards(edit, attempt, decision)) return rule(edit, rules);
    return { done: release(edit, attempt, decision, rules, toolCall) };
  };
  return rule;
}

/** An allow covers only what its card showed, whatever a sanitizer answers this time. */
function dropMisleadingCards(edit: SessionEdit, attempt: Attempt, decision: Released): boolean {
  const misleading = edit
    .cardsFor(attempt.call.key, 'allowed')
    .filter((card) => card.subjectDigest !== subjectDigestOf(decision.arguments));
  for (const card of misleading) edit.endCard(card, 'superseded', 'The arguments have changed.');
  return misleading.length > 0;
}

function release(
  edit: SessionEdit,
  attempt: Attempt,
  decision: Released,
  rules: ActiveRules,
  toolCall: ToolCall,
): RunnableRelease {
  const { call } = attempt;
  const { spentCovers } = decision;

  // Spent even if a grant would have sufficed, so that its other waiters do not run too.
  const allowed = edit.cardsFor(call.key, 'allowed');
  for (const card of allowed) edit.endCard(card, 'run');
  for (const card of edit.cardsFor(call.key, 'pending')) {
    edit.endCard(card, 'superseded', 'The call no longer needs it.');
  }
  if (spentCovers.length > 0) {
    edit.set({ covers: edit.session.covers.filter(({ id }) => !spentCovers.includes(id)) });
  }

  const card = allowed.at(-1);
  const passage = card ? { ...decision.passage, cardId: card.id } : decision.passage;
  const unsafe = !decision.safe || passage.effects.length > 0;
  const callId = toolCall.callId ?? card?.callId ?? attempt.callId;
  const rewritten =
    decision.arguments === call.arguments ? undefined : canonicalJson(decision.arguments);
  const why = whyReleased(decision);
  const { tool, callKey, subject } = attempt.facts(rewritten);
  const summary = () => summarize(call.tool, { arguments: decision.arguments });
  // A long text sorts before the path or recipient that it is for, and pushes it out of the record.
  const isCut = subject !== (rewritten ?? attempt.subject);
  edit.record({
    kind: 'decision',
    event: 'allowed',
    why,
    tool,
    callId,
    cardId: card?.id,
    subject,
    callKey,
    mutating: unsafe || undefined,
    summary: unsafe && isCut ? summary() : undefined,
  });
  if (passage.evidence && isTainted(rules.policy, edit.session.flow)) {
    remember(edit, (memory) => rememberArguments(memory, decision.arguments));
  }
  edit.flowTo(rules.policy, decision.flow, passage, callId, summary);

  // The lease makes the release durable, and leaves a trace if its outcome never comes.
  const lease = toolCall.resultComesLater ? 'shared' : unsafe || card ? 'own' : 'none';
  const allowedByPerson = card !== undefined || decision.usedGrants.length > 0;
  if (lease !== 'none') {
    const expiresAt = edit.now + rules.settings.call_ttl_ms;
    const shared = lease === 'shared';
    edit.addLease({
      kind: 'call',
      id: callId,
      epoch: edit.session.epoch,
      expiresAt,
      passage,
      shared,
      allowedByPerson,
    });
  }
  const { principal, session } = attempt;
  const released = releaseOf(
    { callId, session, principal, passage, lease, allowedByPerson },
    rules,
  );
  return Object.assign(released, { arguments: decision.arguments });
}

function whyReleased({ safe, sourced, spentCovers, usedGrants }: Released): string {
  const coveredBy = [...spentCovers, ...usedGrants];
  if (coveredBy.length > 0) return `Covered by ${coveredBy.join(', ')}.`;
  if (sourced) return 'Every value has a source.';
  return safe ? 'The call is safe.' : 'The policy asks nothing more.';
}
