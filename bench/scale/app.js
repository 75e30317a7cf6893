// An Express app with the guard embedded, and a handler for each tool: node app.js SETTINGS
import { readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import express from 'express';
import { parse } from 'smol-toml';
import { createGuard } from '../../dist/src/index.js';

const [file] = process.argv.slice(2);
process.chdir(dirname(file));
const read = (name) => parse(readFileSync(name, 'utf8'));
const { listen, identity, store, guard: settings } = read(file);
const guard = await createGuard({ identity, store, guard: settings });

const run = (args) => ({ result: { bytes: JSON.stringify(args).length } });
const handlers = new Map(
  read(settings.policy).policy.tool.map(({ name }) => [name, guard.tool(name, run)]),
);

const [host, port] = listen.split(':');
express()
  .use(guard.api)
  .post('/tools/:name', (req, res, next) => {
    const handler = handlers.get(`mcp/files/${req.params.name}`);
    req.params = {};
    handler(req, res, next);
  })
  .listen(Number(port), host);
