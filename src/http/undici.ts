// The parts of undici that carry requests. Its index also loads fetch, WebSocket, caches and mocks,
// and Node's own copy of undici: a fifth of the gateway's start. Only the index adds `request()` and
// its kin to a dispatcher, so these have `dispatch` alone.
import { createRequire } from 'node:module';
import type * as undici from 'undici';

const load = createRequire(import.meta.url);

export const Agent = load('undici/lib/dispatcher/agent.js') as typeof undici.Agent;
export const Client = load('undici/lib/dispatcher/client.js') as typeof undici.Client;
export type Client = undici.Client;
export const buildConnector = load('undici/lib/core/connect.js') as typeof undici.buildConnector;

export const wholeUndici = () => load('undici') as typeof undici;
