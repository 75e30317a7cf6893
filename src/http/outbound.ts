import { readFileSync } from 'node:fs';
import type { IncomingHttpHeaders } from 'node:http';
import tls, { createSecureContext, type SecureContext } from 'node:tls';
import type { Dispatcher } from 'undici';
import { readCertificates } from '../config/certificates.js';
import type { Settings } from '../config/settings.js';
import { ConfigError } from '../core/errors.js';
import { nextBatch } from './batching.js';
import { Agent, wholeUndici } from './undici.js';

export interface ConnectOptions {
  readonly secureContext?: SecureContext;
}

/** For undici's `connect`. The context is made once: parsing the roots takes tens of ms. */
export function connectOptions({ ca }: Pick<Settings, 'ca'>): ConnectOptions {
  if (ca === undefined) return {};
  return {
    secureContext: createSecureContext({ ca: [...trustedByNode(), readCertificates(ca)] }),
  };
}

/** Naming any authority replaces these, which include `NODE_EXTRA_CA_CERTS`. */
function trustedByNode(): readonly string[] {
  // From Node 22.15 on.
  const { getCACertificates } = tls as { getCACertificates?: () => string[] };
  if (getCACertificates) return getCACertificates();
  try {
    return [...tls.rootCertificates, readFileSync(process.env.NODE_EXTRA_CA_CERTS ?? '', 'utf8')];
  } catch {
    // It is not set, or Node has already warned that it cannot be read.
    return tls.rootCertificates;
  }
}

/** Carries the gateway's calls to consults and webhooks. */
export function createDispatcher(settings: Pick<Settings, 'ca'>): Dispatcher {
  return new Agent(agentOptions(settings));
}

/** For issuers and auth services: HTTPS goes by `HTTPS_PROXY`, unless `NO_PROXY` names the host. */
export function createAuthDispatcher(settings: Pick<Settings, 'ca'>): Dispatcher {
  const proxy = [process.env.https_proxy, process.env.HTTPS_PROXY].find(Boolean);
  if (proxy === undefined) return createDispatcher(settings);
  const httpsProxy = proxy.includes('://') ? proxy : `http://${proxy}`;
  // Not quoted, for it may hold a password.
  if (!URL.canParse(httpsProxy))
    throw new ConfigError('HTTPS_PROXY: Write a URL, such as http://proxy:3128.');
  const options = agentOptions(settings);
  // Plain HTTP would show the proxy each token, so it goes straight.
  const { EnvHttpProxyAgent } = wholeUndici();
  return new EnvHttpProxyAgent({
    ...options,
    proxyTls: options.connect,
    httpsProxy,
    httpProxy: '',
  });
}

function agentOptions(settings: Pick<Settings, 'ca'>) {
  // Each call has a deadline of its own, which undici's defaults would cap at five minutes.
  return { connect: connectOptions(settings), headersTimeout: 0, bodyTimeout: 0 };
}

export interface Question {
  readonly url: URL;
  readonly method: 'GET' | 'POST';
  readonly headers: Record<string, string | undefined>;
  readonly body?: string;
  /** From connecting to the last byte. */
  readonly timeoutMs: number;
  /** The most that a 2xx may bring. With 0, only its head is awaited. */
  readonly maxBytes: number;
  /** Whether it may go again when its connection is lost before any reply. */
  readonly repeatable?: boolean;
  /** Whether the body of any status is wanted, as an OAuth error's is. */
  readonly readsRefusals?: boolean;
}

export interface Reply {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  /** Empty unless the status is 2xx, or `readsRefusals`. */
  readonly body: Buffer;
}

/** Why a service gave no answer. It is logged, so it never quotes a question or a reply. */
export class NoAnswer extends Error {
  override readonly name = 'NoAnswer';
}

const MAX_ATTEMPTS = 3;

export const isSuccess = (status: number) => status >= 200 && status < 300;

/** Every call of the gateway's own: one small request and its reply. A redirect is not followed. */
export async function ask(dispatcher: Dispatcher, question: Question): Promise<Reply> {
  const reply = await new Promise<Reply>((resolve, reject) =>
    new Asking(dispatcher, question, resolve, reject).send(),
  );
  await nextBatch();
  return reply;
}

class Asking implements Dispatcher.DispatchHandler {
  readonly #timer: NodeJS.Timeout;
  readonly #chunks: Buffer[] = [];
  #status = 0;
  #headers: IncomingHttpHeaders = {};
  #bytes = 0;
  #attempts = 0;
  #running: Dispatcher.DispatchController | undefined;
  #failure: Error | undefined;

  constructor(
    private readonly dispatcher: Dispatcher,
    private readonly question: Question,
    private readonly resolve: (reply: Reply) => void,
    private readonly reject: (error: Error) => void,
  ) {
    const { timeoutMs } = question;
    this.#timer = setTimeout(() => this.#abort(`it took more than ${timeoutMs} ms`), timeoutMs);
  }

  send(): void {
    const { url, method, headers, body } = this.question;
    const path = url.pathname + url.search;
    this.#attempts++;
    this.dispatcher.dispatch({ origin: url.origin, path, method, headers, body }, this);
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.#running = controller;
    if (this.#failure) controller.abort(this.#failure);
  }

  onResponseStart(_: unknown, status: number, headers: IncomingHttpHeaders): void {
    this.#status = status;
    this.#headers = headers;
    if (this.question.maxBytes > 0 || status < 200) return;
    this.onResponseEnd();
    this.#abort('its body is not wanted');
  }

  onResponseData(_: unknown, chunk: Buffer): void {
    const { maxBytes, readsRefusals } = this.question;
    if (!isSuccess(this.#status) && !readsRefusals) return;
    this.#bytes += chunk.length;
    if (this.#bytes > maxBytes) this.#abort(`the reply is over the limit of ${maxBytes} bytes`);
    else this.#chunks.push(chunk);
  }

  onResponseEnd(): void {
    clearTimeout(this.#timer);
    this.resolve({ status: this.#status, headers: this.#headers, body: joined(this.#chunks) });
  }

  onResponseError(_: unknown, error: Error): void {
    this.#running = undefined;
    const isUnanswered = !this.#failure && this.#status === 0 && isLostConnection(error);
    if (isUnanswered && this.question.repeatable && this.#attempts < MAX_ATTEMPTS) {
      setImmediate(() => this.send());
    } else this.#fail(error);
  }

  #abort(why: string): void {
    const error = new NoAnswer(why);
    this.#fail(error);
    this.#running?.abort(error);
  }

  #fail(error: Error): void {
    clearTimeout(this.#timer);
    this.reject((this.#failure ??= error));
  }
}

/** Most short answers come in one piece, which needs no copy. */
export function joined(chunks: readonly Buffer[]): Buffer {
  return chunks.length === 1 && chunks[0] ? chunks[0] : Buffer.concat(chunks);
}

/** As when a request meets the upstream closing an idle connection. */
export function isLostConnection({ code = '' }: NodeJS.ErrnoException): boolean {
  return ['UND_ERR_SOCKET', 'ECONNRESET', 'EPIPE'].includes(code);
}
