import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { StdioSettings } from '../../../config/settings.js';
import { asRefusal, messageOf, type RefusalCode } from '../../../core/errors.js';
import type { Json, JsonObject } from '../../../core/json.js';
import { inTurns } from '../../../core/pacing.js';
import type { Meter } from '../../../http/memory.js';
import { UpstreamFailure } from '../../../proxy/upstream-failure.js';
import type { Log } from '../../../telemetry/log.js';
import { isRequestId } from '../client-message.js';
import type { ReplyContext } from '../filters/reply-filter.js';
import { objectAt, SUBSCRIPTION, type RequestId } from '../protocol.js';
import { responseText, turnedDown } from '../replies.js';
import { readInSteps, type ServerMessage } from '../server-message.js';
import { Inbox } from './inbox.js';
import { dropped, type Dropped } from './lines.js';
import { Pipes } from './pipes.js';

/** Time for a client whose listening stream broke to open another. */
const LINGER_MS = 5000;
/** Many servers print a banner. */
const MAX_STRAY_LINES = 100;

export interface Launch {
  readonly settings: StdioSettings;
  /** The principal for whom it was started. */
  readonly owner: string;
  readonly log: Log;
  /** Counts a message until it is known whose it is. */
  readonly meter: () => Meter;
  /** The request that a new process is sent first. */
  readonly greeting: { readonly method: string; readonly params: JsonObject };
  /** The clients' listening streams, which outlast a process. */
  readonly listeners: () => readonly Inbox[];
  /** The end of the process whose place it takes. */
  readonly after: Promise<void> | undefined;
}

interface Exchange {
  readonly inbox: Inbox;
  readonly context: ReplyContext;
  /** Absent from a subscription, which may be silent for ever. */
  readonly patience: NodeJS.Timeout | undefined;
  sent: boolean;
}

/** One run of a server. It has one stream for all that it says, which is sorted here by request. */
export class ServerProcess {
  /** Its response to the greeting. */
  readonly greeted: Promise<ServerMessage | undefined>;
  readonly ended: Promise<void>;
  usedAt = performance.now();
  isEnding = false;
  /** The pins of the tools that it has listed, if it said that it announces a change. */
  listedPins: Map<string, string> | undefined;

  readonly #exchanges = new Map<Json | undefined, Exchange>();
  readonly #opened: Promise<Pipes | undefined>;
  readonly #meters: { readonly text: Meter; readonly values: Meter };
  readonly #idle: NodeJS.Timeout;
  #linger: NodeJS.Timeout | undefined;
  #pipes: Pipes | undefined;
  #strayLines = 0;
  #unheardRoots: ServerMessage | undefined;
  /** Whose calls it has run. */
  #scope: string | undefined;
  /** It has run a confined call, or calls of two sessions: what it says may be of any of them. */
  #isMixed = false;

  constructor(readonly launch: Launch) {
    this.#meters = { text: launch.meter(), values: launch.meter() };
    this.#idle = setTimeout(() => this.#endIfIdle(), launch.settings.idle_timeout_ms).unref();
    this.#opened = this.#open();
    this.ended = this.#opened.then((pipes) => pipes?.closed);
    this.greeted = this.#greet();
    // Each request hears of a failure through its own inbox.
    this.greeted.catch(() => undefined);
  }

