import cors from '@fastify/cors';
import helmet from '@fastify/helmet';
import proxy from '@fastify/http-proxy';
import fastify from 'fastify';
import { admit, setup } from './admit.js';

const app = fastify({ logger: true });

if (setup.tuned)
  app.addHook('onRequest', async (_request, reply) => void reply.headers(setup.securityHeaders));
else await app.register(helmet);
await app.register(cors, { origin: [setup.origin] });

app.addHook('onRequest', async (request, reply) => {
  const user = await admit(request.headers);
  if (!user) return reply.code(401).send();
  delete request.headers.authorization;
  request.headers['x-user'] = user;
});

await app.register(proxy, { upstream: setup.backend, httpMethods: ['GET', 'POST'] });
await app.listen({ port: setup.port, host: '127.0.0.1' });
