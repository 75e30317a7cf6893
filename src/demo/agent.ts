import express, { type Express } from 'express';
import { z } from 'zod';
import { problem } from '../../middleware/problem.js';
import { createClient } from '../client/index.js';
import { Refusal } from '../core/errors.js';
import { ScriptedAgent, type ChatEvent } from './script.js';
import { parseBody, tools } from './tools.js';

interface AgentOptions {
  readonly folder: string;
  /** The Authorization header that only the gateway has, so that nobody goes around it. */
  readonly authorization: string;
  readonly gatewayUrl: () => string;
}

/** The upstream: a chat endpoint and four tools. */
export function sampleAgent({ folder, authorization, gatewayUrl }: AgentOptions): Express {
  return express()
    .use((req, _res, next) => {
      if (req.headers.authorization === authorization) next();
      else next(new Refusal('forbidden', 'Call the sample agent through the gateway.'));
    })
    .use(express.json({ limit: '4mb' }), tools(folder))
    .post('/api/chat', async (req, res) => {
      const { message } = parseBody({ message: z.string() }, req.body);
      const token = req.get('X-Postern-Agent-Token');
      const postern = token ? createClient({ url: gatewayUrl(), token }) : undefined;
      const left = new AbortController();
      res.on('close', () => left.abort()).type('text/event-stream');

      const send = ({ event, ...data }: ChatEvent) =>
        res.write(`event: ${event}\ndata: ${JSON.stringify(data)}\n\n`);
      await new ScriptedAgent(postern, send, left.signal).answer(message);
      res.end();
    })
    .use(problem());
}
