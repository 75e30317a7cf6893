import { readdirSync } from 'node:fs';
import { serve } from '../support/served.js';

const probe = new URL('heap-probe.mjs', import.meta.url);
const env = { NODE_OPTIONS: `--max-old-space-size=256 --import=${probe}` };

/** Keeps one `postern serve` running, as systemd would, and counts the exits it did not ask for. */
export class Supervisor {
  crashes = 0;
  /** The process, once it listens. Clients wait here, so none calls a port that it has left. */
  running;
  #all = [];

  constructor(config) {
    this.config = config;
    this.running = this.#start();
  }

  async #start() {
    const process = { ...(await serve(this.config, { env })), probes: 0, ended: false };
    this.#all.push(process);
    process.child.once('exit', () => {
      if (process.ended) return;
      this.crashes++;
      this.running = this.#start();
    });
    return process;
  }

  async signal(name) {
    (await this.running).child.kill(name);
  }

  /** Gives its exit code. */
  async stop(signal) {
    const process = await this.running;
    process.ended = true;
    process.child.kill(signal);
    return (await process.exited).code;
  }

  async restart(signal, meanwhile = () => {}) {
    const stopped = this.stop(signal);
    // After `stop` has taken the old one, and before any client asks again.
    await (this.running = stopped.then(meanwhile).then(() => this.#start()));
  }

  /** Ends it for good, whatever state the test has left it in. */
  dismiss() {
    for (const process of this.#all) process.ended = true;
  }

  get stdout() {
    return this.#all.map(({ output }) => output.stdout).join('');
  }

  get stderr() {
    return this.#all.map(({ output }) => output.stderr).join('');
  }

  async descriptors() {
    return readdirSync(`/proc/${(await this.running).child.pid}/fd`).length;
  }

  /** The heap and buffers that outlive a full collection. */
  async heldMiB() {
    const process = await this.running;
    process.child.kill('SIGUSR2');
    const [, bytes] = await process.printed(
      new RegExp(`"probe":${++process.probes},"bytes":(\\d+)}`),
    );
    return Math.round(bytes / 2 ** 20);
  }
}
