import type { Socket } from 'node:net';
import type * as undici from 'undici';
import { isLostConnection } from '../http/outbound.js';
import { buildConnector, Client } from '../http/undici.js';

/**
 * The connections to one origin, an undici `Client` each. undici's own `Pool` walks all of its
 * clients for each request and never lets one go: too costly beside thousands of open streams.
 */
export class Pool {
  readonly #busy = new Set<Client>();
  /** The latest used is the next, so that those which are not needed time out. */
  readonly #idle: Client[] = [];

  constructor(
    private readonly origin: string,
    private readonly options: undici.Client.Options,
  ) {}

  /** `fresh` asks for a new connection. */
  dispatch(
    request: undici.Dispatcher.DispatchOptions,
    handler: undici.Dispatcher.DispatchHandler,
    fresh: boolean,
  ): Client {
    const client = (fresh ? undefined : this.#idle.pop()) ?? this.#open();
    this.#busy.add(client);
    client.dispatch(request, handler);
    // A request that undici would not take brings no `drain`.
    if (isUnused(client)) this.#drop(client);
    return client;
  }

  /** Ends the request that `client` carries. Merely aborted, a client would connect again. */
  abort(client: Client, reason: Error): void {
    this.#drop(client);
    void client.destroy(reason);
  }

  async destroy(): Promise<void> {
    await Promise.all([...this.#busy, ...this.#idle].map((client) => client.destroy()));
  }

  #open(): Client {
    const client = new Client(this.origin, this.options);
    return client
      .on('connectionError', () => this.#drop(client))
      .on('disconnect', () => {
        if (isUnused(client)) this.#drop(client);
      })
      .on('drain', () => {
        if (isUnused(client) && this.#busy.delete(client)) this.#idle.push(client);
      });
  }

  #drop(client: Client): void {
    const position = this.#busy.delete(client) ? -1 : this.#idle.indexOf(client);
    if (position !== -1) this.#idle.splice(position, 1);
  }
}

function isUnused(client: Client): boolean {
  return client.stats.size === 0;
}

type Done = (error?: Error | null) => void;

interface Parser {
  onHeadersComplete: (status: number, upgrade: boolean, keepAlive: boolean) => number;
}

/** Opens connections that do not lose an answer for coming early, or after a `100 Continue`. */
export function connector(
  options: undici.buildConnector.BuildOptions,
): undici.buildConnector.connector {
  const connect = buildConnector(options);
  return (target, connected) =>
    connect(target, (...result) => {
      connected(...result);
      const [, socket] = result;
      if (!socket) return;
      readOnAfterFailedWrite(socket);
      skipContinue(socket);
    });
}

/**
 * An upstream that refuses an upload answers and closes. The next write then fails, and Node would
 * destroy the socket with the answer unread. Reading meets the same end, after the answer.
 */
function readOnAfterFailedWrite(socket: Socket): void {
  const write = socket._write.bind(socket);
  const writev = socket._writev?.bind(socket);
  socket._write = (chunk, encoding, done) => write(chunk, encoding, unlessLost(done));
  if (writev) socket._writev = (chunks, done) => writev(chunks, unlessLost(done));
}

function unlessLost(done: Done): Done {
  return (error) => done(error && isLostConnection(error) ? null : error);
}

/**
 * RFC 9110 has a client skip any 1xx that it did not ask for. undici skips all but 100, at which it
 * hangs up, and has no option for it: so its parser is told of a 102 instead.
 */
function skipContinue(socket: Socket): void {
  const key = Object.getOwnPropertySymbols(socket).find((each) => each.description === 'parser');
  const parser = key && (Reflect.get(socket, key) as Parser | null);
  if (!parser) return;
  const complete = parser.onHeadersComplete.bind(parser);
  parser.onHeadersComplete = (status, upgrade, keepAlive) =>
    complete(status === 100 ? 102 : status, upgrade, keepAlive);
}
