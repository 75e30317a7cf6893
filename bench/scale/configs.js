import assert from 'node:assert/strict';
import { scattered, times, tool, withGateway } from './rig.js';
import { throughApp, throughEachWay } from './ways.js';

const WARM = { rounds: 5 };

export const routes = {
  about: '10 against 1,000 routes',
  sizes: [10, 1000],
  measure: (count) =>
    withGateway(
      { route: times(count, (n) => ({ match: `GET /api/kind-${n}/{id}/*` })) },
      async (gateway) => {
        const get = (prefix) => async (turn) => {
          const path = `${prefix}/kind-${scattered(turn, count)}/${turn}/notes`;
          assert.equal((await gateway.json(path)).result.url, path);
        };
        return {
          ...gateway.startUp,
          'a listed path, CPU µs': await gateway.each(get('/api'), WARM),
          'an unlisted path, CPU µs': await gateway.each(get('/api/other')),
        };
      },
    ),
};

export const keys = {
  about: '10 against 10,000 static keys',
  sizes: [10, 10_000],
  measure(count) {
    const keys = times(count, (n) => ({ id: `agent-${n}`, token: `bench-key-${n}-0123456789` }));
    return withGateway({ identity: { keys } }, async (gateway) => ({
      ...gateway.startUp,
      'a proxied request, CPU µs': await gateway.each(async (turn) => {
        const { id, token } = keys[scattered(turn, count)];
        assert.equal((await gateway.json('/api/models', { token })).result.user, id);
      }, WARM),
    }));
  },
};

const schemaOf = (n) => ({
  type: 'object',
  required: ['path', `line_${n}`],
  additionalProperties: false,
  properties: {
    path: { type: 'string', pattern: '^src/', maxLength: 200 + n },
    [`line_${n}`]: { type: 'integer', minimum: 0, description: 'Where to start.' },
    mode: { enum: ['text', `mode_${n}`] },
    tags: { type: 'array', items: { type: 'string' } },
  },
});

export const tools = {
  about: '10 against 1,000 tools, each with a schema of its own',
  sizes: [10, 1000],
  async measure(count, store) {
    const tools = times(count, (n) => tool(`read_${n}`, { parameters: schemaOf(n) }));
    const callAt = (turn) => {
      const n = scattered(turn, count);
      return { name: `read_${n}`, args: `{"path":"src/main.ts","line_${n}":${turn}}` };
    };
    const pace = { warmUp: 1000 };
    const { name, args } = callAt(1);
    const explain = ['policy', 'explain', '--policy', 'policy.toml', `mcp/files/${name}`, args];
    return {
      ...(await withGateway({ tools, store }, async (gateway) => ({
        ...gateway.startUp,
        ...(await throughEachWay(gateway, callAt, pace)),
        ...(await gateway.command('policy check', ['policy', 'check', 'policy.toml'], (end) =>
          assert.match(end, /is valid/),
        )),
        ...(await gateway.command('policy explain', explain, (end) => assert.match(end, /allow/i))),
      }))),
      ...(await withGateway({ tools, store, embedded: true }, (app) =>
        throughApp(app, callAt, pace),
      )),
    };
  },
};
