import type { ServerResponse } from 'node:http';
import type { StdioSettings } from '../../../config/settings.js';
import { meterFor, meterOn, type MemoryBudget } from '../../../http/memory.js';
import { UpstreamFailure } from '../../../proxy/upstream-failure.js';
import type { Log } from '../../../telemetry/log.js';
import { Inbox } from './inbox.js';
import { ServerProcess, type Launch } from './server-process.js';

/** The processes of one mount. A key says whose each is. */
export class ProcessPool {
  /** Each holds a place until it has ended, or another waits to take that place. */
  readonly #placed = new Set<ServerProcess>();
  readonly #byKey = new Map<string, ServerProcess>();
  readonly #listeners = new Map<string, Inbox[]>();
  #closed = false;

  constructor(private readonly log: Log) {}

  find(key: string): ServerProcess | undefined {
    const found = this.#byKey.get(key);
    return found?.isEnding ? undefined : found;
  }

  get(
    key: string,
    owner: string,
    settings: StdioSettings,
    greeting: () => Launch['greeting'],
    budget: MemoryBudget | undefined,
  ): ServerProcess {
    const found = this.find(key);
    const isCurrent = found?.runsUnder(settings);
    if (!isCurrent || !found?.isBusy) this.#requireShare(owner, settings);
    if (found && isCurrent) return found;

    const holding = { share: settings.shared ? settings.name : owner, bytes: 0, counted: 0 };
    // After a reload has changed the mount, the old process finishes what it has begun.
    const started = new ServerProcess({
      settings,
      owner,
      log: this.log,
      greeting: greeting(),
      meter: () => (budget ? meterOn(budget, holding) : () => undefined),
      listeners: () => this.#listeners.get(key) ?? [],
      after: found && !found.isBusy ? this.#evict(found) : this.#makeRoom(settings),
    });
    this.#placed.add(started);
    this.#byKey.set(key, started);
    void started.ended.then(() => {
      this.#placed.delete(started);
      if (this.#byKey.get(key) === started) this.#byKey.delete(key);
    });
    return started;
  }

  listen(key: string, res: ServerResponse): Inbox {
    const inbox = new Inbox(meterFor(res));
    const listeners = this.#listeners.get(key) ?? [];
    this.#listeners.set(key, listeners);
    listeners.push(inbox);
    this.find(key)?.listenerCame(inbox);
    res.once('close', () => {
      inbox.fail(new UpstreamFailure(new Error('the caller left'), false));
      listeners.splice(listeners.indexOf(inbox), 1);
      if (listeners.length > 0) return;
      this.#listeners.delete(key);
      this.find(key)?.listenersLeft();
    });
    return inbox;
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.#placed].map((each) => each.end()));
  }

  /** A busy process cannot give way, so a quarter of the places are kept from any one principal. */
  #requireShare(owner: string, { max_processes: limit }: StdioSettings): void {
    const share = Math.max(1, Math.floor(limit * 0.75));
    if (this.#ownedBy(owner).filter(({ isBusy }) => isBusy).length < share) return;
    throw noProcess(
      `Your share of this MCP server's processes, ${share}, is busy (max_processes).`,
    );
  }

  #ownedBy(owner: string): ServerProcess[] {
    return [...this.#placed].filter(({ launch }) => launch.owner === owner);
  }

  /** At the limit, an idle process gives way: the least missed, of the principal who has most. */
  #makeRoom({ max_processes: limit }: StdioSettings): Promise<void> | undefined {
    if (this.#closed) throw noProcess('The gateway is shutting down.');
    if (this.#placed.size < limit) return undefined;
    const held = ({ isEnding, launch }: ServerProcess) =>
      isEnding ? this.#placed.size + 1 : this.#ownedBy(launch.owner).length;
    const worth = ({ launch }: ServerProcess) => Math.min(launch.listeners().length, 1);
    const [spare] = [...this.#placed]
      .filter(({ isBusy }) => !isBusy)
      .sort((a, b) => held(b) - held(a) || worth(a) - worth(b) || a.usedAt - b.usedAt);
    if (spare) return this.#evict(spare);
    throw noProcess(`All ${limit} processes of this MCP server are busy (max_processes).`);
  }

  #evict(spare: ServerProcess): Promise<void> {
    this.#placed.delete(spare);
    return spare.end();
  }
}

function noProcess(why: string): UpstreamFailure {
  const detail = `${why} The request did not run.`;
  return new UpstreamFailure(new Error(why), false, ['upstream_unavailable', detail]);
}
