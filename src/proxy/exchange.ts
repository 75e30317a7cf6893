import type { IncomingHttpHeaders, ServerResponse } from 'node:http';
import type { Duplex } from 'node:stream';
import { SpanKind } from '@opentelemetry/api';
import type { Client, Dispatcher } from 'undici';
import { Refusal } from '../core/errors.js';
import { turnToFlow } from '../core/pacing.js';
import { nextBatch } from '../http/batching.js';
import { isLostConnection, joined } from '../http/outbound.js';
import { callerOf, TURN_BYTES } from '../http/pacing.js';
import { isOver } from '../http/response.js';
import { isTracing, traced, traceparentOf } from '../telemetry/spans.js';
import type { Answer } from './answer.js';
import { StreamedBody } from './request-body.js';
import { UpstreamFailure } from './upstream-failure.js';
import type { Upstream } from './upstreams.js';

export interface UpstreamRequest {
  readonly upstream: Upstream;
  readonly method: string;
  /** The whole path on the upstream, with any query. */
  readonly path: string;
  /** Name, value, name, value. */
  readonly headers: string[];
  readonly body?: string | StreamedBody | undefined;
  /** Whether it may go a second time when its connection is lost. Never so for a tool call. */
  readonly repeatable?: boolean;
  readonly upgrade?: 'websocket' | undefined;
}

/**
 * The one way to an upstream. Resolves at the answer's head, or fails with an UpstreamFailure.
 * Whatever is left of the exchange is aborted when `res` closes.
 */
export function send(request: UpstreamRequest, res: ServerResponse): Promise<Answer> {
  return isTracing() ? sendTraced(request, res) : new Exchange(request, res).start();
}

function sendTraced(request: UpstreamRequest, res: ServerResponse): Promise<Answer> {
  const { method, upstream, headers } = request;
  const attributes = { 'http.request.method': method, 'postern.upstream': upstream.origin };
  return traced(
    'postern.upstream',
    async (span) => {
      const name = headers.findIndex((text, index) => index % 2 === 0 && text === 'traceparent');
      const own = span && traceparentOf(span);
      if (own && name >= 0) headers[name + 1] = own;
      const answer = await new Exchange(request, res).start();
      span?.setAttribute('http.response.status_code', answer.status);
      return answer;
    },
    { kind: SpanKind.CLIENT, attributes },
  );
}

/**
 * One request to an upstream, and its answer as it arrives. Being pulled by `read`, it lets a
 * short answer leave in one write, and needs no stream for each request.
 */
class Exchange implements Dispatcher.DispatchHandler, Answer {
  status = 0;
  statusText = '';
  headers: IncomingHttpHeaders = {};
  trailers: IncomingHttpHeaders | undefined;
  socket: Duplex | undefined;

  #client: Client | undefined;
  #controller: Dispatcher.DispatchController | undefined;
  #repeated = false;
  #unread: Buffer[] = [];
  #unreadBytes = 0;
  #bytes = 0;
  #ended = false;
  #failure: Refusal | undefined;
  #waiter: (() => void) | undefined;

  constructor(
    private readonly request: UpstreamRequest,
    private readonly res: ServerResponse,
  ) {}

