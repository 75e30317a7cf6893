import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { onCleanup } from './cleanup.js';

const bin = fileURLToPath(new URL('../../dist/src/cli/main.js', import.meta.url));

/** Starts the built `postern`, which is killed after the current test if it still runs. */
export function spawnCli(args, { env = {}, cwd = undefined } = {}) {
  const child = spawn(process.execPath, [bin, ...args], {
    cwd,
    env: { PATH: process.env.PATH, ...env },
  });
  const output = { stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (text) => (output.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (output.stderr += text));
  const exited = once(child, 'close').then(([code]) => ({ code, ...output }));
  onCleanup(() => {
    child.kill('SIGKILL');
    return exited;
  });

  /** The first match of `pattern` in stdout, now or when it comes. */
  const printed = (pattern) =>
    new Promise((resolve, reject) => {
      const check = () => {
        const match = pattern.exec(output.stdout);
        if (!match) return;
        child.stdout.off('data', check);
        resolve(match);
      };
      child.stdout.on('data', check);
      check();
      exited.then(() => reject(new Error(`Exited without ${pattern}: ${output.stderr}`)));
    });

  return { child, output, exited, printed };
}

/** Runs the built `postern` to its end. */
export function runCli(args, { stdin = '', ...options } = {}) {
  const { child, exited } = spawnCli(args, options);
  child.stdin.on('error', () => {}).end(stdin);
  return exited;
}
