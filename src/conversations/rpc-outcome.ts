import { isJsonObject, type Json } from '../core/json.js';
import { inTurns } from '../core/pacing.js';
import { countAnswer, type Answer } from '../proxy/answer.js';
import { readerFor, TooLong, type StreamPart } from '../proxy/messages.js';
import type { Listener } from './announcements.js';
import { parseMessage } from './items.js';

const INTERNAL_ERROR = -32603;

/**
 * JSON-RPC refuses inside a 200. Reads an answer's first message, and gives the status that HTTP
 * would have used, with the answer as if nothing had been read.
 */
export async function rpcOutcome(
  answer: Answer,
  { maxBytes, meter, owner }: Listener,
): Promise<[number, Answer]> {
  if (answer.status !== 200) return [answer.status, answer];
  const partsIn = readerFor(answer, maxBytes);
  const taken: Buffer[] = [];
  let first: StreamPart | undefined;
  let held = 0;
  try {
    do {
      const bytes = await answer.read();
      if (bytes) taken.push(bytes);
      countAnswer(meter, (held += bytes?.length ?? 0));
      [first] = partsIn(bytes, answer.finished);
    } while (first === undefined && !answer.finished);
  } catch (error) {
    if (!(error instanceof TooLong)) throw error;
  }
  const parsed = typeof first === 'object' && (await inTurns(owner.id, parseMessage(first.data)));
  meter(0);
  return [parsed ? statusOf(parsed.value) : 200, givenBack(answer, taken)];
}

function statusOf(message: Json): number {
  if (!isJsonObject(message) || !isJsonObject(message.error)) return 200;
  return message.error.code === INTERNAL_ERROR ? 500 : 400;
}

function givenBack(answer: Answer, taken: Buffer[]): Answer {
  const { status, statusText, headers } = answer;
  return {
    status,
    statusText,
    headers,
    get trailers() {
      return answer.trailers;
    },
    get ready() {
      return taken.length > 0 || answer.ready;
    },
    get finished() {
      return taken.length === 0 && answer.finished;
    },
    read: async () => (taken.length > 0 ? Buffer.concat(taken.splice(0)) : answer.read()),
  };
}
