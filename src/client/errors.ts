import type { Problem } from '../api/schemas.js';

/** The gateway's stable codes, and two for answers that are not the gateway's. */
export type ErrorCode = Problem['error'] | 'unreachable' | 'unexpected_response';

type Facts = Partial<Omit<Problem, 'error'>> & Pick<Problem, 'status' | 'detail'>;

const PASSING_STATUSES = [0, 408, 429, 502, 503, 504];

/** A refusal, an outage, or a gateway that could not be reached (`status` 0). */
export class PosternError extends Error {
  override readonly name = 'PosternError';
  readonly code: ErrorCode;
  readonly status: number;
  /** The problem document, with `requestId` and whichever of `feedback`, `offers`… apply. */
  readonly problem: Facts;
  readonly retryAfterSecs: number | undefined;

  constructor(
    problem: Facts & { error: ErrorCode },
    options: ErrorOptions & { retryAfterSecs?: number | undefined } = {},
  ) {
    super(problem.detail, options);
    this.code = problem.error;
    this.status = problem.status;
    this.problem = problem;
    this.retryAfterSecs = options.retryAfterSecs;
  }

  /** The credential is missing or no longer good. Never true of an outage. */
  get signInAgain(): boolean {
    return this.status === 401;
  }

  /** Nothing is wrong with the request or the credential. Never true once a tool is known to have run. */
  get tryLater(): boolean {
    if (this.problem.executed) return false;
    return PASSING_STATUSES.includes(this.status) || this.code === 'approval_pending';
  }
}

export function unreachable(detail: string, cause?: unknown): PosternError {
  return new PosternError({ status: 0, error: 'unreachable', detail }, { cause });
}

export function unexpected(status: number, detail: string): PosternError {
  return new PosternError({ status, error: 'unexpected_response', detail });
}

/** Reads a failed answer or a `postern.error` event. An upstream's own errors are not problems. */
export function errorFrom(text: string, status: number, headers?: Headers): PosternError {
  const retryAfterSecs = Number(headers?.get('Retry-After')) || undefined;
  const detail = `The answer was ${status}: ${text.slice(0, 200) || 'no body'}`;
  const problem = asProblem(text) ?? { status, detail, error: 'unexpected_response' };
  return new PosternError(problem, { retryAfterSecs });
}

function asProblem(text: string): Problem | undefined {
  try {
    const { error, status, detail, ...rest } = JSON.parse(text) as Record<string, unknown>;
    const fits =
      typeof error === 'string' && typeof status === 'number' && typeof detail === 'string';
    return fits ? ({ ...rest, error, status, detail } as Problem) : undefined;
  } catch {
    return undefined;
  }
}
