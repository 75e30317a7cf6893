import { createServer, IncomingMessage, ServerResponse, type Server } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { Express } from 'express';
import { readKeyPair } from '../config/certificates.js';
import type { Settings } from '../config/settings.js';
import { formatAddress, parseListen } from '../core/address.js';
import { ConfigError, messageOf } from '../core/errors.js';
import { withDefaultHeaders } from '../http/default-headers.js';

/** Longer than the 60 s of common load balancers, so that they are the ones to close. */
const KEEP_ALIVE_MS = 75_000;
const BACKLOG = 4096;
/** Headers up to this many times their limit are parsed, so that their refusal gets CORS headers. */
const HEADER_SLACK = 4;

const listenFailures: Readonly<Record<string, string>> = {
  EADDRINUSE: 'Something else listens there. Stop it, or choose another port.',
  EACCES: 'This user may not open that port. Choose one above 1023.',
  EADDRNOTAVAIL: 'This host has no such address. Use one of its own, or 0.0.0.0.',
};

/** A server with no listeners yet, whose requests and responses are born as `app`'s. */
export function createHttpServer(app: Express, { tls, limits }: Settings): Server {
  // Express sets the prototype of each request and response, which makes V8 drop what it knows of
  // them. When it is the one that they already have, that costs nothing.
  class Request extends IncomingMessage {}
  class Response<R extends IncomingMessage> extends ServerResponse<R> {}
  Object.assign(app.response, withDefaultHeaders);
  app.request = Object.setPrototypeOf(Request.prototype, app.request) as Express['request'];
  app.response = Object.setPrototypeOf(Response.prototype, app.response) as Express['response'];

  const options = {
    IncomingMessage: Request,
    ServerResponse: Response,
    maxHeaderSize: limits.header_bytes * HEADER_SLACK,
    headersTimeout: limits.header_timeout_ms,
    connectionsCheckingInterval: Math.min(limits.header_timeout_ms, 5000),
    // An upload has no total deadline.
    requestTimeout: 0,
    keepAliveTimeout: KEEP_ALIVE_MS,
    // Node's own refusal would be neither a problem document nor in the log.
    requireHostHeader: false,
  };
  const server = tls
    ? createTlsServer({
        ...options,
        ...readKeyPair(tls),
        handshakeTimeout: limits.header_timeout_ms,
      })
    : createServer(options);
  // By default, headers past a count are dropped without a word. Their size is the limit.
  server.maxHeadersCount = 0;
  return server;
}

export function listenOn(server: Server, address: string, key = 'listen'): Promise<void> {
  return new Promise((resolve, reject) => {
    const fail = (error: NodeJS.ErrnoException) => {
      const mend = listenFailures[error.code ?? ''] ?? messageOf(error);
      reject(new ConfigError(`${key}: Cannot listen on ${address}. ${mend}`));
    };
    server.once('error', fail).listen({ ...parseListen(address), backlog: BACKLOG }, () => {
      server.off('error', fail);
      resolve();
    });
  });
}

/** Where a client on this host reaches the server, with the port that it was really given. */
export function urlOf(server: Server, { listen, tls }: Pick<Settings, 'listen' | 'tls'>): string {
  const { host, port } = parseListen(listen);
  const bound = server.address();
  const address = formatAddress({
    host: host === '0.0.0.0' || host === '::' ? '127.0.0.1' : host,
    port: typeof bound === 'object' && bound ? bound.port : port,
  });
  return `${tls ? 'https' : 'http'}://${address}`;
}
