// Requests a second, side by side. See docs/performance.md.
// node bench/rates.js [WORK[:PEER,PEER]…] [--rounds 7] [--seconds 2] [--warm-up 4] [--together]
import { randomUUID } from 'node:crypto';
import { setTimeout as pause } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { exportJWK, exportSPKI, generateKeyPair, SignJWT } from 'jose';
import { createClient } from '../dist/src/client/index.js';
import { peers } from './gateways/peers.js';
import { postern } from './gateways/postern.js';
import { replies, startBackend } from './harness/backend.js';
import { GATEWAY_CORE, LOAD_CORE } from './harness/processes.js';
import { signIn, startProvider } from './harness/provider.js';
import { median, printTable } from './harness/report.js';
import { KEY, ORIGIN, scratch, startGateway } from './harness/stage.js';
import { prepareLoad } from './harness/wrk.js';

const AUDIENCE = 'agent-api';

const { positionals: chosen, values: flags } = parseArgs({
  allowPositionals: true,
  options: {
    // Entrants then share their core and its noise, so only the ratios mean much.
    together: { type: 'boolean' },
    rounds: { type: 'string', default: '7' },
    seconds: { type: 'string', default: '2' },
    'warm-up': { type: 'string', default: '4' },
  },
});

const { publicKey, privateKey } = await generateKeyPair('ES256');
const backend = await startBackend(scratch, {
  keys: [{ ...(await exportJWK(publicKey)), kid: 'k', alg: 'ES256' }],
});
const common = { backend: backend.url, audience: AUDIENCE, publicKey: await exportSPKI(publicKey) };

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const headersFor = (token) => ({ authorization: `Bearer ${token}`, origin: ORIGIN });
const get = (token) => ({ path: '/api/models', headers: headersFor(token) });
/** With all that Chrome sends, and a path that does not come again soon. */
const fromBrowser = (n) => ({
  path: `/api/threads/${randomUUID()}/messages?limit=50&before=${n}&q=caf%C3%A9`,
  headers: {
    ...headersFor(KEY),
    accept: 'application/json, text/plain, */*',
    'accept-encoding': 'gzip, deflate, br, zstd',
    'accept-language': 'en-GB,en-US;q=0.9,en;q=0.8',
    cookie: `_ga=GA1.1.${n}.1735689600; theme=dark; visitor=${randomUUID()}`,
    priority: 'u=1, i',
    referer: `${ORIGIN}/threads/${randomUUID()}`,
    'sec-ch-ua': '"Chromium";v="131", "Not_A Brand";v="24", "Google Chrome";v="131"',
    'sec-ch-ua-mobile': '?0',
    'sec-ch-ua-platform': '"Linux"',
    'sec-fetch-dest': 'empty',
    'sec-fetch-mode': 'cors',
    'sec-fetch-site': 'same-site',
    'user-agent':
      'Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/131.0.0.0 Safari/537.36',
  },
});
const post = (path, value, headers) => ({
  path,
  headers: { ...headersFor(KEY), 'content-type': 'application/json', ...headers },
  body: JSON.stringify(value),
});
const signClaims = (claims) =>
  new SignJWT({ aud: AUDIENCE, ...claims })
    .setProtectedHeader({ alg: 'ES256', kid: 'k' })
    .setIssuedAt()
    .setExpirationTime('2h')
    .sign(privateKey);
const sign = (n) => signClaims({ sub: `user-${n}`, iss: backend.url });
const jwts = { fence: 'jwt', requests: (await Promise.all(times(1000, sign))).map(get) };

const issuer = await startProvider(`${backend.url}/jwks`, signClaims);
/** A gateway that takes both JWTs and cookies, with 1,000 people signed in. */
const withSignIn = (sent) => ({
  command: postern,
  more: {
    identity: {
      jwt: [{ issuer: backend.url, audience: AUDIENCE, jwks_url: `${backend.url}/jwks` }],
      login: { issuer, client_id: AUDIENCE },
    },
    cors: { origins: [ORIGIN], credentials: true },
  },
  requests: [],
  async prepare({ url }, requests) {
    for (const [n, withJwt] of jwts.requests.entries()) {
      const headers = { cookie: await signIn(url, `user-${n}`), origin: ORIGIN };
      requests.push(sent === 'jwt' ? withJwt : { ...withJwt, headers });
    }
  },
});

const argumentsOf = (n) => ({
  path: `src/file-${n}.ts`,
  line: n,
  text: `const value = "${n}";\n`.repeat(42),
});
const toolCalls = (name) => times(1000, (n) => post(`/tools/${name}`, argumentsOf(1000 + n)));
const mcpCall = (n) =>
  post(
    '/mcp',
    {
      jsonrpc: '2.0',
      id: 1,
      method: 'tools/call',
      params: { name: 'read', arguments: argumentsOf(1000 + n) },
    },
    { accept: 'application/json, text/event-stream', 'mcp-protocol-version': '2025-11-25' },
  );

const send = ({ url }, { path, headers, body }) =>
  fetch(url + path, { method: body ? 'POST' : 'GET', headers, body });

async function grantWrites(gateway, [request]) {
  const { approvalId } = await (await send(gateway, request)).json();
  const client = createClient({ url: gateway.url, token: KEY });
  const { subject } = await client.getCard('default', approvalId);
  await client.decideCard('default', approvalId, { allow: true, subject, always: 'tool' });
}

