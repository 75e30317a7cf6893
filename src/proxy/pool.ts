import { Client, type Dispatcher } from 'undici';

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
    private readonly options: Client.Options,
  ) {}

  /** `fresh` asks for a new connection. */
  dispatch(
    request: Dispatcher.DispatchOptions,
    handler: Dispatcher.DispatchHandler,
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
