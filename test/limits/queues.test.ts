import { once } from 'node:events';
import { RECHECKS, Slots } from '../../src/identity/slots.js';
import { eventually } from '../support/eventually.js';
import { startGateway } from '../support/gateway.js';
import { startServer } from '../support/servers.js';
import { openSocket, rawHead } from '../support/sockets.js';

describe('pipelined requests', () => {
  async function pipelineTo(handler, text) {
    const upstream = await startServer(handler);
    const { url, server } = await startGateway({
      upstream: { url: upstream.url },
      route: [{ match: '/open/{n}', public: true }],
    });
    const accepted = once(server, 'connection');
    const client = await openSocket(url);
    client.socket.write(text);
    return { ...client, accepted: (await accepted)[0] };
  }
  const get = (n) => rawHead(`GET /open/${n} HTTP/1.1`, 'Host: a');

  test('are served one at a time, in order, with their bodies', async () => {
    const numbers = Array.from({ length: 200 }, (_, n) => `<${n}>`.padEnd(1000));
    const post = (body) =>
      rawHead('POST /open/1 HTTP/1.1', 'Host: a', `Content-Length: ${body.length}`) + body;
    let [open, most] = [0, 0];
    const { received } = await pipelineTo((req, res) => {
      most = Math.max(most, ++open);
      req.on('end', () => open--).pipe(res);
    }, numbers.map(post).join(''));
    expect((await received(/<199>/)).match(/<\d+>/g)).toEqual(numbers.map((n) => n.trim()));
    expect(most).toBe(1);
  });

  test('are not read far ahead of their answers', async () => {
    const held = [];
    const { accepted } = await pipelineTo((_req, res) => held.push(res), get(1).repeat(100_000));
    for (let answered = 0; answered < 5; answered++) {
      (await eventually(() => held[answered])).end();
    }
    expect(accepted.destroyed).toBe(false);
    expect(accepted.bytesRead).toBeLessThanOrEqual(128 * 1024);
  });

  test('end with their caller', async () => {
    const held = [];
    const { socket } = await pipelineTo((_req, res) => held.push(res), get(1) + get(2));
    await eventually(() => held.length === 1);
    socket.destroy();
    await once(held[0], 'close');
    expect(held.map((res) => res.writableEnded)).toEqual([false]);
  });
});

test('slots go round the lanes, rechecks have every other, and the longest lane is shed', async () => {
  const slots = new Slots(1, 5);
  expect([slots.takeIfFree(), slots.takeIfFree()]).toEqual([true, false]);
  const events = [];
  const waits = ['a1', 'a2', 'a3', 'a4', 'a5', 'b1', 'c1', 'r1', 'r2'].map(async (name) => {
    const hasSlot = await slots.wait(name[0] === 'r' ? RECHECKS : name[0]);
    events.push(hasSlot ? name : `no ${name}`);
    if (hasSlot) slots.giveBack();
  });
  slots.giveBack();
  await Promise.all(waits);
  expect(events).toEqual(['no a5', 'no a4', 'r1', 'a1', 'r2', 'b1', 'c1', 'a2', 'a3']);
  expect([slots.takeIfFree(), slots.takeIfFree()]).toEqual([true, false]);
});
