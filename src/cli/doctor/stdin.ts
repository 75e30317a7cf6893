import { createInterface } from 'node:readline';

const PATIENCE_MS = 2000;

/** The first line with text in it. A script or CI job may leave stdin open and never write. */
export async function readToken({ wait }: { wait: boolean }): Promise<string | undefined> {
  if (process.stdin.isTTY && !wait) return undefined;
  const lines = createInterface({ input: process.stdin });
  const timer = wait ? undefined : setTimeout(giveUp, PATIENCE_MS);
  // One more turn of the loop first: on a busy machine, the timer may overtake a waiting token.
  function giveUp() {
    setImmediate(() => lines.close());
  }
  try {
    for await (const line of lines) {
      const token = line.trim().replace(/^bearer\s+/i, '');
      if (token !== '') return token;
    }
    return undefined;
  } finally {
    clearTimeout(timer);
    process.stdin.destroy();
  }
}
