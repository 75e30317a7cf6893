import type { ServerResponse } from 'node:http';
import { inTurns } from '../../core/pacing.js';
import { meterFor } from '../../http/memory.js';
import { callerOf } from '../../http/pacing.js';
import type { KeyRing } from '../../identity/key-ring.js';
import { hold, type Answer } from '../../proxy/answer.js';
import { send } from '../../proxy/exchange.js';
import { formatOf, messagesOf } from '../../proxy/messages.js';
import { addGatewayHeaders, addUnlessOwn } from '../../proxy/request-headers.js';
import type { Upstream } from '../../proxy/upstreams.js';
import { SESSION_ID } from './protocol.js';
import { MAX_MESSAGE_BYTES, readInSteps } from './server-message.js';
import type { ServerAnswer, Transport } from './transport.js';

const REVISION = 'mcp-protocol-version';
const MAX_REJECTION_BYTES = 64 * 1024;

/** Streamable HTTP, to a mount's `upstream`. No header of the caller's goes along but the revision. */
export function httpTransport(upstream: Upstream, keyRing: KeyRing): Transport {
  return {
    async send({ mcpSession, req, res }, outgoing) {
      const { method = 'POST', body, repeatable } = outgoing;
      const headers: string[] = [];
      await addGatewayHeaders(headers, req, upstream, keyRing);
      const accept = `${method === 'GET' ? '' : 'application/json, '}text/event-stream`;
      addUnlessOwn(headers, upstream, 'accept', accept);
      addUnlessOwn(headers, upstream, 'accept-encoding', 'identity');
      addUnlessOwn(headers, upstream, 'content-type', body && 'application/json');
      addUnlessOwn(headers, upstream, SESSION_ID, mcpSession);
      addUnlessOwn(headers, upstream, REVISION, req.headers[REVISION]?.toString());
      headers.push(...(outgoing.headers ?? []));
      const request = { upstream, method, path: upstream.path, headers, body, repeatable };
      return readAnswer(await send(request, res), res);
    },
  };
}

async function readAnswer(answer: Answer, res: ServerResponse): Promise<ServerAnswer> {
  const meter = meterFor(res);
  const { status, headers } = answer;
  const heldUpTo = async (maxBytes: number) => {
    const text = await hold(answer, maxBytes, meter);
    return inTurns(callerOf(res.req), readInSteps(text ?? '', meterFor(res)));
  };
  if (status >= 300) {
    const retryAfter = Number(headers['retry-after']);
    const retryAfterSecs = Number.isSafeInteger(retryAfter) ? retryAfter : undefined;
    return {
      kind: 'rejection',
      status,
      retryAfterSecs,
      message: await heldUpTo(MAX_REJECTION_BYTES),
    };
  }
  const id = headers[SESSION_ID];
  const mcpSession = typeof id === 'string' ? id : undefined;
  if (formatOf(answer) === 'events') {
    return { kind: 'stream', mcpSession, messages: messagesOf(answer, MAX_MESSAGE_BYTES, meter) };
  }
  return { kind: 'message', mcpSession, status, message: await heldUpTo(MAX_MESSAGE_BYTES) };
}
