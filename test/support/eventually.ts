import { setTimeout as pause } from 'node:timers/promises';

/** For a change that announces itself by no event: asks until `read` gives something truthy. */
export async function eventually(read, patienceMs = 20_000) {
  for (const deadline = Date.now() + patienceMs; Date.now() < deadline; await pause(20)) {
    const value = await read();
    if (value) return value;
  }
  throw new Error(`Never came true: ${read}`);
}
