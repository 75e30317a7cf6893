import type { Server, ServerResponse } from 'node:http';
import type { Duplex } from 'node:stream';
import { clearTheWay } from '../core/pacing.js';

/** On all connections together. One read of a socket can bring some thousands. */
const MAX_PIPELINED = 16_384;
const PIPELINED_BYTES = 1024;

/** Node stops reading a connection while this count of its unsent bytes is high. */
interface Queued extends ServerResponse {
  _onPendingData(bytes: number): void;
}

/** A server's open sockets, each with its latest response. It adds no listener to a lone request. */
export class Connections {
  readonly #latest = new Map<Duplex, ServerResponse | undefined>();
  #pipelined = 0;

  constructor(server: Server) {
    server.on('connection', (socket: Duplex) => {
      // Node accepts one connection in each turn.
      clearTheWay();
      this.track(socket);
    });
  }

  track(socket: Duplex, res?: ServerResponse): void {
    if (!this.#latest.has(socket)) socket.once('close', () => this.#latest.delete(socket));
    this.#latest.set(socket, res);
  }

  /** Holds a pipelined request until those before it are answered, and slows its sender down. */
  awaitTurn(res: ServerResponse, serve: () => void): void {
    const { req } = res;
    const { socket } = req;
    // HTTP has a client send again what a closed connection left unanswered.
    if (this.#pipelined >= MAX_PIPELINED) socket.destroy();
    if (socket.destroyed) return;

    const leave = () => this.#pipelined--;
    this.#pipelined++;
    (res as Queued)._onPendingData(PIPELINED_BYTES);
    req.once('close', leave);
    res.once('socket', () => {
      req.off('close', leave);
      leave();
      (res as Queued)._onPendingData(-PIPELINED_BYTES);
      // Other connections go first.
      setImmediate(() => socket.destroyed || serve());
    });
  }

  latestOn(socket: Duplex): ServerResponse | undefined {
    return this.#latest.get(socket);
  }

  /** The responses that are still to be finished. */
  responses(): ServerResponse[] {
    return [...this.#latest].flatMap(([socket, res]) =>
      res && !res.writableFinished && !socket.destroyed ? [res] : [],
    );
  }

  /** Resolves once they have closed, and so once each request has its line in the log. */
  async destroyAll(): Promise<void> {
    await Promise.all(
      [...this.#latest.keys()].map(
        (socket) => new Promise((resolve) => socket.once('close', resolve).destroy()),
      ),
    );
  }
}
