import { existsSync } from 'node:fs';
import { access, constants } from 'node:fs/promises';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { buildConnector } from 'undici';
import { readKeyPair } from '../../config/certificates.js';
import { loadPolicy } from '../../config/policy-file.js';
import type { Settings } from '../../config/settings.js';
import { withoutBrackets } from '../../core/address.js';
import { addressOf } from '../../core/upstream-address.js';
import { connectOptions } from '../../http/outbound.js';
import { MigrationDue, openStore } from '../../store/index.js';
import type { Finding } from '../../testing/index.js';
import { unshareable } from '../workers/plan.js';
import { probe } from './probe.js';

const CONNECT_TIMEOUT_MS = 5000;

export async function checkListener({ tls }: Settings): Promise<Finding[]> {
  if (!tls) return [];
  const finding = await probe('tls', () => {
    readKeyPair(tls);
    return `${tls.cert} and its key belong together`;
  });
  return [finding];
}

export function checkWorkers(settings: Settings): Finding[] {
  if (settings.workers === 1) return [];
  const faults = [...unshareable(settings)];
  if (faults.length > 0) return [{ check: 'workers', result: 'fail', detail: faults.join('\n') }];
  return [{ check: 'workers', result: 'ok', detail: 'they can share this set-up' }];
}

export async function checkPolicy({ guard, limits }: Settings): Promise<Finding[]> {
  if (!guard) return [];
  const finding = await probe('policy', async () => {
    await loadPolicy(guard.policy, { limits });
    return `${guard.policy} loads`;
  });
  return [finding];
}

/** Connects, and sends nothing: any request to a tool server might run a tool. */
export function checkUpstreams(settings: Settings): Promise<Finding[]> {
  const addresses = [settings, ...settings.route, ...settings.mcp].flatMap(({ upstream }) =>
    upstream ? [addressOf(upstream.url)] : [],
  );
  return Promise.all(
    [...new Map(addresses.map((it) => [it.server, it])).values()].map(
      ({ server, origin, socketPath }) =>
        probe(`upstream ${server}`, async () => {
          const connect = promisify(
            buildConnector({
              ...connectOptions(settings),
              socketPath,
              timeout: CONNECT_TIMEOUT_MS,
            }),
          );
          const { protocol, host, hostname, port } = new URL(origin);
          const socket = await connect({
            protocol,
            host,
            port,
            hostname: withoutBrackets(hostname),
          }).catch(explainTls);
          socket?.destroy();
          return protocol === 'https:' ? 'connects, with a trusted certificate' : 'connects';
        }),
    ),
  );
}

export async function checkStore({ store: location }: Settings): Promise<Finding> {
  return probe('store', async () => {
    if (location === undefined || location === ':memory:') return 'in memory';
    const isFile = !location.startsWith('postgres://');
    // Not made here: it would belong to whoever ran this command, and not to the gateway's user.
    if (isFile && !existsSync(location)) {
      const folder = nearestExisting(location);
      await access(`${folder}/`, constants.W_OK).catch(() => {
        throw new Error(
          `${location} cannot be made: ${folder} is not a folder that this user may write to`,
        );
      });
      return `${location} will be made at first start`;
    }
    try {
      const store = await openStore(location, { readOnly: true });
      await store.ping().finally(() => store.close());
    } catch (error) {
      if (error instanceof MigrationDue) return 'opens, and will be brought up to date at start';
      throw error;
    }
    return isFile ? `${location} opens` : 'PostgreSQL answers';
  });
}

function explainTls(error: NodeJS.ErrnoException): never {
  if (error.code !== 'ERR_SSL_WRONG_VERSION_NUMBER') throw error;
  throw new Error('it does not speak TLS. Is the URL meant to start with http://?');
}

function nearestExisting(path: string): string {
  return existsSync(path) ? path : nearestExisting(dirname(path));
}
