#!/usr/bin/env node
import { createRequire } from 'node:module';
import { isHookAgent, runHook } from './hook/run.js';

// A hook runs twice for each tool call, so it does not wait for the argument parser to load.
const [name, agent, ...more] = process.argv.slice(2);
if (name === 'hook' && isHookAgent(agent) && more.length === 0) await runHook(agent);
// The same program as one file, which needs a Node that can `require` an ES module.
else if (process.features.require_module) createRequire(import.meta.url)('./program.cjs');
else await import('./program.js');
