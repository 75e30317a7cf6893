import cluster from 'node:cluster';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { packagePath } from '../../config/package-path.js';
import { ConfigError, messageOf } from '../../core/errors.js';
import { standardLog, type Log } from '../../telemetry/log.js';
import { openChannel, type Ask } from './channel.js';
import type { Plan } from './plan.js';
import type { Notice, PrimarySide, WorkerSide } from './worker.js';

/** A worker that cannot start, as while the store is down, must not be forked without pause. */
const RETRY_MS = 1000;

export interface Worker {
  readonly ask: Ask<WorkerSide>;
  readonly ended: Promise<unknown>;
  /** Drains it, and kills it if that takes longer than `withinMs`. */
  stop(withinMs: number): Promise<void>;
}

export interface PoolOptions {
  readonly log: Log;
  readonly plan: () => Plan;
  readonly answers: Omit<PrimarySide, 'join'>;
}

/** Keeps a number of workers running. */
export class Pool {
  /** Those that have been given a plan. */
  readonly joined = new Set<Worker>();
  readonly #all = new Set<Worker>();
  readonly #env = { POSTERN_PRIMARY_ID: randomUUID() };
  #stopping = false;

  constructor(private readonly options: PoolOptions) {
    cluster.setupPrimary({
      exec: packagePath('dist/src/cli/main.js'),
      args: ['--worker'],
      serialization: 'advanced',
      stdio: ['ignore', 'pipe', 'inherit', 'ipc'],
    });
  }

  /** Resolves once all listen, with what one of them had to say. */
  async start(count: number): Promise<Notice[]> {
    const forked = Array.from({ length: count }, () => this.#fork());
    const [notices = []] = await Promise.all(forked.map(({ started }) => started));
    for (const { worker } of forked) void this.#replaceWhenEnded(worker);
    return notices;
  }

  async stop(withinMs: number): Promise<void> {
    this.#stopping = true;
    await Promise.all([...this.#all].map((worker) => worker.stop(withinMs)));
  }

  async #replaceWhenEnded(first: Worker): Promise<void> {
    const { log } = this.options;
    for (let ended = first.ended; ;) {
      const how = await ended;
      if (this.#stopping) return;
      log.error(how, 'A worker ended. Another takes its place.');
      const { worker, started } = this.#fork();
      ended = started.then(
        () => worker.ended,
        async (error: unknown) => {
          await Promise.all([worker.stop(0), sleep(RETRY_MS)]);
          return { reason: messageOf(error) };
        },
      );
    }
  }

  #fork(): { worker: Worker; started: Promise<Notice[]> } {
    const child = cluster.fork(this.#env);
    // As when the system has no room for a process. `close` follows.
    child.on('error', () => undefined);
    if (child.process.stdout) relayLines(child.process.stdout);
    const ended = new Promise((resolve) =>
      child.process.once('close', (code, signal) => {
        this.#all.delete(worker);
        this.joined.delete(worker);
        resolve({ pid: child.process.pid, code, signal });
      }),
    );

    const ask = openChannel<PrimarySide, WorkerSide>(child, {
      ...this.options.answers,
      join: () => {
        this.joined.add(worker);
        child.emit('join', ask('start', this.options.plan()));
      },
    });
    const worker: Worker = {
      ask,
      ended,
      stop: async (withinMs) => {
        const kill = () => child.process.kill('SIGKILL');
        const timer = setTimeout(kill, this.joined.has(worker) ? withinMs : 0);
        ask('stop').catch(() => undefined);
        await ended;
        clearTimeout(timer);
      },
    };
    this.#all.add(worker);

    const started = Promise.race([
      once(child, 'join').then(([starting]) => starting as Promise<Notice[]>),
      ended.then(() => Promise.reject(new ConfigError('A worker ended as it started.'))),
    ]).then((notices) => {
      this.options.log.info({ pid: child.process.pid }, 'A worker has started.');
      return notices;
    });
    return { worker, started };
  }
}

/** Long writes of several processes to one pipe would be mixed, so whole lines go through here. */
function relayLines(output: Readable): void {
  let partial = '';
  output.setEncoding('utf8').on('data', (text: string) => {
    const end = text.lastIndexOf('\n') + 1;
    if (end > 0) standardLog().write(partial + text.slice(0, end));
    partial = (end > 0 ? '' : partial) + text.slice(end);
  });
}
