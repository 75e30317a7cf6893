import type { Readable } from 'node:stream';
import getRawBody from 'raw-body';
import { NoAnswer } from './no-answer.js';

/** Ends at the time-out even if `work` is where it cannot heed its signal, as in a queue. */
export async function withDeadline<T>(
  timeoutMs: number,
  work: (signal: AbortSignal) => Promise<T>,
  caller?: AbortSignal,
): Promise<T> {
  const callerLeft = 'the caller left';
  if (caller?.aborted) throw new NoAnswer(callerLeft);

  const controller = new AbortController();
  const stopped = new Promise<never>((_resolve, reject) => {
    controller.signal.onabort = () => reject(controller.signal.reason as NoAnswer);
  });
  const stop = (why: string) => controller.abort(new NoAnswer(why));
  const onCallerLeft = () => stop(callerLeft);
  const timer = setTimeout(stop, timeoutMs, `it took more than ${timeoutMs} ms`).unref();
  caller?.addEventListener('abort', onCallerLeft);
  try {
    return await Promise.race([stopped, work(controller.signal)]);
  } finally {
    clearTimeout(timer);
    caller?.removeEventListener('abort', onCallerLeft);
  }
}

export function overLimit(what: 'request' | 'reply', maxBytes: number): NoAnswer {
  return new NoAnswer(`the ${what} is over the limit of ${maxBytes} bytes (max_body_bytes)`);
}

export async function readReply(stream: Readable, maxBytes: number): Promise<Buffer> {
  try {
    return await getRawBody(stream, { limit: maxBytes });
  } catch (error) {
    // Destroying an unfinished body is itself reported as an error.
    stream.on('error', () => undefined).destroy();
    const tooLarge = (error as getRawBody.RawBodyError).type === 'entity.too.large';
    throw tooLarge ? overLimit('reply', maxBytes) : error;
  }
}