  get isBusy(): boolean {
    return [...this.#exchanges.values()].some(({ patience }) => patience);
  }

  runsUnder(settings: StdioSettings): boolean {
    return isDeepStrictEqual(this.launch.settings, settings);
  }

  request(id: RequestId, body: string, context: ReplyContext, scope: string, meter: Meter): Inbox {
    const exchange = this.#expect(id, context, meter);
    const send = () => {
      if (this.#exchanges.get(id) !== exchange) return;
      const { call } = context;
      if (call) this.#isMixed ||= call.release.holdResult || (this.#scope ??= scope) !== scope;
      exchange.sent = true;
      this.#pipes?.write(body);
    };
    this.greeted.then(send, () => undefined);
    return exchange.inbox;
  }

  /** Sends what needs no response. */
  tell(body: string): void {
    this.greeted.then(
      () => this.#pipes?.write(body),
      () => undefined,
    );
  }

  /** Nobody waits for this response any more. Says whether the server may be working on it. */
  abandon(id: Json | undefined): boolean {
    const exchange = this.#take(id);
    exchange?.inbox.fail(new UpstreamFailure(new Error('the caller left'), exchange.sent));
    if (!exchange?.sent) return false;
    // Its caller may have given up on a hang, which the next caller should not meet.
    if (exchange.patience) this.#ask({ method: 'ping' });
    return true;
  }

  listenerCame(listener: Inbox): void {
    clearTimeout(this.#linger);
    if (this.#unheardRoots) listener.add(this.#unheardRoots);
    this.#unheardRoots = undefined;
  }

  /** Most clients leave without ending their session. */
  listenersLeft(): void {
    clearTimeout(this.#linger);
    this.#linger = setTimeout(() => this.#endIfIdle(), LINGER_MS).unref();
  }

  async end(): Promise<void> {
    if (!this.isEnding) {
      this.#failAll('was stopped');
      await (await this.#opened)?.close();
    }
    await this.ended;
  }

  async #open(): Promise<Pipes | undefined> {
    const { settings, log, after } = this.launch;
    await after;
    if (this.isEnding) return undefined;
    try {
      return (this.#pipes = await Pipes.open(settings, {
        caller: this.launch.owner,
        meter: this.#meters.text,
        line: (line) => this.#read(line),
        stderr: (stderr) => log.info({ stderr }, 'An MCP server wrote to stderr.'),
        lost: (why) => this.#lose(why),
      }));
    } catch (error) {
      log.error({ reason: messageOf(error) }, "Check the mount's command and cwd.");
      this.#lose('could not be started');
      return undefined;
    }
  }

  async #greet(): Promise<ServerMessage | undefined> {
    const { greeting } = this.launch;
    const response = await this.#ask(greeting).only();
    if (greeting.method !== 'initialize') return response;
    if (response?.value.result) {
      const capabilities = objectAt(objectAt(response.value, 'result'), 'capabilities');
      if (objectAt(capabilities, 'tools').listChanged === true) this.listedPins = new Map();
      this.#pipes?.write('{"jsonrpc":"2.0","method":"notifications/initialized"}');
    } else this.#lose('refused to initialize');
    return response;
  }

  /** A request of the gateway's own. */
  #ask(request: JsonObject): Inbox {
    const id = `postern-${randomUUID()}`;
    const body = JSON.stringify(Object.assign({ jsonrpc: '2.0', id }, request));
    void this.#opened.then((pipes) => pipes?.write(body));
    return this.#expect(id, {}).inbox;
  }

  #expect(id: RequestId, context: ReplyContext, meter?: Meter): Exchange {
    const { timeout_ms: timeout } = this.launch.settings;
    const giveUp = () =>
      this.#lose(`was silent for ${timeout} ms (timeout_ms)`, 'upstream_timeout');
    const isSubscription = context.request?.method === 'subscriptions/listen';
    const patience = isSubscription ? undefined : setTimeout(giveUp, timeout);
    const exchange = { inbox: new Inbox(meter), context, patience, sent: false };
    this.#exchanges.set(id, exchange);
    if (context.request) clearTimeout(this.#linger);
    return exchange;
  }

  #take(id: Json | undefined): Exchange | undefined {
    const exchange = this.#exchanges.get(id);
    if (!exchange) return undefined;
    this.#exchanges.delete(id);
    clearTimeout(exchange.patience);
    this.usedAt = performance.now();
    this.#idle.refresh();
    return exchange;
  }

