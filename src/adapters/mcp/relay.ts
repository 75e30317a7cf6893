import { Refusal } from '../../core/errors.js';
import { isJsonObject } from '../../core/json.js';
import { hold, type Answer } from '../../proxy/forward.js';
import { saysFailed } from '../../proxy/tool-run.js';
import { UpstreamFailure } from '../../proxy/upstream-failure.js';
import { EventRelay } from './event-relay.js';
import { MAX_MESSAGE_BYTES, unreadable } from './events.js';
import { errorCodes } from './protocol.js';
import { responseText } from './replies.js';
import { answers, readServerMessage } from './server-message.js';
import type { Screen } from './thread.js';
import type { Outgoing, Visit } from './visit.js';

const eventStream = /^text\/event-stream\b/i;
const MAX_REJECTION_BYTES = 64 * 1024;

/** Sends a request upstream, and delivers what `screen` lets through of the answer. */
export async function relay(visit: Visit, outgoing: Outgoing, screen: Screen): Promise<void> {
  try {
    const answer = await visit.send(outgoing);
    await (answer.status >= 300 ? relayRejection : relayAnswer)(visit, answer, screen);
  } catch (error) {
    await screen.abandon(error instanceof UpstreamFailure && !error.sent ? 'failed' : 'unknown');
    throw error;
  }
}

async function relayAnswer(visit: Visit, answer: Answer, screen: Screen): Promise<void> {
  visit.adoptSession(answer);
  if (eventStream.test(String(answer.headers['content-type']))) {
    return new EventRelay(visit, screen).run(answer);
  }
  const message = readServerMessage((await hold(answer, MAX_MESSAGE_BYTES)) ?? '');
  const { request } = screen.thread;
  if (!request) visit.reply(answer.status);
  else if (message && answers(message, request.sentAs))
    visit.reply(200, await screen.response(message));
  else throw unreadable();
}

/** The status reaches the client, which acts on it: after a 404 it opens a new MCP session. */
async function relayRejection(visit: Visit, answer: Answer, screen: Screen): Promise<void> {
  const { status, headers } = answer;
  const text = await hold(answer, MAX_REJECTION_BYTES);
  await screen.abandon(saysFailed(status) ? 'failed' : 'unknown');
  // Either would lead the client to the server itself, or to its sign-in.
  if (status < 400 || status === 401) {
    const mend = status === 401 ? 'headers' : 'url';
    throw new Refusal(
      'upstream_unavailable',
      `The MCP server answered ${status}. The operator must check the mount's upstream.${mend}.`,
    );
  }
  const given = readServerMessage(text ?? '')?.value.error;
  const error = {
    code: errorCodes.internal,
    message: `The MCP server answered ${status}.`,
    ...(isJsonObject(given) && (await screen.rejection(given))),
  };
  if (visit.res.headersSent) return;
  const retryAfter = Number(headers['retry-after']);
  if (Number.isSafeInteger(retryAfter)) visit.res.setHeader('retry-after', retryAfter);
  if (status === 405) visit.res.setHeader('allow', 'POST');
  visit.reply(status, responseText(screen.thread.request?.id, { error }));
}
