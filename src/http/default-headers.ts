import { IncomingMessage, ServerResponse, type IncomingHttpHeaders } from 'node:http';
import { Socket } from 'node:net';

type Middleware = (req: IncomingMessage, res: ServerResponse, next: () => void) => void;

interface Response extends ServerResponse {
  defaultHeaders: readonly DefaultHeaders[];
  /** Node's, which makes the text of a head. `set` has the headers by their lower-case names. */
  _storeHeader(statusLine: string, set: object | null): void;
}

/**
 * Headers that an answer has unless it sets or removes them. Their text is made once, where Node
 * would check, keep and spell each one for each answer.
 */
export class DefaultHeaders {
  readonly #text: string;
  readonly #names: readonly string[];
  readonly #without = new Map<string, DefaultHeaders>();

  private constructor(readonly values: ReadonlyMap<string, string>) {
    this.#names = [...values.keys()];
    this.#text = [...values].map(([name, value]) => `${name}: ${value}\r\n`).join('');
  }

  /** Runs a library's middleware on a sample request, to learn the headers that it would set. */
  static setBy(middleware: Middleware, headers: IncomingHttpHeaders = {}): DefaultHeaders {
    const res = new ServerResponse(Object.assign(new IncomingMessage(new Socket()), { headers }));
    middleware(res.req, res, () => undefined);
    const set = res.getHeaderNames().map((name) => [name, String(res.getHeader(name))] as const);
    return new DefaultHeaders(new Map(set));
  }

  /** On somebody else's server they are set in the usual way. */
  giveTo(res: ServerResponse | Response): void {
    if ('defaultHeaders' in res) res.defaultHeaders = [...res.defaultHeaders, this];
    else for (const [name, value] of this.values) res.setHeader(name, value);
  }

  without(name: string): DefaultHeaders {
    if (!this.values.has(name)) return this;
    const rest =
      this.#without.get(name) ??
      new DefaultHeaders(new Map([...this.values].filter(([other]) => other !== name)));
    this.#without.set(name, rest);
    return rest;
  }

  textBeside(set: object): string {
    const replaced = this.#names.find((name) => name in set);
    return replaced === undefined ? this.#text : this.without(replaced).textBeside(set);
  }
}

const node = ServerResponse.prototype as Response;

/** For `app.response`, on a server whose responses only the stages use. */
export const withDefaultHeaders: Partial<Response> & ThisType<Response> = {
  defaultHeaders: [],
  getHeader(name) {
    let value = node.getHeader.call(this, name);
    for (const { values } of this.defaultHeaders) value ??= values.get(name.toLowerCase());
    return value;
  },
  hasHeader(name) {
    return this.getHeader(name) !== undefined;
  },
  removeHeader(name) {
    node.removeHeader.call(this, name);
    this.defaultHeaders = this.defaultHeaders.map((each) => each.without(name.toLowerCase()));
  },
  _storeHeader(statusLine, set) {
    let start = statusLine;
    for (const each of this.defaultHeaders) start += each.textBeside(set ?? {});
    node._storeHeader.call(this, start, set);
  },
};
