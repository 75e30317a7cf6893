import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { stringify } from 'smol-toml';
import { request } from 'undici';
import { createClient } from '../../dist/src/client/index.js';
import { bin, postern } from '../gateways/postern.js';
import { KEY, startGateway } from '../harness/stage.js';
import { upstream } from './upstream.js';

/** The kernel counts a process's time in ticks of 10 ms. */
const ROUND_MICROSECONDS = 300_000;
const AT_ONCE = 16;

const app = fileURLToPath(new URL('app.js', import.meta.url));
const reportUsage = import.meta.resolve('./report-usage.js');

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/** Visits every one of a round number of things, in no order that a cache would like. */
export const scattered = (turn, count) => (turn * 7919) % count;

/** One name serves every way in: Claude Code's `mcp__files__x` is also `mcp/files/x`. */
export const tool = (name, more) => ({
  name: `mcp/files/${name}`,
  risk: 'safe',
  delta: {},
  ...more,
});

/** Lends `work` a running gateway, or with `embedded` an app, and adds its memory to the figures. */
export async function withGateway({ tools, embedded, ...more }, work) {
  const route = [{ match: 'POST /tools/{name}', tool: 'mcp/files/{name}' }];
  const command = (setup) => {
    const argv = postern(setup);
    if (tools) {
      writeFileSync(
        join(setup.folder, 'policy.toml'),
        stringify({ policy: { version: 2, tool: tools } }),
      );
    }
    return embedded ? [process.execPath, app, argv.at(-1)] : argv;
  };
  const setup = {
    backend: upstream,
    guarded: Boolean(tools),
    more: { route: tools && route, ...more },
  };
  const gateway = new Gateway(await startGateway(command, setup));
  try {
    const figures = await work(gateway);
    return {
      ...figures,
      [`peak memory${embedded ? ' of the app' : ''}, MB`]: gateway.server.peakMegabytes(),
    };
  } finally {
    await gateway.server.stop();
  }
}

class Gateway {
  constructor(server) {
    this.server = server;
    this.client = createClient({ url: server.url, token: KEY });
    this.startUp = {
      'start-up, CPU ms': server.cpuMicroseconds() / 1000,
      'ready, ms': server.readyMs,
    };
  }

  /** The body of an answer that must be a 200. */
  async send(path, { token = KEY, headers, body } = {}) {
    const answer = await request(this.server.url + path, {
      method: body ? 'POST' : 'GET',
      headers: {
        ...(token && { authorization: `Bearer ${token}` }),
        'content-type': 'application/json',
        ...headers,
      },
      body,
    });
    if (answer.statusCode !== 200) assert.fail(`${path}: ${await answer.body.text()}`);
    return answer.body;
  }

  async json(path, options) {
    return (await this.send(path, options)).json();
  }

  /** What `work` costs, in ms: of the gateway's CPU, and by the clock. */
  async once(work) {
    const [cpuBefore, startedAt] = [this.server.cpuMicroseconds(), performance.now()];
    await work();
    return {
      value: (this.server.cpuMicroseconds() - cpuBefore) / 1000,
      clock: performance.now() - startedAt,
    };
  }

  /** The same in µs for each `action(turn)`: the best of some rounds, after `warmUp` turns. */
  async each(action, { atOnce = AT_ONCE, rounds = 2, warmUp = 0 } = {}) {
    let turn = 0;
    while (turn < warmUp) await Promise.all(times(atOnce, () => action(turn++)));
    const best = { value: Infinity, clock: Infinity };
    for (let round = 0; round < rounds; round++) {
      const first = turn;
      const end = this.server.cpuMicroseconds() + ROUND_MICROSECONDS;
      const caller = async () => {
        do await action(turn++);
        while (this.server.cpuMicroseconds() < end);
      };
      const cost = await this.once(() => Promise.all(times(atOnce, caller)));
      for (const key of Object.keys(best))
        best[key] = Math.min(best[key], (cost[key] * 1000) / (turn - first));
    }
    return best;
  }

  /** Runs `postern` in the gateway's folder. `check` gets the output's end and count of lines. */
  async command(label, args, check) {
    const startedAt = performance.now();
    const child = spawn(process.execPath, ['--import', reportUsage, bin, ...args], {
      cwd: this.server.folder,
      env: { ...process.env, POSTERN_URL: this.server.url, POSTERN_CLIENT_TOKEN: KEY },
    });
    let [lines, end] = [0, ''];
    child.stdout.setEncoding('utf8').on('data', (chunk) => {
      lines += chunk.split('\n').length - 1;
      end = (end + chunk).slice(-1000);
    });
    const [errors, [code]] = await Promise.all([text(child.stderr), once(child, 'close')]);
    assert.equal(code, 0, end + errors);
    check(end, lines);
    const { cpuMs, megabytes } = JSON.parse(errors.trim().split('\n').at(-1));
    return {
      [`\`${label}\`, CPU ms`]: { value: cpuMs, clock: performance.now() - startedAt },
      [`\`${label}\`, MB`]: megabytes,
    };
  }
}
