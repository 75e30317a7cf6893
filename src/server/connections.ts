import type { Server, ServerResponse } from 'node:http';
import type { Duplex } from 'node:stream';

/** A server's open sockets, each with its latest response. It adds no listener to a request. */
export class Connections {
  readonly #latest = new Map<Duplex, ServerResponse | undefined>();

  constructor(server: Server) {
    server.on('connection', (socket: Duplex) => this.track(socket));
  }

  track(socket: Duplex, res?: ServerResponse): void {
    if (!this.#latest.has(socket)) socket.once('close', () => this.#latest.delete(socket));
    this.#latest.set(socket, res);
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
