import type { z } from 'zod';
import type { Answers, Consult, Decision } from './types.js';

type Early = Exclude<Decision, { outcome: 'ask' | 'deny' | 'release' }>;

/** Ends a decision early, from however deep: the call is unfit, or an answer is wanting. */
export class Halt extends Error {
  readonly decision: Early;

  constructor(decision: Early) {
    super(decision.outcome);
    this.decision = decision;
  }
}

export function untilHalted<T>(work: () => T): T | Early {
  try {
    return work();
  } catch (error) {
    if (error instanceof Halt) return error.decision;
    throw error;
  }
}

/** Names the fault and never quotes the answer, which may hold what must not be shown. */
export function badAnswer(consult: Consult, fault: string): Halt {
  const name = consult.kind === 'external' ? 'the outside policy service' : `"${consult.name}"`;
  return new Halt({
    outcome: 'unanswered',
    reason: `The ${consult.kind} answer of ${name} ${fault}.`,
  });
}

/** The checked answer. Without one the decision halts, to be made again once it is there. */
export function answerTo<T>(consult: Consult, shape: z.ZodType<T>, answers: Answers): T {
  if (!answers.has(consult.key)) throw new Halt({ outcome: 'consult', consult });
  const answer = shape.safeParse(answers.get(consult.key));
  if (!answer.success) throw badAnswer(consult, 'does not have the required shape');
  return answer.data;
}
