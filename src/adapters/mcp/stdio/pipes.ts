import { once } from 'node:events';
import type { Readable } from 'node:stream';
import {
  killGroup,
  neverOrphan,
  signalGroup,
  startChild,
  type Child,
  type Program,
} from '../../../core/child.js';
import { turnToFlow } from '../../../core/pacing.js';
import { abridge } from '../../../core/text.js';
import { nextBatch } from '../../../http/batching.js';
import type { Meter } from '../../../http/memory.js';
import { TURN_BYTES } from '../../../http/pacing.js';
import { TooLong } from '../../../proxy/messages.js';
import { MAX_MESSAGE_BYTES } from '../server-message.js';
import { Lines, type Dropped } from './lines.js';

/** How long a server has to end after its input does, and again after SIGTERM. */
const GRACE_MS = 1000;
const STDERR_LINE_LENGTH = 1000;
const STDERR_LINES_A_MINUTE = 100;
/** A shorter value of `env` is a switch or a port, and would blank out ordinary words. */
const MIN_SECRET_LENGTH = 8;

export interface PipeEvents {
  /** Whose turns it takes to read much, and where a long line is counted. */
  readonly caller: string;
  readonly meter: Meter;
  /** The next line waits for it. */
  line(line: string | Dropped): Promise<void> | void;
  stderr(line: string): void;
  /** It will say no more. `why` goes on from "The MCP server". */
  lost(why: string): void;
}

/** A server's process, as lines in and lines out. */
export class Pipes {
  readonly closed: Promise<void>;

  static async open(program: Program, events: PipeEvents): Promise<Pipes> {
    return new Pipes(await startChild(program, 'pipe'), program, events);
  }

  private constructor(
    private readonly child: Child,
    { env = {} }: Program,
    private readonly events: PipeEvents,
  ) {
    neverOrphan(child);
    if (child.stderr) readStderr(child.stderr, Object.values(env), events);
    // A descendant that has left the group may hold the pipes open.
    child.once('exit', () => setTimeout(() => this.kill(), GRACE_MS).unref());
    this.closed = Promise.all([once(child, 'close'), this.#read()]).then(() =>
      events.lost(`ended with ${child.signalCode ?? `status ${String(child.exitCode)}`}`),
    );
  }

  /** In JSON a line break can only be white space, and here it would start another message. */
  write(json: string): void {
    const { stdin } = this.child;
    if (stdin.writableLength > MAX_MESSAGE_BYTES) {
      this.#giveUp('does not read its input');
      return;
    }
    if (!stdin.writableCorked) {
      stdin.cork();
      void nextBatch().then(() => stdin.uncork());
    }
    stdin.write(`${json.replace(/[\r\n]/g, ' ')}\n`);
  }

  async close(): Promise<void> {
    this.child.stdin.end();
    const timers = [
      setTimeout(() => signalGroup(this.child, 'SIGTERM'), GRACE_MS),
      setTimeout(() => this.kill(), 2 * GRACE_MS),
    ];
    await this.closed;
    timers.forEach(clearTimeout);
  }

  kill(): void {
    killGroup(this.child);
    for (const pipe of this.child.stdio) pipe?.destroy();
  }

  async #read(): Promise<void> {
    const { events } = this;
    const lines = new Lines(events.meter);
    let sinceTurn = 0;
    try {
      for await (const bytes of this.child.stdout as AsyncIterable<Buffer>) {
        for (const line of lines.read(bytes)) await events.line(line);
        if ((sinceTurn += bytes.length) <= TURN_BYTES) continue;
        sinceTurn = 0;
        await turnToFlow(events.caller);
      }
    } catch (error) {
      // Any other failure is the pipe's, which ends with its process.
      if (error instanceof TooLong) this.#giveUp(`wrote a line of over ${MAX_MESSAGE_BYTES} bytes`);
      else this.kill();
    }
    events.meter(0);
  }

  #giveUp(why: string): void {
    this.events.lost(why);
    this.kill();
  }
}

function readStderr(stderr: Readable, values: readonly string[], events: PipeEvents): void {
  // A value such as a private key comes out a line at a time.
  const secrets = values
    .flatMap((value) => value.split(/\r?\n/))
    .filter(({ length }) => length >= MIN_SECRET_LENGTH);
  // Enough to find whole a secret that starts within what is shown.
  const kept = STDERR_LINE_LENGTH + Math.max(0, ...secrets.map(({ length }) => length));
  let unfinished = '';
  let since = -Infinity;
  let count = 0;

  const pass = (line: string) => {
    if (line.trim() === '') return;
    if (performance.now() - since > 60_000) [since, count] = [performance.now(), 0];
    if (++count > STDERR_LINES_A_MINUTE) return;
    const masked = secrets.reduce(
      (text, secret) => text.replaceAll(secret, '*'.repeat(secret.length)),
      line,
    );
    events.stderr(abridge(masked.trimEnd(), STDERR_LINE_LENGTH));
    if (count === STDERR_LINES_A_MINUTE) events.stderr('(The rest of this minute is left out.)');
  };
  stderr.setEncoding('utf8').on('data', (text: string) => {
    const lines = (unfinished + text).split('\n');
    unfinished = (lines.pop() ?? '').slice(0, kept);
    lines.forEach(pass);
  });
  stderr.on('end', () => pass(unfinished));
}
