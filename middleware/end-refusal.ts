import type { IncomingMessage, ServerResponse } from 'node:http';
import { finished } from 'node:stream';

/** How long a refused caller may go on sending. */
export const LINGER_MS = 2000;
/** A body this small is cheaper to discard than its connection is to open again. */
const SMALL_BODY_BYTES = 64 * 1024;

/** Sends a refusal's body and discards the rest of the request, cutting off a long one. */
export function endRefusal(res: ServerResponse, body: string): void {
  const { req } = res;
  res.setHeader('Content-Length', Buffer.byteLength(body));
  if (hasMuchToSend(req)) answerAndLinger(req, res, body);
  else res.end(body);
  req.resume();
}

function hasMuchToSend({ complete, headers }: IncomingMessage): boolean {
  if (complete) return false;
  return 'transfer-encoding' in headers || Number(headers['content-length']) > SMALL_BODY_BYTES;
}

/**
 * The whole answer leaves at once, but the connection stays for a moment: closing it on unread
 * bytes would reset it, and the caller might never see why.
 */
function answerAndLinger(req: IncomingMessage, res: ServerResponse, body: string): void {
  res.setHeader('Connection', 'close');
  res.write(body);
  const end = () => res.end();
  const timer = setTimeout(end, LINGER_MS);
  res.once('close', () => clearTimeout(timer));
  finished(req, end);
}
