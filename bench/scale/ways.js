import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { createClient } from '../../dist/src/client/index.js';
import { KEY } from '../harness/stage.js';

// Each way in makes one whole guarded call, and checks that it ran. `args` is JSON text, in ASCII.

export async function toolRoute(gateway, { name, args, token }) {
  const { result } = await gateway.json(`/tools/${name}`, { token, body: args });
  assert.equal(result.bytes, args.length);
}

async function mcp(gateway, { name, args, token }) {
  const params = `{"name":"${name}","arguments":${args}}`;
  const body = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":${params}}`;
  const headers = {
    accept: 'application/json, text/event-stream',
    'mcp-protocol-version': '2025-11-25',
  };
  const { result } = await gateway.json('/mcp', { token, headers, body });
  assert.equal(result.bytes, body.length);
}

async function hook(gateway, { name, args, token }) {
  const call = `"tool_name":"mcp__files__${name}","tool_use_id":"${randomUUID()}","tool_input":${args}`;
  for (const event of ['PreToolUse', 'PostToolUse']) {
    const body = `{"hook_event_name":"${event}","session_id":"bench",${call}}`;
    assert.deepEqual(await gateway.json('/_postern/hooks/claude-code', { token, body }), {});
  }
}

async function callApi(gateway, { name, args, token = KEY }) {
  const client = createClient({ url: gateway.server.url, token });
  const run = client.guarded(`mcp/files/${name}`, (checked) => JSON.stringify(checked).length);
  assert.equal(await run(JSON.parse(args)), args.length);
}

const ways = {
  'tool route': toolRoute,
  MCP: mcp,
  'hook, both events': hook,
  'call API, both checks': callApi,
};

/** The first way in also pays for compiling what they all share, so it gets more rounds. */
export async function throughEachWay(gateway, callAt, pace) {
  const figures = {};
  for (const [label, way] of Object.entries(ways)) {
    const rounds = way === toolRoute ? 4 : 2;
    figures[`${label}, CPU µs`] = await gateway.each((turn) => way(gateway, callAt(turn)), {
      rounds,
      ...pace,
    });
  }
  return figures;
}

export async function throughApp(app, callAt, pace) {
  return {
    '`createGuard`, CPU µs': await app.each((turn) => toolRoute(app, callAt(turn)), {
      rounds: 4,
      ...pace,
    }),
  };
}
