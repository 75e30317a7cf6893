import { setTimeout as pause } from 'node:timers/promises';
import { Agent, request } from 'undici';
import { eventually } from '../support/eventually.js';
import { clients } from './clients.js';
import { occurrences, tally, WITHHELD } from './witness.js';

const LOOPS_PER_CLIENT = 2;
const REST_MS = 40;
/** Longer than any of the gateway's own time-outs in the soak. */
const PATIENCE_MS = 30_000;

/** One request, whose answer is shown to the witness. A GET, unless it has a body. */
export function sender({ witness, gateway }, dispatcher) {
  return async function send(path, { token, body, headers, signal } = {}) {
    const chunks = [];
    try {
      const response = await request((await gateway.running).url + path, {
        method: body ? 'POST' : 'GET',
        headers: {
          authorization: token && `Bearer ${token}`,
          'content-type': body && 'application/json',
          ...headers,
        },
        body: body && JSON.stringify(body),
        signal,
        dispatcher,
      });
      const head = JSON.stringify(response.headers);
      try {
        for await (const chunk of response.body) chunks.push(chunk);
      } finally {
        // Also what came of an answer that was cut short. Only a success may hand out a token.
        const seen = head + chunks.join('');
        if (response.statusCode >= 400) witness.inspect(seen);
        else witness.withheldLeaks += occurrences(seen, WITHHELD);
      }
      const text = chunks.join('');
      const json = /json/.test(response.headers['content-type']) ? JSON.parse(text) : undefined;
      const isProblem = response.headers['content-type'] === 'application/problem+json';
      tally(witness.answers, isProblem ? json.error : 'passed');
      return { status: response.statusCode, text, json };
    } catch (error) {
      tally(witness.answers, /_TIMEOUT$/.test(error.code) ? 'never answered' : 'cut off');
      throw error;
    }
  };
}

/** Sets every kind of client going, each errand after the last, until `stop()`. */
export function startTraffic({ witness, gateway }) {
  const dispatcher = new Agent({ headersTimeout: PATIENCE_MS, bodyTimeout: PATIENCE_MS });
  const send = sender({ witness, gateway }, dispatcher);
  const url = async () => (await gateway.running).url;
  let succeeded = new Set();
  let going = true;

  async function loop(name) {
    for (let turn = 0; going; turn++) {
      const since = succeeded;
      const errand = { send, url, witness, turn, mark: witness.mark() };
      if (await clients[name](errand).catch(() => false)) since.add(name);
      await pause(REST_MS);
    }
  }
  const names = Object.keys(clients);
  const loops = names.flatMap((name) => Array.from({ length: LOOPS_PER_CLIENT }, () => loop(name)));

  let stopped;
  return {
    /** Resolves once each kind of client has begun an errand, and ended it as on a good day. */
    async recovered(awaited = names) {
      succeeded = new Set();
      const failing = () => awaited.filter((name) => !succeeded.has(name));
      await eventually(() => failing().length === 0, 4 * PATIENCE_MS).catch(() => {});
      expect(failing()).toEqual([]);
    },
    stop() {
      going = false;
      return (stopped ??= Promise.all(loops).then(() => dispatcher.destroy()));
    },
  };
}
