import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { LOAD_CORE } from './processes.js';

const CONNECTIONS = '64';
const script = fileURLToPath(new URL('wrk.lua', import.meta.url));

function onTheWire({ path, headers, body = '' }, host) {
  const lines = Object.entries({
    host,
    ...headers,
    ...(body && { 'content-length': body.length }),
  });
  const head = lines.map(([name, value]) => `${name}: ${value}\r\n`).join('');
  return `${body ? 'POST' : 'GET'} ${path} HTTP/1.1\r\n${head}\r\n${body}`;
}

/** Gives the way to load a gateway for some seconds. One wrong answer fails the run. */
export function prepareLoad(name, gateway, requests, reply) {
  const { folder } = gateway;
  const files = [join(folder, 'requests'), join(folder, 'reply')];
  const { host } = new URL(gateway.url);
  writeFileSync(files[0], requests.map((request) => onTheWire(request, host)).join('\f'));
  writeFileSync(files[1], reply);

  return async function load(seconds) {
    const wrk = [
      'wrk',
      '-t1',
      '-c',
      CONNECTIONS,
      '-d',
      `${seconds}s`,
      '--timeout',
      '10s',
      '-s',
      script,
    ];
    const cpuBefore = gateway.cpuMicroseconds();
    const { stdout } = await promisify(execFile)('taskset', [
      '-c',
      LOAD_CORE,
      ...wrk,
      gateway.url,
      '--',
      ...files,
    ]);
    const { answers, failed, microseconds, p99 } = JSON.parse(stdout.trim().split('\n').at(-1));
    if (failed > 0 || answers === 0)
      throw new Error(`${name}: ${failed} of ${answers} answers were wrong.`);
    return {
      rate: (answers / microseconds) * 1e6,
      cpu: (gateway.cpuMicroseconds() - cpuBefore) / answers,
      p99: p99 / 1000,
    };
  };
}
