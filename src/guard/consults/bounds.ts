import type { Readable } from 'node:stream';
import getRawBody from 'raw-body';
import { NoAnswer } from './no-answer.js';

/** Ends at the time-out even if `work` is where it cannot heed its signal, as in a queue. */
export async function withDeadline<T>(
  timeoutMs: number,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  const stopped = new Promise<never>((_resolve, reject) => {
    controller.signal.onabort = () => reject(controller.signal.reason as NoAnswer);
  });
  const stop = () => controller.abort(new NoAnswer(`it took more than ${timeoutMs} ms`));
  const timer = setTimeout(stop, timeoutMs).unref();
  try {
    return await Promise.race([stopped, work(controller.signal)]);
  } finally {
    clearTimeout(timer);
  }
}

export async function readReply(stream: Readable, maxBytes: number): Promise<Buffer> {
  try {
    return await getRawBody(stream, { limit: maxBytes });
  } catch (error) {
    // Destroying an unfinished body is itself reported as an error.
    stream.on('error', () => undefined).destroy();
    if ((error as getRawBody.RawBodyError).type !== 'entity.too.large') throw error;
    throw new NoAnswer(`the reply is over the limit of ${maxBytes} bytes (max_body_bytes)`);
  }
}
