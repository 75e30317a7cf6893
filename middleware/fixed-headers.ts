import { IncomingMessage, ServerResponse, type IncomingHttpHeaders } from 'node:http';
import { Socket } from 'node:net';

export type FixedHeaders = readonly { readonly name: string; readonly value: string }[];

type Middleware = (req: IncomingMessage, res: ServerResponse, next: () => void) => void;

/** Runs a library's middleware on a sample request, to learn the headers that it would set. */
export function headersSetBy(
  middleware: Middleware,
  headers: IncomingHttpHeaders = {},
): FixedHeaders {
  const sample = new ServerResponse(Object.assign(new IncomingMessage(new Socket()), { headers }));
  middleware(sample.req, sample, () => undefined);
  return Object.entries(sample.getHeaders()).map(([name, value]) => ({
    name,
    value: String(value),
  }));
}
