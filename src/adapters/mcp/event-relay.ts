import type { ServerResponse } from 'node:http';
import type { JsonObject } from '../../core/json.js';
import { inTurns } from '../../core/pacing.js';
import { meterFor, type Meter } from '../../http/memory.js';
import { EventFraming, setFraming, type Framing } from '../../http/stream-endings.js';
import { callerOf, writeInTurns } from '../../http/pacing.js';
import {
  eventPieces,
  eventText,
  TooLong,
  type Message,
  type Messages,
  type StreamPart,
} from '../../proxy/messages.js';
import { UpstreamFailure } from '../../proxy/upstream-failure.js';
import { isRequestId } from './client-message.js';
import type { ReplyFilter } from './filters/reply-filter.js';
import { responseText, turnedDown } from './replies.js';
import type { McpRequest } from './request.js';
import {
  answers,
  readInSteps,
  textOf,
  unreadable,
  type Outbound,
  type ServerMessage,
} from './server-message.js';

/** Relays one event stream, message by message. Only whole events of its own writing leave. */
export class EventRelay implements Framing {
  #answered = false;
  /** The client holds an event id, with which it will come back for the rest. */
  #resumable: boolean;
  readonly #meter: Meter;

  constructor(
    private readonly mcp: McpRequest,
    private readonly filter: ReplyFilter,
  ) {
    this.#resumable = mcp.req.method === 'GET';
    this.#meter = meterFor(mcp.res);
  }

  async run(messages: Messages): Promise<void> {
    const { res } = this.mcp;
    if (!messages.ready) await this.#write([]);

    for (let parts; (parts = await this.#next(messages));) {
      for (const [index, part] of parts.entries()) {
        const pieces = await this.#filter(part);
        const isLast = index === parts.length - 1 && messages.finished && this.#answered;
        if (pieces !== undefined || isLast) await this.#write(pieces ?? [], isLast);
        this.#meter(0);
      }
    }
    if (this.filter.context.request && !this.#answered && !this.#resumable) throw unreadable();
    if (!res.destroyed) await this.#write([], true);
  }

  /** MCP clients pass over `postern.error`, and would wait for their response until they time out. */
  endWith(res: ServerResponse, problem: JsonObject): boolean {
    const { request } = this.filter.context;
    if (request && !this.#answered) {
      const { status = null, detail = null } = problem;
      const error = { code: status, message: detail, data: problem };
      res.write(eventText(responseText(request.id, { error })));
    }
    return new EventFraming().endWith(res, problem);
  }

  async #next(messages: Messages): Promise<StreamPart[] | undefined> {
    try {
      return await messages.read();
    } catch (error) {
      if (error instanceof UpstreamFailure && (this.#answered || this.#resumable)) return undefined;
      throw error instanceof TooLong ? unreadable() : error;
    }
  }

  async #filter(part: StreamPart): Promise<Iterable<string> | undefined> {
    if (this.#answered) return undefined;
    if (typeof part === 'string') return [part];
    if ((part.event ?? 'message') !== 'message') return undefined;
    const { context } = this.filter;
    // From 2026-07-28 on, no stream is resumed.
    const id = context.request?.modern ? undefined : part.id;
    // An event with an id and no data readies the client to resume.
    const data = id && part.data === '' ? '' : await this.#filterMessage(part);
    if (data === undefined) return undefined;
    if (!id) return eventPieces(textOf(data));
    this.#resumable = true;
    return eventPieces(textOf(data), this.mcp.sealedIds.seal('event', { id, context }));
  }

  async #filterMessage(part: Message & { read?: ServerMessage }): Promise<Outbound | undefined> {
    const message =
      part.read ?? (await inTurns(callerOf(this.mcp.req), readInSteps(part.data, this.#meter)));
    if (!message) return undefined;
    const { request } = this.filter.context;
    if (request && answers(message, request.sentAs)) {
      const response = await this.filter.response(message);
      this.#answered = true;
      return response;
    }
    const { method, id } = message.value;
    if (typeof method !== 'string') return undefined;
    const passed = await this.filter.aside(message);
    if (passed === undefined && isRequestId(id)) await this.mcp.send({ body: turnedDown(id) });
    return passed;
  }

  #write(pieces: Iterable<string>, isLast = false): Promise<void> {
    const { res } = this.mcp;
    if (!res.headersSent) setFraming(beginEvents(res), this);
    return writeInTurns(res, pieces, isLast);
  }
}

export function beginEvents(res: ServerResponse): ServerResponse {
  return res
    .setHeader('content-type', 'text/event-stream')
    .setHeader('cache-control', 'no-cache, no-transform')
    .setHeader('x-accel-buffering', 'no');
}
