import { HttpCaller } from '../../../middleware/caller.js';
import type { Json } from '../../core/json.js';
import { beginEvents } from './events.js';
import type { RequestId } from './protocol.js';
import type { Visit } from './visit.js';

/** The sender of a call, who may cancel it in another request. */
export class McpCaller extends HttpCaller {
  /** The id that the upstream knows the call by, once it is released. */
  sentAs: RequestId | undefined;

  constructor(private readonly visit: Visit) {
    super(visit.req, visit.res);
  }

  /** A cancelled request gets no response. To the guard, its caller has gone. */
  dismiss(): void {
    const { res } = this.visit;
    if (!res.headersSent) beginEvents(res).end();
  }
}

/** The calls that this process is serving, for `notifications/cancelled` to find. */
export class Cancellations {
  readonly #callers = new Map<string, McpCaller[]>();

  async during(visit: Visit, id: RequestId, serve: (caller: McpCaller) => Promise<void>) {
    const key = keyOf(visit, id);
    const caller = new McpCaller(visit);
    const callers = this.#callers.get(key) ?? [];
    this.#callers.set(key, callers);
    callers.push(caller);
    try {
      await serve(caller);
    } finally {
      callers.splice(callers.indexOf(caller), 1);
      if (callers.length === 0) this.#callers.delete(key);
    }
  }

  /** Stops a call that is not released yet. Of one that is, gives the id to tell the upstream. */
  cancel(visit: Visit, id: Json | undefined): RequestId | undefined {
    const callers = this.#callers.get(keyOf(visit, id)) ?? [];
    for (const caller of callers) if (caller.sentAs === undefined) caller.dismiss();
    return callers.find(({ sentAs }) => sentAs !== undefined)?.sentAs;
  }
}

function keyOf({ scope, mcpSession }: Visit, id: Json | undefined): string {
  return `${scope}\n${mcpSession ?? ''}\n${JSON.stringify(id)}`;
}
