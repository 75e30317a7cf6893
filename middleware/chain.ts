import { isPromise } from 'node:util/types';
import type { RequestHandler } from 'express';

/**
 * Runs middleware in order, as `Router().use(…)` would, but without matching the path again for
 * each. The first error, thrown, rejected or passed, goes on to the error handlers behind it.
 */
export function chain(stages: readonly RequestHandler[]): RequestHandler {
  return function runStages(req, res, done) {
    let position = 0;
    const fail = (error: unknown) => done(error ?? new Error('A stage failed without a reason.'));
    const next = (error?: unknown): void => {
      const stage = stages[position++];
      if (error || !stage) {
        done(error);
        return;
      }
      try {
        const running: unknown = stage(req, res, next);
        if (isPromise(running)) running.catch(fail);
      } catch (thrown) {
        fail(thrown);
      }
    };
    next();
  };
}
