import { once } from 'node:events';
import { createServer } from 'node:http';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';

const MEGABYTE = Buffer.alloc(1e6, 'lorem ipsum ');

export const megabytes = (count) => Readable.from(Array(count).fill(MEGABYTE));

export async function countBytes(stream) {
  let bytes = 0;
  for await (const chunk of stream) bytes += chunk.length;
  return bytes;
}

/** By path: what a case has it answer instead, given the request's body. */
export const answers = new Map();

/** Says what reached it, in a form that is also an MCP result; or sends as many `?megabytes` as asked. */
const server = createServer(async (req, res) => {
  const { url, headers } = req;
  if (answers.has(url)) {
    const answer = answers.get(url)(await text(req));
    const isEvents = typeof answer === 'string';
    res.setHeader('content-type', isEvents ? 'text/event-stream' : 'application/json');
    return res.end(isEvents ? answer : JSON.stringify(answer));
  }
  const bytes = await countBytes(req);
  const size = new URL(url, 'http://upstream').searchParams.get('megabytes');
  if (size) return megabytes(Number(size)).pipe(res);
  const result = { content: [], url, bytes, user: headers['x-postern-user'] };
  res.setHeader('content-type', 'application/json');
  res.end(JSON.stringify({ jsonrpc: '2.0', id: 1, result }));
});
server.keepAliveTimeout = 0;
server.on('connection', (socket) => socket.unref());
await once(server.listen(0, '127.0.0.1').unref(), 'listening');

export const upstream = `http://127.0.0.1:${server.address().port}`;
