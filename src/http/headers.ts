import type { OutgoingHttpHeader } from 'node:http';

const hopByHop = new Set([
  'connection',
  'keep-alive',
  'proxy-authenticate',
  'proxy-authorization',
  'proxy-connection',
  'te',
  'trailer',
  'transfer-encoding',
  'upgrade',
  'http2-settings',
]);

const isAlwaysHopByHop = (name: string) => hopByHop.has(name);

/** Tells the headers that speak of one connection, given that message's `Connection`. */
export function hopByHopTest(connection: string | string[] | undefined): (name: string) => boolean {
  if (connection === undefined || connection === 'keep-alive') return isAlwaysHopByHop;
  const named = new Set(tokensIn(String(connection).toLowerCase()));
  return (name) => hopByHop.has(name) || named.has(name);
}

/** The members of a comma-separated header. */
export function tokensIn(list: string): string[] {
  return list.match(/[^\s,]+/g) ?? [];
}

export function isEncoded(contentEncoding: OutgoingHttpHeader | undefined): boolean {
  return contentEncoding !== undefined && contentEncoding !== 'identity';
}