  async #read(line: string | Dropped): Promise<void> {
    if (line === '' || this.isEnding) return;
    if (typeof line !== 'string') {
      this.#drop(line);
      return;
    }
    const { text, values } = this.#meters;
    let message;
    try {
      message = await inTurns(this.launch.owner, readInSteps(line, values));
    } catch (error) {
      this.#drop(dropped(line, line, asRefusal(error)));
      return;
    }
    // From here on, it counts for whom it is for.
    for (const meter of [text, values]) meter(0);
    this.#sort(message);
  }

  #drop({ id, refusal }: Dropped): void {
    if (id === undefined) this.#lose('wrote a message that there was no room for (memory_bytes)');
    else this.#take(id)?.inbox.fail(refusal);
  }

  #sort(message: ServerMessage | undefined): void {
    if (this.isEnding) return;
    const { jsonrpc, id, method } = message?.value ?? {};
    if (!message || jsonrpc !== '2.0') this.#readJunk();
    else if (method === undefined) this.#take(id)?.inbox.add(message, true);
    else if (isRequestId(id)) this.#passRequest(message, id);
    else this.#passNotification(message);
  }

  /** It is never quoted: it may be part of a confined result. */
  #readJunk(): void {
    const isAwaited = [...this.#exchanges.values()].some(({ sent, patience }) => sent && patience);
    if (isAwaited || ++this.#strayLines > MAX_STRAY_LINES) {
      this.#lose('wrote something other than JSON-RPC to stdout');
    }
  }

  #passNotification(message: ServerMessage): void {
    const { method } = message.value;
    const params = objectAt(message.value, 'params');
    // A new map, since the answer to an earlier list may yet be put in the old one.
    if (method === 'notifications/tools/list_changed') this.listedPins &&= new Map();
    const named = params.progressToken ?? objectAt(params, '_meta')[SUBSCRIPTION];
    if (named !== undefined) deliver(message, this.#exchanges.get(named));
    else if (method === 'notifications/message' || method === 'notifications/tasks/status') {
      deliver(message, this.#onlyCall());
    } else for (const listener of this.launch.listeners()) listener.add(message);
  }

  #passRequest(message: ServerMessage, id: RequestId): void {
    const { method } = message.value;
    const listener = this.launch.listeners().at(-1);
    const call = this.#onlyCall();
    const isRoots = method === 'roots/list';
    if (method === 'ping') this.#pipes?.write(responseText(id, { result: {} }));
    else if (isRoots ? !this.launch.settings.roots : this.#isMixed) this.#turnDown(id);
    else if (call) deliver(message, call);
    else if (listener) listener.add(message);
    // A server asks for roots at once, before its client has begun to listen.
    else if (isRoots) this.#unheardRoots = message;
    else this.#turnDown(id);
  }

  #turnDown(id: RequestId): void {
    this.#pipes?.write(turnedDown(id));
  }

  /** The call that a message which names none must belong to, if that is certain. */
  #onlyCall(): Exchange | undefined {
    if (this.#isMixed) return undefined;
    const calls = [...this.#exchanges.values()].filter(({ sent, context }) => sent && context.call);
    return calls.length === 1 ? calls[0] : undefined;
  }

  #endIfIdle(): void {
    if (this.#exchanges.size === 0) void this.end();
  }

  #lose(why: string, code?: RefusalCode): void {
    if (this.isEnding) return;
    this.launch.log.warn(`The MCP server ${why}.`);
    this.#failAll(why, code);
    void this.#opened.then((pipes) => pipes?.kill());
  }

  #failAll(why: string, code: RefusalCode = 'upstream_unavailable'): void {
    this.isEnding = true;
    for (const [id, { inbox, sent }] of this.#exchanges) {
      const outcome = sent ? 'The request may have run.' : 'The request did not run.';
      const detail = `The MCP server ${why}. ${outcome}`;
      inbox.fail(new UpstreamFailure(new Error(why), sent, [code, detail]));
      this.#take(id);
    }
    clearTimeout(this.#idle);
    clearTimeout(this.#linger);
  }
}

function deliver(message: ServerMessage, exchange: Exchange | undefined): void {
  exchange?.patience?.refresh();
  exchange?.inbox.add(message);
}
