import type { ServerResponse } from 'node:http';
import type { JsonObject } from '../../core/json.js';
import { drained, hold, type Answer } from '../../proxy/forward.js';
import { EventFraming, setFraming, type Framing } from '../../proxy/framing.js';
import { UpstreamFailure } from '../../proxy/upstream-failure.js';
import { isRequestId } from './client-message.js';
import { beginEvents, eventReader, eventText, unreadable, type StreamPart } from './events.js';
import { errorCodes, type RequestId } from './protocol.js';
import { responseText } from './replies.js';
import { answers, readServerMessage } from './server-message.js';
import type { Screen } from './thread.js';
import type { Visit } from './visit.js';

/** Relays one event stream, message by message. Only whole events of its own writing leave. */
export class EventRelay implements Framing {
  #answered = false;
  /** The client holds an event id, with which it will come back for the rest. */
  #resumable: boolean;

  constructor(
    private readonly visit: Visit,
    private readonly screen: Screen,
  ) {
    this.#resumable = visit.req.method === 'GET';
  }

  async run(answer: Answer): Promise<void> {
    const { res } = this.visit;
    const read = eventReader();
    if (!answer.ready) await this.#write('');

    for (let bytes; (bytes = await this.#next(answer));) {
      const parts = read(bytes);
      for (const [index, part] of parts.entries()) {
        const text = await this.#screen(part);
        const isLast = index === parts.length - 1 && answer.finished && this.#answered;
        if (isLast) this.#end(text);
        else if (text !== '') await this.#write(text);
      }
    }
    if (this.screen.thread.request && !this.#answered && !this.#resumable) throw unreadable();
    if (!res.destroyed) this.#end('');
  }

  /** MCP clients pass over `postern.error`, and would wait for their response until they time out. */
  endWith(res: ServerResponse, problem: JsonObject): boolean {
    const { request } = this.screen.thread;
    if (request && !this.#answered) {
      const { status = null, detail = null } = problem;
      const error = { code: status, message: detail, data: problem };
      res.write(eventText(responseText(request.id, { error })));
    }
    return new EventFraming().endWith(res, problem);
  }

  async #next(answer: Answer): Promise<Buffer | undefined> {
    try {
      return await answer.read();
    } catch (error) {
      if (error instanceof UpstreamFailure && (this.#answered || this.#resumable)) return undefined;
      throw error;
    }
  }

  async #screen(part: StreamPart): Promise<string> {
    if (this.#answered) return '';
    if (typeof part === 'string') return part;
    const { thread } = this.screen;
    // From 2026-07-28 on, no stream is resumed.
    const id = thread.request?.modern ? undefined : part.id;
    // An event with an id and no data readies the client to resume.
    const data = id && part.data === '' ? '' : await this.#screenMessage(part.data);
    if (data === undefined) return '';
    if (!id) return eventText(data);
    this.#resumable = true;
    return eventText(data, this.visit.seals.seal('event', { id, thread }));
  }

  async #screenMessage(text: string): Promise<string | undefined> {
    const message = readServerMessage(text);
    if (!message) return undefined;
    const { request } = this.screen.thread;
    if (request && answers(message, request.sentAs)) {
      const response = await this.screen.response(message);
      this.#answered = true;
      return response;
    }
    const { method, id } = message.value;
    if (typeof method !== 'string') return undefined;
    const passed = await this.screen.aside(message);
    if (passed === undefined && isRequestId(id)) await this.#turnDown(id);
    return passed;
  }

  /** Else the server would wait for the answer to a request that no client saw. */
  async #turnDown(id: RequestId): Promise<void> {
    const message =
      'Postern passes on only a request that it can attribute to a call, and none of a confined call.';
    const body = responseText(id, { error: { code: errorCodes.methodNotFound, message } });
    await hold(await this.visit.send({ body }), 0);
  }

  async #write(text: string): Promise<void> {
    const res = this.#begun();
    if (!res.headersSent) setFraming(res, this);
    if (!res.writableEnded && !res.write(text)) await drained(res);
  }

  #end(text: string): void {
    const res = this.#begun();
    if (!res.writableEnded) res.end(text);
  }

  #begun(): ServerResponse {
    const { res } = this.visit;
    return res.headersSent ? res : beginEvents(res);
  }
}
