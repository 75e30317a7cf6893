import { once } from 'node:events';
import { connect } from 'node:net';
import { onCleanup } from './cleanup.js';

/** A plain socket to a loopback server, for requests that no HTTP client would send. */
export async function openSocket(url) {
  const socket = connect(Number(new URL(url).port), '127.0.0.1').setEncoding('utf8');
  onCleanup(() => socket.destroy());
  await once(socket, 'connect');

  let text = '';
  socket.on('data', (chunk) => (text += chunk)).on('error', () => {});
  const closed = new Promise((resolve) => socket.once('close', () => resolve(text)));
  /** All that has come, once it matches `pattern`. */
  const received = async (pattern) => {
    while (!pattern.test(text)) {
      if (socket.destroyed) throw new Error(`Closed without ${pattern}: ${text}`);
      await Promise.race([new Promise((resolve) => socket.once('data', resolve)), closed]);
    }
    return text;
  };
  return { socket, received, closed };
}

/** A request's head, as it goes on the wire. */
export const rawHead = (...lines) => `${lines.join('\r\n')}\r\n\r\n`;
