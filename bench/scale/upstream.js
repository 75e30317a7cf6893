import { once } from 'node:events';
import { createServer } from 'node:http';
import { Readable } from 'node:stream';

const MEGABYTE = Buffer.alloc(1e6, 'lorem ipsum ');

export const megabytes = (count) => Readable.from(Array(count).fill(MEGABYTE));

export async function countBytes(stream) {
  let bytes = 0;
  for await (const chunk of stream) bytes += chunk.length;
  return bytes;
}

/** Says what reached it, in a form that is also an MCP result; or sends as many `?megabytes` as asked. */
const server = createServer(async (req, res) => {
  const { url, headers } = req;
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
