import { errorFrom, PosternError, unexpected, unreachable } from './errors.js';

export interface ClientOptions {
  /** The gateway, with its path prefix if it has one. */
  readonly url: string | URL;
  /** A function is asked before every request, so it can hand out a refreshed token. */
  readonly token?: string | (() => string | undefined | Promise<string | undefined>) | undefined;
  /** Sent as `X-Postern-Session`, and the session of `guarded` tools. */
  readonly session?: string | undefined;
}

export interface RequestOptions extends RequestInit {
  /** A body to send as JSON. It makes POST the default method. */
  readonly json?: unknown;
}

/** The one way to the gateway, and the only holder of the token. */
export class Transport {
  readonly #options: ClientOptions;
  readonly #base: URL;

  constructor(options: ClientOptions) {
    this.#options = options;
    const base = URL.canParse(String(options.url)) ? new URL(options.url) : undefined;
    if (!base?.protocol.startsWith('http')) {
      throw new TypeError("`url` must be the gateway's whole URL, such as http://127.0.0.1:8080.");
    }
    this.#base = base;
  }

  /** A path is beneath the gateway's prefix. A whole URL must be on its origin. */
  resolve(target: string | URL): URL {
    const { origin, pathname } = this.#base;
    const text = String(target);
    const url = URL.canParse(text)
      ? new URL(text)
      : new URL(`${origin}${pathname.replace(/\/$/, '')}/${text.replace(/^\//, '')}`);
    if (url.origin === origin) return url;
    throw new TypeError(`This client sends its token only to ${origin}, not to ${url.origin}.`);
  }

  async fetch(input: string | URL | Request, options: RequestOptions = {}): Promise<Response> {
    return fetch(await this.#prepare(input, options));
  }

  /** Fails with a `PosternError` unless the answer is a 2xx. */
  async send(path: string, options: RequestOptions = {}): Promise<Response> {
    const response = await overNetwork(fetch(await this.#prepare(path, options)), options.signal);
    if (response.ok) return response;
    const text = await overNetwork(response.text(), options.signal);
    throw errorFrom(text, response.status, response.headers);
  }

  async json<Reply>(path: string, options: RequestOptions = {}): Promise<Reply> {
    const response = await this.send(path, options);
    const text = await overNetwork(response.text(), options.signal);
    try {
      return (response.status === 204 ? undefined : JSON.parse(text)) as Reply;
    } catch {
      throw unexpected(response.status, 'The answer is not JSON.');
    }
  }

  async #prepare(input: string | URL | Request, { json, ...init }: RequestOptions) {
    const url = this.resolve(input instanceof Request ? input.url : input);
    const request = new Request(
      input instanceof Request ? input : url,
      json === undefined ? init : { method: 'POST', ...init, body: JSON.stringify(json) },
    );
    const { headers } = request;
    const { token: source, session } = this.#options;
    const token = (typeof source === 'function' ? await source() : source)?.trim();
    // `Headers` would refuse it too, with the token in its message.
    if (token && /[^ -~]/.test(token)) {
      const detail = 'The token has a character that is not printable ASCII.';
      throw new PosternError({ status: 401, error: 'invalid_token', detail });
    }
    // `fetch` drops this header, unlike X-API-Key, when it follows a redirect to another origin.
    if (token) headers.set('Authorization', `Bearer ${token}`);
    if (session && !headers.has('X-Postern-Session')) headers.set('X-Postern-Session', session);
    if (json !== undefined && !new Headers(init.headers).has('Content-Type')) {
      headers.set('Content-Type', 'application/json');
    }
    return request;
  }
}

/** An abort stays the caller's own error. A browser reports a CORS refusal as a network failure. */
export async function overNetwork<T>(work: Promise<T>, signal?: AbortSignal | null): Promise<T> {
  try {
    return await work;
  } catch (cause) {
    signal?.throwIfAborted();
    throw unreachable('The gateway cannot be reached, or does not list this origin.', cause);
  }
}