const sameWork = (names, entry) =>
  Object.fromEntries(
    ['postern', ...names].map((name) => [name, { command: peers[name] ?? postern, ...entry }]),
  );
const validating = (count) =>
  sameWork(
    Object.keys(peers).filter((name) => name !== 'haproxy'),
    { fence: 'validate', requests: times(count, () => get(randomUUID())) },
  );
const guarded = (requests, more) => ({ command: postern, guarded: true, requests, ...more });
const unguarded = { command: peers.express, requests: toolCalls('read') };
const withWorkers = (workers) => ({
  command: postern,
  cores: `${GATEWAY_CORE},${LOAD_CORE}`,
  more: { workers },
  requests: [get(KEY)],
});

/** The first entry of each is Postern's, whose rate is set over each of the others. */
const works = {
  key: sameWork(Object.keys(peers), { requests: [get(KEY)] }),
  'validate-distinct': validating(10_000),
  'validate-busy': validating(8),
  browser: sameWork(['ceiling', 'express', 'fastify', 'traefik-fast'], {
    requests: times(10_000, fromBrowser),
  }),
  jwt: sameWork(['express', 'fastify', 'haproxy'], jwts),
  cookie: {
    postern: withSignIn('cookie'),
    'postern-jwt': withSignIn('jwt'),
    'postern-jwt-alone': { command: postern, ...jwts },
  },
  safe: { postern: guarded(toolCalls('read')), express: unguarded },
  granted: { postern: guarded(toolCalls('write'), { prepare: grantWrites }), express: unguarded },
  mcp: {
    postern: guarded(times(1000, mcpCall), { reply: replies.mcp }),
    'postern-safe-call': guarded(toolCalls('read')),
  },
  workers: { 'two-workers': withWorkers(2), 'one-worker': withWorkers(1) },
  ready: { ...sameWork(['express', 'fastify']), 'postern-guarded': guarded() },
};

async function enter([name, { command, requests, reply = replies.plain, prepare, ...setup }]) {
  const gateway = await startGateway(command, { ...common, ...setup });
  await prepare?.(gateway, requests);
  // Traefik listens before it has read its routes.
  for (let tries = 0; tries < 100 && !(await send(gateway, requests[0])).ok; tries++)
    await pause(50);
  const load = prepareLoad(name, gateway, requests, reply);
  if ((await fetch(gateway.url + requests[0].path)).ok)
    throw new Error(`${name} admits a stranger.`);
  await load(Number(flags['warm-up']));
  return { name, gateway, load, rounds: [] };
}

/** From starting the process to its first answer. */
async function measureStarts(work, entries) {
  const entrants = entries.map(([name, setup]) => ({ name, setup, rounds: [] }));
  for (let round = 0; round < Number(flags.rounds); round++) {
    for (const { setup, rounds } of entrants) {
      const gateway = await startGateway(setup.command, { ...common, ...setup });
      rounds.push(gateway.readyMs);
      await gateway.stop();
    }
  }
  const ours = entrants[0].rounds;
  printTable(
    work,
    entrants.map(({ name, rounds }) => ({
      gateway: name,
      'ready ms': median(rounds).toFixed(0),
      'best round': Math.min(...rounds).toFixed(0),
      "Postern's time over it": `${median(rounds.map((ms, round) => ours[round] / ms)).toFixed(2)}×`,
    })),
  );
}

async function measureRates(work, entries) {
  const entrants = [];
  for (const entry of entries) entrants.push(await enter(entry));
  for (let round = 0; round < Number(flags.rounds); round++) {
    if (flags.together) {
      const seconds = Number(flags.seconds);
      await Promise.all(entrants.map(async ({ load, rounds }) => rounds.push(await load(seconds))));
      continue;
    }
    for (const { load, rounds } of entrants) {
      // It has been idle while the others had their turn.
      await load(1);
      rounds.push(await load(Number(flags.seconds)));
    }
  }

  const ours = entrants[0].rounds;
  printTable(
    work,
    entrants.map(({ name, gateway, rounds }) => ({
      gateway: name,
      'requests/s': median(rounds.map(({ rate }) => rate)).toFixed(0),
      'best round': Math.max(...rounds.map(({ rate }) => rate)).toFixed(0),
      'CPU µs': median(rounds.map(({ cpu }) => cpu)).toFixed(1),
      'p99 ms': median(rounds.map(({ p99 }) => p99)).toFixed(1),
      'peak MB': gateway.peakMegabytes().toFixed(0),
      'ready ms': gateway.readyMs.toFixed(0),
      'Postern over it': `${median(rounds.map(({ rate }, round) => ours[round].rate / rate)).toFixed(2)}×`,
    })),
  );
  await Promise.all(entrants.map(({ gateway }) => gateway.stop()));
}

/** `key:caddy,nginx` is Postern and those two. `key` is Postern and every peer. */
function choose(row) {
  const [work, ...names] = row.split(/[:,]/);
  const known = (name, among) => {
    if (Object.hasOwn(among, name)) return among[name];
    throw new Error(`There is no "${name}". Choose from: ${Object.keys(among).join(', ')}.`);
  };
  const all = Object.entries(known(work, works));
  const named = names.map((name) => [name, known(name, works[work])]);
  return [work, names.length > 0 ? [...new Map([all[0], ...named])] : all];
}

for (const [work, entries] of (chosen.length > 0 ? chosen : Object.keys(works)).map(choose))
  await (work === 'ready' ? measureStarts : measureRates)(work, entries);
await backend.stop();
