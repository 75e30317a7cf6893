import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import request from 'supertest';
import { z } from 'zod';
import { loadSettings } from '../../src/config/load.js';
import { variables } from '../../src/config/overrides.js';
import { settingsSchema } from '../../src/config/settings.js';
import { startGateway } from '../support/gateway.js';

const inRepo = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

test('a gateway starts on the example', async () => {
  const settings = loadSettings(
    { config: inRepo('config/postern.example.toml'), listen: '127.0.0.1:0' },
    {
      POSTERN_STORE: ':memory:',
      AGENT_BASIC: 'a',
      OPS_TOKEN: 'the-key-of-ops',
      AUTH_KEY: 'b',
      HOOK_SECRET: 'a-secret-that-signs-each-webhook',
    },
  );
  const { server } = await startGateway(settings);
  const { body } = await request(server).get('/_postern/whoami').set('x-api-key', 'the-key-of-ops');
  expect(body).toMatchObject({ id: 'human:ops', actor: 'human' });
});

test('the manual has every key and variable', () => {
  const manual = readFileSync(inRepo('docs/configuration.md'), 'utf8');
  const keysOf = ({ properties = {}, items }) => [
    ...Object.entries(properties).flatMap(([key, schema]) => [key, ...keysOf(schema)]),
    ...(items ? keysOf(items) : []),
  ];
  const keys = keysOf(z.toJSONSchema(settingsSchema, { io: 'input' }));
  expect(keys).toContain('roles_claim');

  const inCode = (name) => new RegExp(`\`[[{ \\w.,]*\\b${name}\\b[\\]} \\w,]*\``).test(manual);
  expect([...keys, ...Object.values(variables)].filter((name) => !inCode(name))).toEqual([]);
});
