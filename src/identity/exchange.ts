import type { Dispatcher } from 'undici';
import { endOfTurn } from '../proxy/turn.js';
import { isLostConnection } from '../proxy/upstream-failure.js';

export interface Question extends Pick<Dispatcher.DispatchOptions, 'origin' | 'path' | 'method'> {
  readonly headers: Record<string, string | undefined>;
  readonly body?: string;
}

export interface Reply {
  readonly status: number;
  /** Empty unless the status is 2xx. */
  readonly body: Buffer;
}

const MAX_REPLY_BYTES = 1024 * 1024;
const MAX_ATTEMPTS = 3;

export const isSuccess = (status: number) => status >= 200 && status < 300;

/**
 * One small request that is safe to repeat, finished or failed within `timeoutMs` from connecting
 * to the last byte. A redirect is a reply like any other.
 */
export function exchange(
  dispatcher: Dispatcher,
  question: Question,
  timeoutMs: number,
): Promise<Reply> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let status = 0;
    let bytes = 0;
    let attempts = 1;
    let running: Dispatcher.DispatchController | undefined;
    let failure: Error | undefined;

    const fail = (error: Error) => {
      failure ??= error;
      clearTimeout(timer);
      reject(failure);
    };
    const abort = (message: string) => {
      const error = new Error(message);
      fail(error);
      running?.abort(error);
    };
    const timer = setTimeout(abort, timeoutMs, 'timed out');

    const handler: Dispatcher.DispatchHandler = {
      onRequestStart(controller) {
        running = controller;
        if (failure) controller.abort(failure);
      },
      onResponseStart(_controller, statusCode) {
        status = statusCode;
      },
      onResponseData(_controller, chunk) {
        if (!isSuccess(status)) return;
        bytes += chunk.length;
        if (bytes > MAX_REPLY_BYTES) abort(`the answer is over ${MAX_REPLY_BYTES} bytes`);
        else chunks.push(chunk);
      },
      onResponseEnd() {
        clearTimeout(timer);
        resolve({ status, body: Buffer.concat(chunks) });
      },
      onResponseError(_controller, error) {
        running = undefined;
        const unanswered = !failure && status === 0 && isLostConnection(error);
        if (unanswered && attempts++ < MAX_ATTEMPTS) setImmediate(send);
        else fail(error);
      },
    };
    const send = () => dispatcher.dispatch(question, handler);
    void endOfTurn().then(send);
  });
}
