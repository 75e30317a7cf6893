import { Refusal } from '../../core/errors.js';
import { isJsonObject, withMembers } from '../../core/json.js';
import { saysFailed, UpstreamFailure } from '../../proxy/upstream-failure.js';
import { EventRelay } from './event-relay.js';
import type { ReplyFilter } from './filters/reply-filter.js';
import { errorCodes } from './protocol.js';
import { responseText } from './replies.js';
import type { McpRequest } from './request.js';
import { answers, unreadable } from './server-message.js';
import type { MessageStream, OneMessage, Outgoing, Rejection } from './transport.js';

/** Sends a request upstream, and delivers what `filter` lets through of the answer. */
export async function relay(
  mcp: McpRequest,
  outgoing: Outgoing,
  filter: ReplyFilter,
): Promise<void> {
  try {
    const answer = await mcp.send(outgoing, filter.context);
    if (answer.kind === 'rejection') await relayRejection(mcp, answer, filter);
    else await relayAnswer(mcp, answer, filter);
  } catch (error) {
    await filter.abandon(error instanceof UpstreamFailure && !error.sent ? 'failed' : 'unknown');
    throw error;
  }
}

async function relayAnswer(
  mcp: McpRequest,
  answer: OneMessage | MessageStream,
  filter: ReplyFilter,
): Promise<void> {
  mcp.adoptSession(answer.mcpSession);
  if (answer.kind === 'stream') return new EventRelay(mcp, filter).run(answer.messages);
  const { message } = answer;
  const { request } = filter.context;
  if (!request) mcp.reply(answer.status);
  else if (message && answers(message, request.sentAs))
    await mcp.deliver(await filter.response(message));
  else throw unreadable();
}

/** The status reaches the client, which acts on it: after a 404 it opens a new MCP session. */
export async function relayRejection(
  mcp: McpRequest,
  answer: Rejection,
  filter: ReplyFilter,
): Promise<void> {
  const { status, message, retryAfterSecs } = answer;
  await filter.abandon(saysFailed(status) ? 'failed' : 'unknown');
  // Either would lead the client to the server itself, or to its sign-in.
  if (status < 400 || status === 401) {
    const mend = status === 401 ? 'headers' : 'url';
    throw new Refusal(
      'upstream_unavailable',
      `The MCP server answered ${status}. The operator must check the mount's upstream.${mend}.`,
    );
  }
  const given = message?.value.error;
  const error = withMembers(
    { code: errorCodes.internal, message: `The MCP server answered ${status}.` },
    isJsonObject(given) ? await filter.rejection(given) : {},
  );
  if (mcp.res.headersSent) return;
  if (retryAfterSecs !== undefined) mcp.res.setHeader('retry-after', retryAfterSecs);
  if (status === 405) mcp.res.setHeader('allow', 'POST');
  mcp.reply(status, responseText(filter.context.request?.id, { error }));
}