  async start(): Promise<Answer> {
    if (isOver(this.res)) this.#abandon();
    else {
      this.res.on('close', () => this.#abandon());
      this.#dispatch();
    }
    while (this.status === 0) await this.#news();
    // Whoever takes the answer writes it on next.
    await nextBatch();
    return this;
  }

  get finished(): boolean {
    return this.#ended && this.#unreadBytes === 0;
  }

  get ready(): boolean {
    return this.#ended || this.#unreadBytes > 0;
  }

  async read(): Promise<Buffer | undefined> {
    while (!this.ready) await this.#news();
    const bytes = this.#unread.length > 0 ? joined(this.#unread) : undefined;
    const isPaused = this.#unreadBytes >= TURN_BYTES && !this.#ended;
    this.#unread = [];
    this.#unreadBytes = 0;
    if (isPaused) void turnToFlow(callerOf(this.res.req)).then(() => this.#controller?.resume());
    return bytes;
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    // undici may itself put a request back in its queue.
    const isSecondSending = this.#controller !== undefined && !this.request.repeatable;
    if (isSecondSending) controller.abort(new Error('its connection was lost'));
    else if (isOver(this.res)) controller.abort(new Error('the caller left'));
    else this.#controller = controller;
  }

  onRequestUpgrade(_: unknown, status: number, headers: IncomingHttpHeaders, socket: Duplex): void {
    this.socket = socket.on('error', () => socket.destroy());
    this.#ended = true;
    this.onResponseStart(undefined, status, headers);
  }

  onResponseStart(_: unknown, status: number, headers: IncomingHttpHeaders, text = ''): void {
    if (status < 200 && !this.socket) return;
    this.status = status;
    this.statusText = text;
    this.headers = headers;
    // These have no body, but undici fails one that gives a Content-Length.
    if (status === 204 || status === 304) this.onResponseEnd();
    this.#wake();
  }

  onResponseData(controller: Dispatcher.DispatchController, chunk: Buffer): void {
    if (chunk.length === 0) return;
    this.#unread.push(chunk);
    this.#unreadBytes += chunk.length;
    this.#bytes += chunk.length;
    // Paused at the last byte, undici would fail a whole answer if its connection then closed.
    if (this.#unreadBytes >= TURN_BYTES && this.#bytes !== Number(this.headers['content-length'])) {
      controller.pause();
    }
    this.#wake();
  }

  onResponseEnd(_?: unknown, trailers?: IncomingHttpHeaders): void {
    this.trailers = trailers;
    this.#ended = true;
    this.#releaseBody();
    this.#wake();
  }

  onResponseError(_: unknown, error: Error): void {
    if (!this.#mayRepeatAfter(error)) {
      this.#fail(error);
      return;
    }
    this.#repeated = true;
    this.#dispatch();
  }

  #dispatch(): void {
    const { upstream, method, path, headers, body, upgrade, repeatable = false } = this.request;
    this.#client = upstream.pool.dispatch(
      {
        method,
        path,
        headers,
        body: body instanceof StreamedBody ? body.open(repeatable && !this.#repeated) : body,
        upgrade,
        idempotent: repeatable,
        headersTimeout: upstream.settings.headers_timeout_ms,
        bodyTimeout: upstream.settings.idle_timeout_ms,
      },
      this,
      // After one lost connection, the other idle ones may be as stale.
      this.#repeated,
    );
  }

  #mayRepeatAfter(error: Error): boolean {
    const { repeatable, body } = this.request;
    if (!repeatable || this.#repeated || this.status !== 0 || this.#failure) return false;
    return isLostConnection(error) && (!(body instanceof StreamedBody) || body.canReopen);
  }

  #abandon(): void {
    this.socket?.destroy();
    if (this.#ended || this.#failure) return;
    const reason = new Error('the caller left');
    this.#fail(reason);
    if (this.#client) this.request.upstream.pool.abort(this.#client, reason);
  }

  #fail(error: Error): void {
    // A refusal comes from a stage that checks the body on its way.
    this.#failure ??=
      error instanceof Refusal ? error : new UpstreamFailure(error, this.#controller !== undefined);
    this.#releaseBody();
    this.#wake();
  }

  #releaseBody(): void {
    if (this.request.body instanceof StreamedBody) this.request.body.discard();
  }

  #news(): Promise<void> {
    if (this.#failure) return Promise.reject(this.#failure);
    return new Promise((resolve) => (this.#waiter = resolve));
  }

  /** Node is told of each promise that is resolved twice, which is slow. */
  #wake(): void {
    this.#waiter?.();
    this.#waiter = undefined;
  }
}
