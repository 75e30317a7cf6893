import type { Writable } from 'node:stream';

const MAX_BACKLOG_BYTES = 16 * 1024 * 1024;

export interface BatchedWriter {
  write(line: string): void;
  /** Resolves once `output` has taken every line so far. */
  flushed(): Promise<void>;
}

/**
 * One write for each turn of the event loop. A reader that stalls must neither stop the gateway nor
 * fill its memory, so past a backlog lines are dropped, and counted in the next one that is not.
 */
export function batchedWriter(output: Writable): BatchedWriter {
  let batch: string[] = [];
  let dropped = 0;

  const send = () => {
    const lines = batch;
    batch = [];
    if (output.writableLength > MAX_BACKLOG_BYTES) dropped += lines.length;
    else if (lines.length > 0) {
      if (dropped > 0) lines.unshift(droppedNotice(dropped));
      dropped = 0;
      output.write(lines.join(''));
    }
  };

  return {
    write(line) {
      if (batch.push(line) === 1) setImmediate(send);
    },
    flushed() {
      send();
      return new Promise((resolve) => output.write('', () => resolve()));
    },
  };
}

function droppedNotice(dropped: number): string {
  const msg = 'Log lines were dropped, as their reader fell behind.';
  return `${JSON.stringify({ level: 'warn', time: new Date(), dropped, msg })}\n`;
}
