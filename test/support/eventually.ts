import { setTimeout as pause } from 'node:timers/promises';

const PATIENCE_MS = 20_000;

/** For a change that announces itself by no event: asks until `read` gives something truthy. */
export async function eventually(read) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await pause(20)) {
    const value = await read();
    if (value) return value;
  }
  throw new Error(`Never came true: ${read}`);
}
