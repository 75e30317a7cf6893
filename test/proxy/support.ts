import { once } from 'node:events';
import { request } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { startGateway } from '../support/gateway.js';

export const keys = [
  { id: 'human:ada', token: 'ada', email: 'ada@example.com', roles: ['member'] },
  { id: 'human:bob', token: 'bob', roles: ['member'] },
  { id: 'human:root', token: 'root', roles: ['admin', 'approver'] },
  { id: 'bot', token: 'bot' },
];

/** A gateway before `upstream`. Its `call` and `open` send a path exactly as it is spelled. */
export async function startProxy(upstream, settings = {}, options = {}) {
  const gateway = await startGateway(
    {
      ...settings,
      upstream: { url: upstream.url, ...settings.upstream },
      identity: { keys, ...settings.identity },
    },
    options,
  );
  return { ...gateway, ...clientOf(gateway.url) };
}

export function clientOf(url) {
  /** Starts `METHOD /path`, and leaves its body to the caller. */
  const begin = (line, { as = 'ada', headers = {} } = {}) => {
    const [method, path] = line.split(' ');
    const authorization = as && { authorization: `Bearer ${as}` };
    const req = request(url, {
      method,
      path,
      agent: false,
      headers: { ...authorization, ...headers },
    });
    return req.on('error', () => {});
  };

  /** Resolves at the answer's head. `json` is a value, or its text. */
  const open = async (line, { json = undefined, body = undefined, ...options } = {}) => {
    const req = begin(line, options);
    const sent = typeof json === 'object' ? JSON.stringify(json) : (json ?? body);
    if (json !== undefined) req.setHeader('content-type', 'application/json');
    if (sent !== undefined) req.setHeader('content-length', Buffer.byteLength(sent));
    const [res] = await once(req.end(sent), 'response');
    return res;
  };

  const call = async (line, options = {}) => {
    const res = await open(line, options);
    const bytes = await buffer(res);
    const isJson = /json/.test(res.headers['content-type']) && bytes.length > 0;
    const body = isJson ? JSON.parse(String(bytes)) : undefined;
    return { status: res.statusCode, headers: res.headers, bytes, text: String(bytes), body };
  };

  return { begin, open, call };
}

/** Follows a stream: `until` waits for some text, and `closed` says whether it ended cleanly. */
export function follow(stream) {
  let text = '';
  stream.on('data', (part) => (text += part.toString('latin1'))).on('error', () => {});
  const closed = new Promise((resolve) =>
    stream.on('close', () => resolve({ text, complete: stream.complete })),
  );
  const until = async (expected) => {
    while (!text.includes(expected)) await once(stream, 'data');
    return text;
  };
  return { until, closed };
}

/** The next request that `server` gets, for the test to answer by hand. */
export async function nextRequest({ server }) {
  const [req, res] = await once(server, 'request');
  return { req, res, closed: new Promise((resolve) => res.on('close', resolve)) };
}

export const eventStream = { 'content-type': 'text/event-stream' };

export function lastEventOf(text) {
  const [, data] = /(?:^|\n)event: postern\.error\ndata: (.*)\n\n$/.exec(text) ?? [];
  return data && JSON.parse(data);
}
